// How each part of the API's data looks.
/* global el, filterLink, callLink, proxyNow */
/* exported STATES, SEVERITIES, count, ago, clock, prose, chip, fact, withRestarts */
/* exported verdict, checkTile, finding, quietRule, feedItem, toolset */

/** Worst first. @type {Record<State, string>} */
const STATES = { failed: "failed", risk: "at risk", passed: "passed", not_checked: "not checked" };
/** Worst first. @type {Severity[]} */
const SEVERITIES = ["error", "warning", "info"];

/** @param {number} number @param {string} noun */
function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
function span(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.floor(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86400 ? `${+(seconds / 3600).toFixed(1)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** @param {string | undefined} time */
function ago(time) {
  return time && el("time", `${span((proxyNow() - Date.parse(time)) / 1000)} ago`, { datetime: time, title: time });
}

/** In UTC, and with its date unless that is today's. @param {string} time */
function clock(time) {
  const isToday = Math.floor(Date.parse(time) / 86_400_000) === Math.floor(proxyNow() / 86_400_000);
  return el("time", time.slice(isToday ? 11 : 5, 19).replace("T", " "), { datetime: time, title: time });
}

/**
 * A row for each item, and a mark between two where the proxy started again.
 * @template {{timestamp: string}} T
 * @param {T[]} newestFirst @param {string[]} starts @param {(item: T) => Content} row
 */
function withRestarts(newestFirst, starts, row) {
  return newestFirst.map((item, index) => {
    const newer = newestFirst[index - 1]?.timestamp;
    const start = starts.findLast((time) => time > item.timestamp && (!newer || time <= newer));
    return [start && el("p.restart", ["The proxy restarted at ", clock(start)], { "data-key": `${start} ${index}` }), row(item)];
  });
}

/** The proxy's texts put commands and names in backticks. @param {string} text */
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));
}

/** Over all upstreams. @param {Checklist} report */
function verdict({ summary, checks, skipped }) {
  const details = [
    { label: "window", text: `the last ${span(checks[0]?.window_seconds ?? 0)}` },
    ...summary.details,
    ...(skipped ? [{ label: "not audited", text: `${count(skipped, "message")} since the start` }] : []),
  ];
  const item = (/** @type {{label: string, text: string}} */ { label, text }) =>
    el("li", [el("strong", label), " ", prose(text)], { "data-key": label });
  return [el(`h1.${summary.state}`, summary.headline), el("ul", details.map(item))];
}

/** @param {CheckReport} check */
function checkTile(check) {
  const violations = check.rules.reduce((sum, rule) => sum + rule.violations, 0);
  const state = [STATES[check.state], violations > 0 && ` · ${violations.toLocaleString("en")}`];
  return el(`a.tile.${check.state}`, [el("strong", check.check), el("span", state)], {
    ...filterLink("check", check.check),
    title: check.reason?.replaceAll("`", "") ?? count(violations, "violation"),
  });
}

/** A value that narrows the page to itself. @param {string} name @param {string | undefined} value */
function chip(name, value) {
  return value && el("a.chip", value, { ...filterLink(name, value), "data-key": false });
}

/** @param {string} label @param {Content} value */
function fact(label, value) {
  return value && [el("dt", label), el("dd", value)];
}

/** @param {Violation} record */
function identifiers(record) {
  const names = /** @type {const} */ (["exchange", "request_id", "status", "revision", "session", "trace_id"]);
  const known = names.filter((name) => record[name] !== undefined);
  return [record.timestamp, ...known.map((name) => `${name}=${record[name]}`)].join("  ");
}

/** @param {Violation} record */
function specLink({ spec }) {
  return spec?.startsWith("https://") && el("a", spec.slice("https://".length), { href: spec, target: "_blank" });
}

/** @param {Violation} record */
function evidence(record) {
  return fact("Evidence", record.evidence && el("pre", record.evidence));
}

