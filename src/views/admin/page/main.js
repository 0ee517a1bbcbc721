// Follows the API, and lays out what it gives.
/* global el, byId, show, STATES, verdict, checkTile, finding, quietRule, feedItem, toolset, withRestarts, prose */
/* global clientTable, compatibilityTable, toolTable, serverLine, trafficChart, welcome, callList, syncDialog */
/* global filters, filteredBy, apiQuery, facets, isNarrowed, OF_FINDINGS, OF_LINES, OF_CALLS */
/* exported proxyNow, api */

const POLL_MS = 2000;
const PATIENCE_MS = 10000;
const TYPING_MS = 200;
const KEPT_RECORDS = 1000;
const SHOWN_RECORDS = 100;
const FIRST_CALLS = 25;
const MOST_CALLS = 1000;

/** What the proxy said last. @type {Answers | undefined} */
let latest;
/** What is shown, which Pause holds still. @type {{answers?: Answers, records: Violation[]}} */
let view = { records: [] };
/** By their JSON, since a stream that reconnects starts with the recent ones again. @type {Map<string, Violation>} */
const records = new Map();
/** A proxy without a data folder forgets its earlier starts. @type {Set<string>} */
const starts = new Set();
/** @type {EventSource | undefined} */
let stream;
let streamQuery = "";
/** Shown unless the address names another. It is chosen once, so that the page does not switch under its reader. */
let firstUpstream = "";
/** The tables that the reader has asked to see whole. @type {Set<string>} */
const wholeTables = new Set();
let wantedCalls = FIRST_CALLS;
let trouble = "";
let isPaused = false;
let isRenderDue = false;
let isTyping = false;
/** Counts the rounds of requests, so that a slow one does not overwrite a later one. */
let round = 0;
let timer = 0;
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** The reader's own clock may be off. */
function proxyNow() {
  return Date.parse(view.answers?.report.generated ?? "");
}

/** @param {Finding[]} fired @param {CheckReport[]} checks */
function findings(fired, checks) {
  const chosen = checks.find((check) => check.check === filters().get("check"));
  const quiet = chosen?.rules.filter((rule) => rule.violations + rule.silenced === 0) ?? [];
  const nothing = isNarrowed(OF_FINDINGS)
    ? "No finding matches these filters."
    : "Nothing was found. Choose a check to see which of its rules had evidence.";
  return [
    el("h2", chosen ? `Rules of ${chosen.check}` : "What to fix"),
    isNarrowed(["session", "since", "until"]) && el("p.note", "Findings are not counted by session or time."),
    chosen?.reason && el("p.empty", prose(chosen.reason)),
    el("div.cards", fired.map(finding), { "data-key": "fired" }),
    quiet.length > 0 && el("ul.list", quiet.map(quietRule)),
    !fired.length && !quiet.length && el("p.empty", nothing),
  ];
}

function feed() {
  const newest = view.records.slice(0, SHOWN_RECORDS);
  const nothing = isNarrowed(OF_LINES) ? "No recent violation matches these filters." : "None so far. New ones appear here.";
  return [
    el("h2", ["Recent violations", view.records.length > newest.length && ` (${newest.length} of ${view.records.length})`]),
    newest.length ? el("div.list", withRestarts(newest, [...starts], feedItem), { tabindex: "0" }) : el("p.empty", nothing),
  ];
}

/** @param {Checklist} report */
function worstFirst(report) {
  const order = Object.keys(STATES);
  return [...report.checks].sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
}

/** @param {Checklist} report */
function chooseUpstream(report) {
  const has = (/** @type {string | null} */ name) => report.checks.some((check) => check.upstream === name);
  if (!has(firstUpstream)) {
    const stuck = report.clients?.find((client) => client.steps.some((step) => step.state === "stuck"));
    firstUpstream = (stuck ?? worstFirst(report)[0]).upstream;
  }
  const named = filters().get("upstream");
  return named && has(named) ? named : firstUpstream;
}

