// The tables of clients and tools, and the server's version.
/* global el, count, ago, chip, filterLink */
/* exported clientTable, toolTable, serverLine, figure, latency */

/** Past this many rows, a table shows only those in trouble, until the reader asks for all. */
const USUAL_ROWS = 6;
const MOST_ROWS = 15;
const TEXTS_OF_A_TOOL = 3;

/** @type {Record<Step, string>} */
const STEPS = { reach: "Reach", sign_in: "Sign in", version: "Version", list: "List", call: "Call" };
/** The class that gives each its mark and colour. @type {Record<StepState, State | "waiting">} */
const STEP_TONES = { stuck: "failed", failing: "risk", waiting: "waiting", passed: "passed", not_seen: "not_checked" };

/** @param {number} value */
function figure(value) {
  return value.toLocaleString("en");
}

/**
 * @template T
 * @param {object} table
 * @param {string} table.noun
 * @param {string[]} table.titles
 * @param {T[]} table.items In order of trouble.
 * @param {(item: T) => boolean} table.isTroubled
 * @param {(item: T) => Content} table.row
 * @param {boolean} table.isWhole
 */
function outcomeTable({ noun, titles, items, isTroubled, row, isWhole }) {
  const usual = Math.min(MOST_ROWS, Math.max(USUAL_ROWS, items.filter(isTroubled).length));
  const troubled = items.slice(usual).filter(isTroubled).length;
  const all = `Show all ${count(items.length, noun)}${troubled ? `, with ${figure(troubled)} more in trouble` : ""}`;
  const head = el("thead", el("tr", titles.map((title) => el("th", title, { scope: "col" }))));
  const attributes = { type: "button", "data-table": noun, "aria-expanded": String(isWhole) };
  return el("div.list", [
    el("table", [head, (isWhole ? items : items.slice(0, usual)).map(row)]),
    items.length > usual && el("button", isWhole ? "Show fewer" : all, attributes),
  ]);
}

/** `other` stands for many, so no filter finds it. @param {string} filter @param {string} name */
function rowName(filter, name) {
  return name === "other" ? name : el("a", el("bdi", name), filterLink(filter, name));
}

/** @param {string} name @param {Content} title @param {Content} cells @param {Content[]} notes */
function outcomeRow(name, title, cells, notes) {
  const rows = [
    el("tr", [el("th", title, { scope: "row" }), cells]),
    notes.length > 0 && el("tr.notes", el("td", notes, { colspan: "6" })),
  ];
  return el("tbody", rows, { "data-key": name });
}

/** @param {StepReport} step */
function stepCell({ state, passed, stopped }) {
  if (state === "not_seen") return el("td.step.not_checked", el("span.unseen", "not seen"));
  const isPassed = state === "passed";
  return el(`td.step.${STEP_TONES[state]}`, [
    isPassed ? [figure(passed), el("span.unseen", " passed")] : el("strong", state),
    !isPassed && passed > 0 && el("small", ` ${figure(passed)} passed`),
    stopped > 0 && el("small", ` ${figure(stopped)} stopped`),
  ]);
}

/** @param {StepReport} step */
function stopNote({ step, state, stop }) {
  if (!stop || state === "passed" || state === "not_seen") return [];
  const label = el("strong", `${STEPS[step]} `);
  return [el(`p.${STEP_TONES[state]}`, [label, chip("rule", stop.rule), el("bdi", stop.message), " ", ago(stop.at)])];
}

/** @param {ClientReport[]} clients @param {boolean} isWhole */
function clientTable(clients, isWhole) {
  if (!clients.length) return el("p.empty", "No MCP client was seen. Health checkers, scanners and probes do not count.");
  return outcomeTable({
    noun: "client",
    titles: ["Client", ...Object.values(STEPS)],
    items: clients,
    isTroubled: ({ steps }) => steps.some(({ state }) => state === "stuck" || state === "failing"),
    row: ({ client, version, steps }) =>
      outcomeRow(client, [rowName("client", client), " ", el("small", version)], steps.map(stepCell), steps.flatMap(stopNote)),
    isWhole,
  });
}

/** Rounding never turns some failures into none or all. @param {ToolReport} tool */
function failureRate({ calls, failures }) {
  const percent = (100 * failures) / calls;
  if (failures === 0 || failures >= calls) return `${failures ? 100 : 0}%`;
  return percent < 1 ? "<1%" : `${Math.min(99, Math.round(percent))}%`;
}

/** @param {number | undefined} milliseconds */
function latency(milliseconds) {
  if (milliseconds === undefined) return "–";
  if (milliseconds < 1) return "<1 ms";
  return milliseconds < 999.5 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

/** @param {ErrorGroup} group */
function failureNote(group) {
  const text = group.count === 1 ? group.example : group.pattern;
  const label = el("strong", `${figure(group.count)}× `);
  return el("p", [label, el("bdi", text, { title: `Latest: ${group.example}` }), " ", ago(group.last_seen)]);
}

/** @param {ToolReport} tool */
function toolRow(tool) {
  const leading = tool.errors?.slice(0, TEXTS_OF_A_TOOL) ?? [];
  const others = leading.reduce((rest, group) => rest - group.count, tool.failures);
  const notes = leading.map(failureNote);
  if (leading.length && others > 0) notes.push(el("p", `${figure(others)} with other texts`));
  const badges = tool.rules?.map((rule) => el(`span.badge.${rule === "tool-slowed" ? "warning" : "error"}`, rule));
  const values = [figure(tool.calls), figure(tool.failures), failureRate(tool), latency(tool.median_ms), latency(tool.p95_ms)];
  return outcomeRow(`${tool.tool}${at(tool)}`, [rowName("tool", tool.tool), at(tool), " ", badges], values.map((value) => el("td", value)), notes);
}

/** @param {ToolReport[]} tools @param {boolean} isWhole */
function toolTable(tools, isWhole) {
  if (!tools.length) return el("p.empty", "No call has been seen to reach a tool.");
  const isTroubled = (/** @type {ToolReport} */ tool) => Boolean(tool.rules?.length);
  return outcomeTable({
    noun: "tool",
    titles: ["Tool", "Calls", "Failures", "Rate", "Median", "p95"],
    items: [...tools].sort((a, b) => Number(isTroubled(b)) - Number(isTroubled(a))),
    isTroubled,
    row: toolRow,
    isWhole,
  });
}

/** Names the other server behind the upstream that it belongs to. @param {{endpoint?: string}} item */
function at(item) {
  return item.endpoint ? ` at ${item.endpoint}` : "";
}

/** @param {ServerReport[]} servers */
function serverLine(servers) {
  const endpoints = [...new Set(servers.map((server) => server.endpoint))];
  const of = (/** @type {string | undefined} */ endpoint) => servers.filter((server) => server.endpoint === endpoint);
  return endpoints.map((endpoint, index) => [index > 0 && ". ", versions(of(endpoint))]);
}

/** @param {ServerReport[]} servers Of one endpoint, the latest first. */
function versions([latest, ...earlier]) {
  const name = (/** @type {ServerReport} */ server) => el("code", `${server.name} ${server.version}`.trim());
  return [
    ["Server ", name(latest), at(latest)],
    earlier.length > 0 && [" ", el("span.badge.info", "changed"), " from "],
    earlier.map((server, index) => [index > 0 && "; ", name(server), ", last seen ", ago(server.last_seen)]),
  ];
}
