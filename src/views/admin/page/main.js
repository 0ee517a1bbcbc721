// Follows the API, and lays out what passes the filters. Those live in the address, so a view can be shared.
/* global el, byId, show, STATES, SEVERITIES, verdict, checkTile, finding, quietRule, feedItem, toolset */
/* global prose, clientTable, toolTable, serverLine */
/* exported proxyNow */

const POLL_MS = 2000;
const PATIENCE_MS = 10000;
const KEPT_RECORDS = 1000;
const SHOWN_RECORDS = 100;

/** What is shown, which Pause holds still. @type {{report?: Checklist, records: [string, Violation][]}} */
let view = { records: [] };
/** @type {Checklist | undefined} */
let latestReport;
/** By their JSON, since a stream that reconnects starts with the recent ones again. @type {Map<string, Violation>} */
const records = new Map();
/** @type {EventSource | undefined} */
let stream;
/** Shown unless the address names another. It is chosen once, so that the page does not switch under its reader. */
let firstUpstream = "";
/** The tables that the reader has asked to see whole. @type {Set<string>} */
const wholeTables = new Set();
let trouble = "";
let isPaused = false;
let isRenderDue = false;
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** The reader's own clock may be off. */
function proxyNow() {
  return Date.parse(view.report?.generated ?? "");
}

function filters() {
  return new URLSearchParams(location.hash.slice(1));
}

/** The address with one filter changed. @param {string} name @param {string} value */
function filteredBy(name, value) {
  const changed = filters();
  if (value) changed.set(name, value);
  else changed.delete(name);
  return `#${changed}`;
}

/** The attributes of a link that turns a filter on, or off again. @param {string} name @param {string} value */
function filterLink(name, value) {
  const isOn = filters().get(name) === value;
  return { href: filteredBy(name, isOn ? "" : value), "aria-current": isOn && "true", "data-key": `${name} ${value}` };
}

/** @param {Partial<Violation>} record */
function passes(record) {
  const wanted = filters();
  const names = /** @type {const} */ (["check", "severity", "party"]);
  const text = Object.values(record).join(" ").toLowerCase();
  const words = (wanted.get("q") ?? "").toLowerCase().split(/\s+/);
  const isWanted = names.every((name) => !wanted.has(name) || wanted.get(name) === record[name]);
  return isWanted && words.every((word) => text.includes(word));
}

/** @param {CheckReport[]} checks @param {ClientReport[]} clients @param {ToolReport[]} tools */
function findings(checks, clients, tools) {
  const chosen = checks.find((check) => check.check === filters().get("check"));
  const hasFired = (/** @type {RuleReport} */ rule) => rule.violations + rule.silenced > 0;
  const steps = clients.flatMap((client) => client.steps);
  const leaves = (/** @type {RuleReport} */ { rule }, /** @type {StepState} */ state) =>
    steps.some((step) => step.state === state && step.stop?.rule === rule);
  // As in the other reports: what leaves a client stuck, then by severity, first what a client or tool suffers from.
  const rank = (/** @type {RuleReport} */ rule) => {
    if (!rule.violations) return SEVERITIES.length;
    const isFelt = leaves(rule, "failing") || tools.some((tool) => tool.rules?.includes(rule.rule));
    return SEVERITIES.indexOf(rule.severity) - (isFelt ? 0.5 : 0) - (leaves(rule, "stuck") ? SEVERITIES.length : 0);
  };
  const fired = checks.flatMap(({ check, rules }) =>
    rules.filter((rule) => {
      const own = { check, rule: rule.rule, severity: rule.severity, client: rule.clients?.join(" ") };
      return hasFired(rule) && [{}, ...(rule.examples ?? [])].some((example) => passes({ ...example, ...own }));
    }),
  );
  const quiet = chosen?.rules.filter((rule) => !hasFired(rule)) ?? [];
  return [
    el("h2", chosen ? `Rules of ${chosen.check}` : "What to fix"),
    chosen?.reason && el("p.empty", prose(chosen.reason)),
    el("div.cards", fired.sort((a, b) => rank(a) - rank(b)).map(finding), { "data-key": "fired" }),
    quiet.length > 0 && el("ul.list", quiet.map(quietRule)),
    !chosen && !fired.length && el("p.empty", "Nothing to show. Choose a check to see which of its rules had evidence."),
  ];
}

/** @param {string} upstream */
function feed(upstream) {
  const found = view.records.filter(([, record]) => record.upstream === upstream && passes(record));
  const newest = found.slice(0, SHOWN_RECORDS).map(([key, record]) => feedItem(key, record));
  return [
    el("h2", ["Recent violations", found.length > newest.length && ` (${newest.length} of ${found.length})`]),
    found.length ? el("div.list", newest, { tabindex: "0" }) : el("p.empty", "None so far. New ones appear here."),
  ];
}

