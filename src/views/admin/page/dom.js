// Building and updating the document. Strings only ever become text nodes and attribute values.
/* exported el, byId, show */

const SVG_TAGS = ["svg", "g", "rect", "line", "circle", "title"];

/**
 * @param {string} kind A tag and its classes, as in "span.badge.error".
 * @param {Content} [content]
 * @param {Record<string, string | false | undefined>} [attributes] `data-key` identifies an item of a list.
 */
function el(kind, content = [], attributes = {}) {
  const [tag, ...classes] = kind.split(".");
  const element = SVG_TAGS.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes)) {
    if (value) element.setAttribute(name, value);
  }
  element.append(...flatten(content));
  return element;
}

/** @param {Content} content @returns {(Node | string)[]} */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  return content ? [content] : [];
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Changes only what differs, so that focus, selected text and opened details outlive an update.
 * @param {string} id @param {Content} content
 */
function show(id, content) {
  patchChildren(byId(id), el("div", content));
}

/** @param {Element} parent */
function keyedChildren(parent) {
  return new Map(
    [...parent.childNodes].map((node, index) => {
      const key = node instanceof HTMLElement && node.dataset.key;
      return [`${node.nodeName} ${key || index}`, node];
    }),
  );
}

/** @param {Element} shown @param {Element} wanted */
function patchChildren(shown, wanted) {
  const [old, fresh] = [keyedChildren(shown), keyedChildren(wanted)];
  for (const [key, node] of old) {
    if (!fresh.has(key)) node.remove();
  }
  let next = shown.firstChild;
  for (const [key, node] of fresh) {
    const kept = old.get(key);
    if (kept) patch(kept, node);
    if (kept && kept === next) next = kept.nextSibling;
    else shown.insertBefore(kept ?? node, next);
  }
}

/** @param {Node} shown @param {Node} wanted */
function patch(shown, wanted) {
  if (shown instanceof Element && wanted instanceof Element) {
    for (const name of shown.getAttributeNames()) {
      if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
    }
    patchChildren(shown, wanted);
  } else if (shown.nodeValue !== wanted.nodeValue) {
    shown.nodeValue = wanted.nodeValue;
  }
}
