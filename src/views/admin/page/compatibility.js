// The table of known clients against what they would make of the server.
/* global el, count */
/* exported compatibilityTable */

/** The class that gives each its mark and colour. @type {Record<Compatibility, State>} */
const COMPATIBILITY_TONES = { breaks: "failed", degraded: "risk", unknown: "not_checked", works: "passed" };

/** @param {Reason} reason */
function compatibilityReason({ message, tools, tool_count, weight, fix, measured }) {
  const rest = `${tools.slice(1).join(", ")}${tool_count > tools.length ? ", …" : ""}`;
  return el("p", [
    weight === "minor" && "Minor: ",
    el("bdi", message),
    tool_count > 1 && [`; likewise ${count(tool_count - 1, "more tool")}: `, el("bdi", rest)],
    " ",
    el("small", `${measured ? "Measured" : "Read"}. ${fix}`),
  ]);
}

/** @param {CompatibilityReport} row */
function compatibilityRow({ client, state, seen, named, checked, remark, reasons }) {
  const scope = remark ?? (checked.length > 0 && `Checked: ${checked.join(", ")}.`);
  const cells = [
    el("th", [client, seen && el("span.badge.info", "seen"), named && el("span.badge.info", "named")], { scope: "row" }),
    el(`td.step.${COMPATIBILITY_TONES[state]}`, el("strong", state)),
    el("td.reasons", [reasons.map(compatibilityReason), scope && el("small", el("bdi", scope))]),
  ];
  return el("tbody", el("tr", cells), { "data-key": client });
}

/** The clients in use are always shown, and the others on request. @param {CompatibilityReport[]} rows */
function compatibilityTable(rows) {
  if (!rows.length) return [];
  const titles = ["Client", "State", "Reasons"];
  const table = (/** @type {CompatibilityReport[]} */ shown) =>
    el("table", [el("thead", el("tr", titles.map((title) => el("th", title, { scope: "col" })))), shown.map(compatibilityRow)]);
  const inUse = rows.filter((row) => row.seen || row.named);
  const others = rows.filter((row) => !inUse.includes(row));
  const tally = Object.keys(COMPATIBILITY_TONES).flatMap((state) => {
    const number = others.filter((row) => row.state === state).length;
    return number ? [`${state} ${number}`] : [];
  });
  return [
    el("h2", "Compatibility, by each client's known limits"),
    el("div.list", [
      inUse.length > 0 && table(inUse),
      others.length > 0 &&
        el("details", [el("summary", `Clients neither seen nor named: ${tally.join(", ")}`), table(others)], { "data-key": "others" }),
    ]),
  ];
}
