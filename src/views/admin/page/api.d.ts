// What the page reads of the report, the log's records and the record of calls.

type State = "failed" | "risk" | "passed" | "not_checked";
type Severity = "error" | "warning" | "info";

interface Violation {
  path?: string;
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
  field?: string;
  exchange?: number;
  call?: string;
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

interface Finding extends RuleReport {
  symptom: string;
  at_least?: boolean;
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
  endpoint?: string;
  upstream: string;
  era: string;
  fingerprint: string;
  first_seen: string;
  last_seen: string;
  tool_count: number;
  tools: { name: string; description: string }[];
  change?: { at: string; breaking: boolean; differences: string[]; omitted: number };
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
  endpoint?: string;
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
  endpoint?: string;
  upstream: string;
  name: string;
  version: string;
  last_seen: string;
}

type Compatibility = "works" | "unknown" | "degraded" | "breaks";

interface Reason {
  weight: "sure" | "doubtful" | "minor";
  message: string;
  tools: string[];
  tool_count: number;
  fix: string;
  measured: boolean;
}

interface CompatibilityReport {
  upstream: string;
  client: string;
  state: Compatibility;
  seen: boolean;
  named: boolean;
  checked: string[];
  remark?: string;
  reasons: Reason[];
}

interface Checklist {
  generated: string;
  summary: { headline: string; state: State; details: { label: string; text: string }[] };
  clients?: ClientReport[];
  compatibility?: CompatibilityReport[];
  tools?: ToolReport[];
  servers?: ServerReport[];
  checks: CheckReport[];
  toolsets: Toolset[];
  skipped: number;
}

interface CallSummary {
  id: string;
  timestamp: string;
  client?: string;
  server?: string;
  method?: string;
  tool?: string;
  revision?: string;
  http_method?: string;
  path?: string;
  outcome: string;
  status?: number;
  error_code?: number;
  rules: string[];
  severity?: Severity;
  duration_ms: number;
  error?: string;
  session?: string;
  trace_id?: string;
  request_bytes: number;
  response_bytes: number;
}

interface CallPage {
  calls: CallSummary[];
  next: number | null;
}

interface CapturedBody {
  text: string;
  bytes: number;
  cut: boolean;
}

interface CapturedMessage {
  headers: { name: string; value: string }[];
  body?: CapturedBody;
}

interface StreamEvent {
  at_ms: number;
  kind: "data" | "comment" | "retry" | "oversized" | "unfinished" | "omitted";
  name?: string;
  data?: CapturedBody;
  delay_ms?: number;
  count?: number;
}

interface Capture {
  url?: string;
  request: CapturedMessage;
  response: CapturedMessage;
  response_ms?: number;
  events?: StreamEvent[];
  ending?: { kind: string; cause?: string };
  withheld: boolean;
}

interface CallView extends CallSummary {
  violations?: Violation[];
  capture?: Capture;
  before: CallSummary[];
  after: CallSummary[];
}

interface OpenCall {
  id: string;
  call?: CallView;
  trouble?: string;
  script?: string;
  scriptNote?: string;
}

interface Minute {
  at: string;
  calls: number;
  failures: number;
}

interface Answers {
  report: Checklist;
  upstream: string;
  traffic: { starts: string[]; minutes: Record<string, Minute[]>; addresses: Record<string, string> };
  fired: Finding[];
  calls: CallPage;
}

type Content = Node | string | false | undefined | Content[];
