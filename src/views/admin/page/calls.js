// The list of calls, and one call in full.
/* global el, count, prose, fact, clock, latency, chip, filterLink, callLink, withRestarts, requestPart, responsePart */
/* exported callList, callDetail */

/** @type {Record<string, string>} */
const OUTCOME_TONES = { ok: "passed", unfinished: "waiting", open: "waiting", unknown: "not_checked" };

/** @param {CallSummary} call */
function callTitle({ method, tool, http_method, path }) {
  return (method ? [method, tool] : [http_method, path]).filter(Boolean).join(" ");
}

/** @param {CallSummary} call */
function outcomeBadge({ outcome, status }) {
  const words = [outcome.replace("_", " "), status !== undefined && status >= 300 && ` ${status}`];
  return el(`span.badge.${OUTCOME_TONES[outcome] ?? "failed"}`, words);
}

/** @param {CallSummary} call @param {boolean} [isCurrent] */
function callRow(call, isCurrent) {
  const rules = call.rules.map((rule) => [el(`span.badge.${call.severity}`, rule), " "]);
  const cells = [
    clock(call.timestamp),
    el("span", outcomeBadge(call)),
    el("strong", callLink(call.id, el("bdi", callTitle(call)))),
    el("bdi", call.client),
    el("span.took", latency(call.duration_ms)),
    el("span.remarks", [rules, el("bdi", call.error)]),
  ];
  return el("div.call", cells, { "data-key": call.id, "aria-current": isCurrent && "true" });
}

/** @param {CallPage} page @param {string[]} starts @param {boolean} isFiltered @param {boolean} canGrow */
function callList({ calls, next }, starts, isFiltered, canGrow) {
  const head = el("header", [el("h2", "Calls"), el("span.group", el("a", "Failed only", filterLink("failed", "true")))]);
  if (!calls.length) {
    return [head, el("p.empty", isFiltered ? "No recorded call matches these filters." : "None so far. New ones appear here.")];
  }
  const more = canGrow
    ? el("button", "Show older calls", { type: "button", "data-action": "older", "data-key": "older" })
    : el("p.note", prose("Narrow the filters for older calls, or use `mcp-lookout calls`."));
  return [head, el("div.list", [withRestarts(calls, starts, (call) => callRow(call)), next !== null && more])];
}

/** @param {Violation} record */
function callViolation(record) {
  const head = el("header", [el("span.badge", record.severity), el("h3", record.rule), el("span.party", record.party)]);
  const facts = el("dl", [fact("Field", record.field && el("code", record.field)), fact("Fix", prose(record.fix))]);
  return el(`article.card.${record.severity}`, [head, el("p", record.message), facts]);
}

/** @param {CallView} call */
function callFacts(call) {
  const code = (/** @type {string | undefined} */ text) => text && el("code", text);
  return el("dl", [
    fact("Error", call.error && [call.error_code !== undefined && `${call.error_code} `, el("bdi", call.error)]),
    fact("Ended", [clock(call.timestamp), ` UTC, after ${latency(call.duration_ms)}`]),
    fact("Client", chip("client", call.client)),
    fact("Tool", chip("tool", call.tool)),
    fact("Server", code(call.server)),
    fact("Revision", code(call.revision)),
    fact("Session", chip("session", call.session)),
    fact("Size", `${count(call.request_bytes, "byte")} sent, ${count(call.response_bytes, "byte")} received`),
    fact("Trace", code(call.trace_id)),
    fact("Id", code(call.id)),
  ]);
}

/** @param {OpenCall} opened */
function callDetail({ call, trouble, script, scriptNote }) {
  const close = el("button", "Close", { type: "button", "data-action": "close", "data-key": "close" });
  if (!call) return [el("header", [el("h2", "Call"), close]), el("p.empty", prose(trouble ?? "Loading"))];
  const { capture, violations = [] } = call;
  const fields = violations.flatMap((record) => record.field ?? []);
  const exports = capture?.url && [
    el("button", "Copy as curl", { type: "button", "data-action": "curl" }),
    el("a.button", "Download HAR", { href: `api/calls/${call.id}?format=har`, download: `call-${call.id}.har` }),
  ];
  const wire = capture && [
    el("section.request", [el("h2", "Request"), requestPart(call, capture, fields)]),
    el("section.response", [el("h2", "Response"), responsePart(call, capture, fields)]),
  ];
  const neighbours = [call.before.map((one) => callRow(one)), callRow(call, true), call.after.map((one) => callRow(one))];
  return [
    el("header", [el("h2", el("bdi", callTitle(call))), outcomeBadge(call), el("span.total", exports), close]),
    el("div.script", [scriptNote && el("p.note", scriptNote), script && el("pre", script)], { "aria-live": "polite" }),
    callFacts(call),
    el("div.cards", violations.map(callViolation)),
    capture?.withheld && el("p.empty", "The bodies were not kept, since they may hold secrets that nothing marks."),
    wire ? el("div.wire", wire) : el("p.empty", prose("Only a summary of this call was kept. `--capture all` keeps every call's headers and bodies.")),
    el("section.session", [el("h2", call.session ? "Its session" : "Calls of the same caller"), el("div.list", neighbours)]),
  ];
}