/** A rule that fired. @param {Finding} rule */
function finding(rule) {
  const [example, ...others] = rule.examples ?? [];
  const parties = new Set(rule.examples?.map((record) => record.party));
  const total = [rule.at_least && "at least ", count(rule.violations, "time"), rule.silenced > 0 && `, ${rule.silenced.toLocaleString("en")} silenced`];
  const head = el("header", [
    el("span.badge", rule.violations ? rule.severity : "silenced"),
    el("h3", rule.rule),
    [...parties].map((party) => el("span.party", party)),
    el("span.total", total),
  ]);
  const seen = (/** @type {Violation} */ record) => el("p", [record.message, " ", chip("tool", record.tool), callLink(record.call)]);
  const more = el("details", [
    el("summary", ["Evidence", others.length > 0 && ` and ${count(others.length, "other case")}`]),
    el("dl", [
      fact("Expected", prose(rule.expected)),
      example && [evidence(example), fact("At", el("code", identifiers(example))), fact("Spec", specLink(example))],
      others.map((record) => [fact("Also", seen(record)), evidence(record)]),
    ]),
  ]);
  const times = ["last ", ago(rule.last_seen), ", first ", ago(rule.first_seen)];
  const facts = el("dl", [
    fact("Symptom", prose(rule.symptom)),
    fact("Fix", example && prose(example.fix)),
    fact("Clients", rule.clients?.length ? rule.clients.map((client) => chip("client", client)) : undefined),
    fact("Seen", rule.first_seen === rule.last_seen ? ago(rule.last_seen) : times),
  ]);
  const tone = rule.violations ? rule.severity : "not_checked";
  return el(`article.card.${tone}`, [head, example && seen(example), facts, more], { "data-key": rule.rule });
}

/** A rule that did not fire. @param {RuleReport} rule */
function quietRule(rule) {
  const state = rule.state === "passed" ? `passed ${count(rule.evaluated, "time")}` : STATES[rule.state];
  const content = [el("h3", rule.rule), el("span.total", state), el("p", prose(rule.reason ?? rule.expected))];
  return el(`li.quiet.${rule.state}`, content, { "data-key": rule.rule });
}

/** @param {Violation} record */
function feedItem(record) {
  const about = [record.tool ?? record.method, record.client].filter(Boolean).join(" · ");
  const summary = el("summary", [
    clock(record.timestamp),
    el("span.badge", record.severity),
    el("strong", record.rule),
    record.suppressed > 0 && el("span.total", `+${count(record.suppressed, "repeat")}`),
    about && el("bdi.about", about),
    el("p", record.message),
  ]);
  const facts = el("dl", [
    fact("Call", callLink(record.call)),
    fact("Fault", `the ${record.party}'s`),
    fact("Fix", prose(record.fix)),
    fact("Path", record.path && el("code", record.path)),
    fact("Where", (record.method ?? record.client) && [chip("method", record.method), chip("tool", record.tool), chip("client", record.client)]),
    evidence(record),
    fact("At", el("code", identifiers(record))),
    fact("Spec", specLink(record)),
  ]);
  return el(`details.entry.${record.severity}`, [summary, facts], { "data-key": JSON.stringify(record) });
}

/** @param {Toolset} list */
function toolset(list) {
  const { change } = list;
  const head = el("header", [
    el("h3", `${count(list.tool_count, "tool")}, ${list.era} clients${list.endpoint ? `, at ${list.endpoint}` : ""}`),
    change && el("span.badge", change.breaking ? "breaking change" : "changed"),
    el("span.total", ["last served ", ago(list.last_seen)]),
  ]);
  const differences = [...(change?.differences ?? []), ...(change?.omitted ? [`and ${count(change.omitted, "more change")}`] : [])];
  const facts = el("dl", [
    fact("Fingerprint", el("code", list.fingerprint)),
    fact("First seen", ago(list.first_seen)),
    change && fact("Changed", [ago(change.at), el("ul", differences.map((line) => el("li", line)))]),
  ]);
  const rest = list.tool_count - list.tools.length;
  const tools = el("details", [
    el("summary", el("code", list.tools.map((tool) => tool.name).join(", ") || "No tools")),
    el("dl.tools", list.tools.map((tool) => fact(tool.name, tool.description || "No description"))),
    rest > 0 && el("p", `and ${count(rest, "more tool")}`),
  ]);
  const tone = change ? (change.breaking ? "warning" : "info") : "not_checked";
  return el(`article.card.${tone}`, [head, facts, tools], { "data-key": `${list.era} ${list.endpoint} ${list.fingerprint}` });
}