/** @param {Checklist} report */
function renderReport(report) {
  const names = [...new Set(report.checks.map((check) => check.upstream))];
  const order = Object.keys(STATES);
  const worstFirst = [...report.checks].sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
  if (!names.includes(firstUpstream)) {
    const stuck = report.clients?.find((client) => client.steps.some((step) => step.state === "stuck"));
    firstUpstream = (stuck ?? worstFirst[0]).upstream;
  }
  const upstream = names.find((name) => name === filters().get("upstream")) ?? firstUpstream;
  const tab = (/** @type {string} */ name) =>
    el(`a.${worstFirst.find((check) => check.upstream === name)?.state}`, name, {
      href: filteredBy("upstream", name),
      "aria-current": name === upstream && "true",
    });
  /** @template {{upstream: string}} T @param {T[]} rows */
  const own = (rows = []) => rows.filter((row) => row.upstream === upstream);
  const [checks, clients, tools] = [own(report.checks), own(report.clients), own(report.tools)];
  const lists = own(report.toolsets);
  const facet = (/** @type {string} */ name, /** @type {string[]} */ values) =>
    el("span.group", values.map((value) => el("a", value, filterLink(name, value))));

  document.title = `${trouble ? "Not connected" : report.summary.headline} · ${names.length > 1 ? "all upstreams" : upstream} · mcp-lookout`;
  show("upstreams", names.map(tab));
  show("verdict", verdict(report));
  show("upstream", `Clients and tools of ${upstream}`);
  show("server", serverLine(own(report.servers)));
  show("clients", clientTable(clients, wholeTables.has("client")));
  show("tools", toolTable(tools, wholeTables.has("tool")));
  show("checks", checks.map(checkTile));
  show("facets", [
    facet("severity", SEVERITIES),
    facet("party", ["server", "client"]),
    [...filters().keys()].some((name) => name !== "upstream") &&
      el("a", "Clear", { href: `#${new URLSearchParams({ upstream })}` }),
  ]);
  show("findings", findings(checks, clients, tools));
  show("feed", feed(upstream));
  show("toolsets", [
    el("h2", "Tool lists"),
    lists.length ? el("div.cards", lists.map(toolset)) : el("p.empty", "No client has listed all the tools yet."),
  ]);
}

function render() {
  isRenderDue = false;
  if (!isPaused) {
    const newestFirst = [...records].reverse().sort(([, a], [, b]) => b.timestamp.localeCompare(a.timestamp));
    view = { report: latestReport, records: newestFirst };
  }
  const isLive = !trouble && stream?.readyState === EventSource.OPEN;
  const age = view.report ? ` What you see is from ${new Date(view.report.generated).toLocaleString("en-GB")}.` : "";
  byId("connection").className = isLive ? (isPaused ? "not_checked" : "passed") : "risk";
  show("connection", isLive ? (isPaused ? "Paused" : "Live") : "Connecting");
  byId("pause").ariaPressed = String(isPaused);
  byId("trouble").hidden = !trouble;
  show("trouble", trouble && trouble + age);
  if (view.report) renderReport(view.report);
}

/** One render for a whole batch of events. */
function renderSoon() {
  if (!isRenderDue) setTimeout(render, 100);
  isRenderDue = true;
}

/** Relative, for a gateway's path prefix, and without the address's password, which fetch refuses. @param {string} path */
function api(path) {
  return new URL(`api/${path}`, location.origin + location.pathname);
}

function follow() {
  // A browser has six connections for a host, so tabs in the background hold none.
  if (document.hidden || trouble) return stream?.close();
  if (stream && stream.readyState !== EventSource.CLOSED) return;
  stream = new EventSource(api("violations"));
  stream.onopen = stream.onerror = renderSoon;
  stream.onmessage = ({ data }) => {
    records.set(data, JSON.parse(data));
    const [oldest] = records.keys();
    if (records.size > KEPT_RECORDS) records.delete(oldest);
    renderSoon();
  };
}

async function poll() {
  try {
    const response = await fetch(api("report"), { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.ok) latestReport = await response.json();
    const advice = response.status === 401 ? " Reload to enter the admin token." : "";
    trouble = response.ok ? "" : `The proxy's admin port answers ${response.status}.${advice}`;
  } catch {
    trouble = "The proxy does not answer.";
  }
  setTimeout(poll, POLL_MS);
  follow();
  renderSoon();
}

/** At once, since every filter's link holds the other filters. */
function adoptFilters() {
  search.value = filters().get("q") ?? "";
  render();
}

search.addEventListener("input", () => {
  history.replaceState(null, "", filteredBy("q", search.value));
  render();
});
byId("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  render();
});
byId("outcomes").addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  // A cause's link narrows the findings, which may be below the screen.
  if (target.matches(".chip")) search.scrollIntoView();
  const { table } = target.dataset;
  if (!table) return;
  if (wholeTables.has(table)) wholeTables.delete(table);
  else wholeTables.add(table);
  render();
});
addEventListener("hashchange", adoptFilters);
document.addEventListener("visibilitychange", follow);
search.value = filters().get("q") ?? "";
poll();
