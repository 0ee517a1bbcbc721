// Calls and failures over time.
/* global el, count, figure, filters, filteredBy */
/* exported trafficChart, welcome */

const MINUTE_MS = 60_000;
const CHART_HEIGHT = 100;
/** A few failures among many calls must still show. */
const THINNEST_BAR = 4;
const RANGES = {
  hour: { label: "Last hour", bars: 60, barMs: MINUTE_MS },
  day: { label: "Last 24 hours", bars: 96, barMs: 15 * MINUTE_MS },
};

/** @param {number} time */
function iso(time) {
  return new Date(time).toISOString();
}

/** @param {Minute[]} minutes @param {string[]} starts @param {number} now */
function trafficChart(minutes, starts, now) {
  const chosen = filters().get("range") === "day" ? "day" : "hour";
  const { label, bars, barMs } = RANGES[chosen];
  const first = (Math.floor(now / barMs) - bars + 1) * barMs;
  const slots = Array.from({ length: bars }, (_, index) => ({ index, from: first + index * barMs, calls: 0, failures: 0 }));
  for (const minute of minutes) {
    const slot = slots[Math.floor((Date.parse(minute.at) - first) / barMs)];
    if (!slot) continue;
    slot.calls += minute.calls;
    slot.failures += minute.failures;
  }
  const most = Math.max(1, ...slots.map((slot) => slot.calls));
  const bar = (/** @type {string} */ kind, /** @type {number} */ index, /** @type {number} */ calls) => {
    const height = calls && Math.max(THINNEST_BAR, (CHART_HEIGHT * calls) / most);
    return el(`rect.${kind}`, [], { x: `${index + 0.1}`, y: `${CHART_HEIGHT - height}`, width: "0.8", height: `${height}` });
  };
  const column = (/** @type {(typeof slots)[number]} */ { index, from, calls, failures }) => {
    const title = el("title", `${iso(from).slice(11, 16)} UTC: ${count(calls, "call")}, ${figure(failures)} failed`);
    const attributes = { "data-since": iso(from), "data-until": iso(from + barMs - 1) };
    return el("g", [title, bar("slot", index, most), bar("calls", index, calls), bar("failures", index, failures)], attributes);
  };
  const recent = starts.filter((start) => Date.parse(start) >= first);
  const mark = (/** @type {string} */ start) => {
    const x = `${(Date.parse(start) - first) / barMs}`;
    return el("line.start", el("title", `The proxy started at ${start}`), { x1: x, x2: x, y1: "0", y2: `${CHART_HEIGHT}` });
  };
  const sum = (/** @type {"calls" | "failures"} */ name) => slots.reduce((total, slot) => total + slot[name], 0);
  const totals = `${count(sum("calls"), "call")}, ${figure(sum("failures"))} failed, over all methods`;
  const tab = (/** @type {[string, {label: string}]} */ [name, range]) =>
    el("a", range.label, { href: filteredBy({ range: name }), "aria-current": name === chosen && "true" });
  const drawing = [slots.filter((slot) => slot.calls).map(column), recent.map(mark)];
  return [
    el("header", [el("h2", "Traffic"), el("span", totals), el("span.group", Object.entries(RANGES).map(tab))]),
    el("svg", drawing, { viewBox: `0 0 ${bars} ${CHART_HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": `${label}: ${totals}` }),
    el("p.axis", [
      el("span", `${iso(first).slice(11, 16)} UTC`),
      el("span", recent.length > 0 && `A dashed line is a start of the proxy, last at ${recent.at(-1)?.slice(11, 19)}.`),
      el("span", "now"),
    ]),
  ];
}

/** For a proxy that has seen no call. @param {string | undefined} address */
function welcome(address) {
  // One that listens on every interface is most likely reached by the name that this page was.
  const reachable = address?.replace(/\/\/(0\.0\.0\.0|\[::\]):/, `//${location.hostname}:`);
  return el("p.empty", ["No call has passed yet. ", reachable && ["Point your agents at ", el("code", reachable), "."]]);
}
