// What the page reads of src/output/report.rs and record.rs.

type State = "failed" | "risk" | "passed" | "not_checked";
type Severity = "error" | "warning" | "info";

interface Violation {
  timestamp: string;
  event: "violation" | "suppressed";
  rule: string;
  check: string;
  severity: Severity;
  party: string;
  upstream: string;
  message: string;
  fix: string;
  spec?: string;
  evidence?: string;
  exchange?: number;
  method?: string;
  tool?: string;
  request_id?: string;
  status?: number;
  revision?: string;
  client?: string;
  session?: string;
  trace_id?: string;
  suppressed: number;
}

interface RuleReport {
  rule: string;
  state: State;
  evaluated: number;
  violations: number;
  silenced: number;
  severity: Severity;
  expected: string;
  reason?: string;
  first_seen?: string;
  last_seen?: string;
  clients?: string[];
  examples?: Violation[];
}

interface CheckReport {
  check: string;
  upstream: string;
  state: State;
  reason?: string;
  window_seconds: number;
  rules: RuleReport[];
}

interface Toolset {
  upstream: string;
  era: string;
  fingerprint: string;
  first_seen: string;
  last_seen: string;
  tool_count: number;
  tools: { name: string; description: string }[];
  change?: { at: string; breaking: boolean; differences: string[] };
}

interface Checklist {
  generated: string;
  checks: CheckReport[];
  toolsets: Toolset[];
  skipped: number;
}

type Content = Node | string | false | undefined | Content[];
