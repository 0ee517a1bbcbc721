// The headers, bodies and events of a call, with the fields that its violations name marked.
/* global el, count, latency */
/* exported requestPart, responsePart */

const DEEPEST_INDENT = 16;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"?|[{}[\],:]|[^\s{}[\],:"]+/gs;
/** @type {Record<string, string>} */
const ENDINGS = {
  cut: "The server broke the connection",
  unreachable: "No response came",
  tls_invalid: "The server's certificate was refused",
  client_gone: "The client left",
  aborted: "The proxy ended the exchange",
};

/** Spells out what would hide or reorder text. @param {string} text */
function visible(text) {
  return text.replace(/[^\P{Cc}\t\n]|\p{Cf}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** A member's name as a JSON pointer spells it. @param {string} token */
function pointerStep(token) {
  try {
    return String(JSON.parse(token)).replaceAll("~", "~0").replaceAll("/", "~1");
  } catch {
    return token;
  }
}

/**
 * Indents JSON, even if it is cut. Parsing it would change its order, its numbers and its repeated names.
 * @param {string} text @returns {{text: string, pointer: string}[]}
 */
function jsonLines(text) {
  if (!/^\s*[{[]/.test(text)) return [{ text: text.replaceAll("\r\n", "\n"), pointer: "" }];
  /** @type {{pointer: string, items?: number}[]} */
  const open = [];
  const lines = [{ text: "", pointer: "" }];
  let previous = "";
  for (const [token] of text.matchAll(JSON_TOKEN)) {
    const hasJustOpened = previous === "{" || previous === "[";
    const closed = token === "}" || token === "]" ? open.pop() : undefined;
    const parent = open.at(-1);
    const indent = "  ".repeat(Math.min(open.length, DEEPEST_INDENT));
    if (closed && !hasJustOpened) {
      lines.push({ text: indent, pointer: closed.pointer });
    } else if (!closed && parent && (hasJustOpened || previous === ",")) {
      const step = parent.items === undefined ? pointerStep(token) : parent.items++;
      lines.push({ text: indent, pointer: `${parent.pointer}/${step}` });
    }
    const line = lines[lines.length - 1];
    line.text += token === ":" ? ": " : token;
    if (token === "{" || token === "[") open.push({ pointer: line.pointer, items: token === "[" ? 0 : undefined });
    previous = token;
  }
  return lines;
}

/** @param {string} text @param {boolean} isMarked */
function wireLine(text, isMarked) {
  return el(isMarked ? "mark" : "span", `${visible(text)}\n`);
}

/** The fields that are within this part, each from there on. @param {string[]} fields @param {string} part */
function within(fields, part) {
  return fields.filter((field) => `${field}/`.startsWith(`${part}/`)).map((field) => field.slice(part.length));
}

/** @param {CapturedBody} body @param {string[]} pointers */
function bodyBlock(body, pointers) {
  const lines = jsonLines(body.text);
  const marked = new Set();
  for (const pointer of pointers) {
    const inside = lines.filter((line) => `${line.pointer}/`.startsWith(`${pointer}/`));
    // A field that is missing is marked where it belongs.
    const parents = lines.filter((line) => pointer.startsWith(`${line.pointer}/`));
    const nearest = parents.sort((a, b) => b.pointer.length - a.pointer.length).slice(0, 1);
    for (const line of inside.length ? inside : nearest) marked.add(line);
  }
  return [
    el("pre.body", lines.map((line) => wireLine(line.text, marked.has(line))), { tabindex: "0" }),
    body.cut && el("p.note", `Cut here. The whole has ${count(body.bytes, "byte")}.`),
  ];
}

/** @param {string | undefined} first @param {boolean} isFirstMarked @param {CapturedMessage} message @param {string[]} fields */
function messageBlock(first, isFirstMarked, { headers, body }, fields) {
  const named = within(fields, "/headers").map((pointer) => pointer.slice(1));
  const missing = named.filter((name) => !headers.some((header) => header.name === name));
  const head = [
    wireLine(first ?? "", isFirstMarked),
    headers.map(({ name, value }) => wireLine(`${name}: ${value}`, named.includes(name))),
    missing.map((name) => wireLine(`(no ${name} header)`, true)),
  ];
  return [first && el("pre", head), body && body.bytes > 0 && bodyBlock(body, within(fields, "/body"))];
}

/** @param {CallView} call @param {Capture} capture @param {string[]} fields */
function requestPart(call, { url, request }, fields) {
  const own = within(fields, "/request");
  return messageBlock(url && `${call.http_method} ${url}`, own.includes("/url"), request, own);
}

/** @param {CallView} call @param {Capture} capture @param {string[]} fields */
function responsePart(call, capture, fields) {
  const own = within(fields, "/response");
  const { url, response, events = [], ending } = capture;
  const status = url && call.status ? `HTTP ${call.status}` : undefined;
  const end = ending && ENDINGS[ending.kind];
  return [
    messageBlock(status, own.includes("/status"), response, own),
    events.length > 0 && timeline(call, capture, within(own, "/body")),
    end && el("p.note", [end, ending.cause ? `: ${visible(ending.cause)}` : "."]),
  ];
}

/** @param {StreamEvent} event */
function eventLabel({ kind, name, delay_ms, count: omitted }) {
  if (kind === "data") return visible(name || "message");
  if (kind === "retry") return `retry after ${delay_ms} ms`;
  if (kind === "omitted") return `${count(omitted ?? 0, "event")} left out`;
  return { comment: "comment", oversized: "an event that was too large to read", unfinished: "an event that never ended" }[kind];
}

/** Each event on a track as long as the call. @param {CallView} call @param {Capture} capture @param {string[]} pointers */
function timeline(call, { events = [], response_ms }, pointers) {
  const length = Math.max(1, call.duration_ms, ...events.map((event) => event.at_ms));
  const item = (/** @type {number} */ at, /** @type {string} */ label, /** @type {Content} */ content) => {
    const x = `${(100 * at) / length}%`;
    const track = el("svg", [el("line", [], { x1: "0", x2: x, y1: "50%", y2: "50%" }), el("circle", [], { cx: x, cy: "50%", r: "4" })]);
    return el("li", [el("time", `+${latency(at)}`), el("strong", label), track, content]);
  };
  // A field is in the last event that has it, or else belongs in the last of all.
  const messages = events.filter((event) => event.data?.bytes);
  const owner = (/** @type {string} */ pointer) =>
    messages.findLast((event) => jsonLines(event.data?.text ?? "").some((line) => line.pointer === pointer)) ?? messages.at(-1);
  const owners = pointers.map(owner);
  const entry = (/** @type {StreamEvent} */ event) => {
    const own = pointers.filter((_, index) => owners[index] === event);
    return item(event.at_ms, eventLabel(event), event.data && event.data.bytes > 0 && bodyBlock(event.data, own));
  };
  return el("ol.timeline", [response_ms !== undefined && item(response_ms, "headers", []), events.map(entry)], { "aria-label": "Timeline" });
}