/** @param {Answers} answers */
function renderAnswers({ report, upstream, traffic, fired, calls }) {
  const names = [...new Set(report.checks.map((check) => check.upstream))];
  const tab = (/** @type {string} */ name) =>
    el(`a.${worstFirst(report).find((check) => check.upstream === name)?.state}`, name, {
      href: filteredBy({ upstream: name }),
      "aria-current": name === upstream && "true",
    });
  /** @template {{upstream: string}} T @param {T[]} rows */
  const own = (rows = []) => rows.filter((row) => row.upstream === upstream);
  const [checks, lists] = [own(report.checks), own(report.toolsets)];
  const minutes = new Map(Object.entries(traffic.minutes)).get(upstream);

  document.title = `${trouble ? "Not connected" : report.summary.headline} · ${names.length > 1 ? "all upstreams" : upstream} · mcp-lookout`;
  show("upstreams", names.map(tab));
  show("verdict", verdict(report));
  show("traffic", minutes ? trafficChart(minutes, [...starts], proxyNow()) : welcome(traffic.addresses[upstream]));
  show("upstream", `Clients and tools of ${upstream}`);
  show("server", serverLine(own(report.servers)));
  show("clients", clientTable(own(report.clients), wholeTables.has("client")));
  show("tools", toolTable(own(report.tools), wholeTables.has("tool")));
  show("checks", checks.map(checkTile));
  show("facets", facets());
  show("findings", findings(fired, checks));
  show("feed", feed());
  show("calls", callList(calls, [...starts], isNarrowed(OF_CALLS), wantedCalls < MOST_CALLS));
  show("compatibility", compatibilityTable(own(report.compatibility)));
  show("toolsets", [
    el("h2", "Tool lists"),
    lists.length ? el("div.cards", lists.map(toolset)) : el("p.empty", "No client has listed all the tools yet."),
  ]);
}

function render() {
  isRenderDue = false;
  const newestFirst = [...records.values()].reverse().sort((a, b) => b.timestamp.localeCompare(a.timestamp));
  if (!isPaused) view = { answers: latest, records: newestFirst };
  const shown = new Set(view.records);
  const unseen = newestFirst.filter((record) => !shown.has(record)).length;
  const isLive = !trouble && stream?.readyState === EventSource.OPEN;
  const generated = view.answers?.report.generated;
  const age = generated ? ` What you see is from ${generated.slice(0, 19).replace("T", " ")} UTC.` : "";
  byId("connection").className = isLive ? (isPaused ? "not_checked" : "passed") : "risk";
  show("connection", isLive ? (isPaused ? "Paused" : "Live") : "Connecting");
  byId("pause").classList.toggle("held", isPaused);
  show("pause", isPaused ? `Resume (${unseen} new)` : "Pause");
  byId("trouble").hidden = !trouble;
  show("trouble", trouble && trouble + age);
  if (view.answers) renderAnswers(view.answers);
}

/** One render for a whole batch of events. */
function renderSoon() {
  if (!isRenderDue) setTimeout(render, 100);
  isRenderDue = true;
}

/** Relative, for a gateway's path prefix, and without the address's password, which fetch refuses. @param {string} path */
function apiUrl(path) {
  return new URL(`api/${path}`, location.origin + location.pathname);
}

/** @param {string} path */
function api(path) {
  return fetch(apiUrl(path), { signal: AbortSignal.timeout(PATIENCE_MS) });
}

class Refusal extends Error {}

/** @param {string} path */
async function ask(path) {
  const response = await api(path);
  if (response.ok) return response.json();
  if (response.status === 400) throw new Refusal(`A filter in the address is wrong: ${await response.text()}`);
  const advice = response.status === 401 ? " Reload to enter the admin token." : "";
  throw new Refusal(`The proxy's admin port answers ${response.status}.${advice}`);
}

