// What the page reads of the report and of the log's records.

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

type Step = "reach" | "sign_in" | "version" | "list" | "call";
type StepState = "stuck" | "failing" | "waiting" | "passed" | "not_seen";

interface StepReport {
  step: Step;
  state: StepState;
  passed: number;
  stopped: number;
  stop?: { at: string; message: string; rule?: string };
}

interface ClientReport {
  upstream: string;
  client: string;
  version?: string;
  steps: StepReport[];
}

interface ErrorGroup {
  pattern: string;
  example: string;
  count: number;
  last_seen: string;
}

interface ToolReport {
  upstream: string;
  tool: string;
  calls: number;
  failures: number;
  median_ms?: number;
  p95_ms?: number;
  errors?: ErrorGroup[];
  rules?: string[];
}

interface ServerReport {
  upstream: string;
  name: string;
  version: string;
  last_seen: string;
}

interface Checklist {
  generated: string;
  summary: { headline: string; state: State; details: { label: string; text: string }[] };
  clients?: ClientReport[];
  tools?: ToolReport[];
  servers?: ServerReport[];
  checks: CheckReport[];
  toolsets: Toolset[];
  skipped: number;
}

type Content = Node | string | false | undefined | Content[];
