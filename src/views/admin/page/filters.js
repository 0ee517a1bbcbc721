// The filters live in the address, so that a view can be shared and Back undoes a step. The proxy applies them.
/* global el, SEVERITIES */
/* exported filters, filteredBy, filterLink, callLink, apiQuery, facets, isNarrowed, OF_FINDINGS, OF_LINES, OF_CALLS */

/** What each route can be narrowed by. `q` is the API's `grep`. */
const OF_FINDINGS = ["rule", "check", "severity", "party", "tool", "client", "method", "q"];
const OF_LINES = [...OF_FINDINGS, "session", "since", "until"];
const OF_CALLS = [...OF_LINES, "failed", "outcome", "slower_than"];
/** These have controls of their own. */
const WITH_CONTROLS = ["severity", "party", "q", "failed"];

function filters() {
  return new URLSearchParams(location.hash.slice(1));
}

/** The address with some filters changed, and no call open. @param {Record<string, string>} changes */
function filteredBy(changes) {
  const changed = filters();
  for (const [name, value] of Object.entries({ call: "", ...changes })) {
    if (value) changed.set(name, value);
    else changed.delete(name);
  }
  // A bare "#" would scroll to the top.
  return `#${changed.size ? changed : "&"}`;
}

/** The attributes of a link that turns a filter on, or off again. @param {string} name @param {string} value */
function filterLink(name, value) {
  const isOn = filters().get(name) === value;
  const href = filteredBy({ [name]: isOn ? "" : value });
  return { href, "aria-current": isOn && "true", "data-key": `${name} ${value}` };
}

/** @param {string | undefined} id @param {Content} [label] */
function callLink(id, label = "Open the call") {
  return id && el("a.call-link", label, { href: filteredBy({ call: id }) });
}

/** @param {string[]} names */
function isNarrowed(names) {
  return names.some((name) => filters().get(name));
}

/** @param {string} upstream @param {string[]} names */
function apiQuery(upstream, names) {
  const query = new URLSearchParams({ upstream });
  for (const [name, value] of filters()) {
    if (value && names.includes(name)) query.append(name === "q" ? "grep" : name, value);
  }
  return query.toString();
}

function facets() {
  const group = (/** @type {string} */ name, /** @type {string[]} */ values) =>
    el("span.group", values.map((value) => el("a", value, filterLink(name, value))));
  const chosen = [...filters()].filter(([name, value]) => value && OF_CALLS.includes(name) && !WITH_CONTROLS.includes(name));
  const pill = (/** @type {[string, string]} */ [name, value]) =>
    el("a.pill", [`${name} `, el("bdi", value), " ✕"], { href: filteredBy({ [name]: "" }), title: "Remove this filter" });
  const cleared = Object.fromEntries(OF_CALLS.map((name) => [name, ""]));
  return [
    group("severity", SEVERITIES),
    group("party", ["server", "client"]),
    chosen.map(pill),
    isNarrowed(OF_CALLS) && el("a", "Clear", { href: filteredBy(cleared), "data-key": "clear" }),
  ];
}