/** @returns {Promise<Answers>} */
async function askAll() {
  const report = await ask("report");
  const upstream = chooseUpstream(report);
  const [traffic, fired, calls] = await Promise.all([
    ask("traffic"),
    ask(`findings?${apiQuery(upstream, OF_FINDINGS)}`),
    ask(`calls?${apiQuery(upstream, OF_CALLS)}&limit=${wantedCalls}`),
  ]);
  return { report, upstream, traffic, fired, calls };
}

function follow() {
  // A browser has six connections for a host, so tabs in the background hold none.
  if (document.hidden || trouble || !latest) return stream?.close();
  const query = apiQuery(latest.upstream, OF_LINES);
  if (query !== streamQuery) {
    stream?.close();
    records.clear();
    streamQuery = query;
  }
  if (stream && stream.readyState !== EventSource.CLOSED) return;
  stream = new EventSource(apiUrl(`violations?${query}`));
  stream.onopen = stream.onerror = renderSoon;
  stream.onmessage = ({ data }) => {
    if (!records.has(data)) records.set(data, JSON.parse(data));
    const [oldest] = records.keys();
    if (records.size > KEPT_RECORDS) records.delete(oldest);
    renderSoon();
  };
}

async function poll() {
  const own = ++round;
  const outcome = await askAll().catch((error) => (error instanceof Refusal ? error.message : "The proxy does not answer."));
  if (own !== round) return;
  trouble = typeof outcome === "string" ? outcome : "";
  if (typeof outcome !== "string") {
    latest = outcome;
    for (const start of outcome.traffic.starts) starts.add(start);
  }
  pollIn(POLL_MS);
  follow();
  syncDialog();
  renderSoon();
}

/** Whatever is being asked now is then out of date. @param {number} delay */
function pollIn(delay) {
  round++;
  clearTimeout(timer);
  timer = setTimeout(poll, delay);
}

/** New filters need new answers, so they end a pause. Opening a call does not. @param {HashChangeEvent} change */
function adoptAddress({ oldURL }) {
  const asked = (/** @type {string} */ hash) => String([...new URLSearchParams(hash.slice(1))].filter(([name]) => name !== "call"));
  if (asked(new URL(oldURL).hash) !== asked(location.hash)) {
    isPaused = false;
    wantedCalls = FIRST_CALLS;
    pollIn(0);
  }
  isTyping = false;
  search.value = filters().get("q") ?? "";
  syncDialog();
  // At once, since every filter's link holds the other filters.
  render();
}

/** @param {string} id */
function jumpTo(id) {
  byId(id).focus({ preventScroll: true });
  byId(id).scrollIntoView();
}

search.addEventListener("input", () => {
  // One word is one step back, and not one for each letter.
  history[isTyping ? "replaceState" : "pushState"](null, "", filteredBy({ q: search.value }));
  isTyping = true;
  isPaused = false;
  pollIn(TYPING_MS);
  render();
});
byId("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  render();
});
document.addEventListener("click", ({ target }) => {
  const control = target instanceof Element && target.closest("[data-jump], [data-table], [data-since], [data-action]");
  if (!(control instanceof HTMLElement || control instanceof SVGElement)) return;
  const { jump, table, since, until = "", action } = control.dataset;
  if (jump) jumpTo(jump);
  if (table && !wholeTables.delete(table)) wholeTables.add(table);
  if (since) {
    location.hash = filteredBy({ since, until });
    jumpTo("calls");
  }
  if (action === "older") {
    wantedCalls = Math.min(MOST_CALLS, wantedCalls * 4);
    isPaused = false;
    pollIn(0);
  }
  if (table) render();
});
byId("outcomes").addEventListener("click", ({ target }) => {
  // A link there narrows the lists, which may be below the screen.
  if (target instanceof Element && target.closest("a:not(.call-link)")) byId("filters").scrollIntoView();
});
addEventListener("hashchange", adoptAddress);
document.addEventListener("visibilitychange", follow);
search.value = filters().get("q") ?? "";
poll();
