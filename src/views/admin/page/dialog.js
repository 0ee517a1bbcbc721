// Shows the call that the address names, over the page.
/* global byId, show, api, filters, filteredBy, callDetail */
/* exported syncDialog */

const dialog = /** @type {HTMLDialogElement} */ (byId("call"));
/** @type {OpenCall | undefined} */
let opened;

/** Opens, changes or closes the dialog. A call that has not ended, or has not come yet, is asked for again. */
async function syncDialog() {
  const id = filters().get("call");
  if (!id) {
    opened = undefined;
    return dialog.close();
  }
  if (opened?.id !== id) {
    opened = { id };
    dialog.scrollTop = 0;
  }
  const current = opened;
  renderDialog();
  if (!dialog.open) dialog.showModal();
  if (current.call && current.call.outcome !== "open") return;
  try {
    const response = await api(`calls/${encodeURIComponent(id)}`);
    if (response.ok) current.call = await response.json();
    else current.trouble = sentence(await response.text());
  } catch {
    current.trouble = "The proxy does not answer.";
  }
  renderDialog();
}

function renderDialog() {
  if (opened) show("call", callDetail(opened));
}

/** @param {string} text */
function sentence(text) {
  return text.trim().replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
}

/** @param {OpenCall} current */
async function copyAsCurl(current) {
  current.scriptNote = "The proxy does not answer.";
  try {
    const response = await api(`calls/${encodeURIComponent(current.id)}?format=curl`);
    const text = await response.text();
    current.script = response.ok ? text : undefined;
    // A browser allows copying only on localhost and over HTTPS.
    current.scriptNote = response.ok ? "Select the command to copy it." : sentence(text);
    if (response.ok) {
      await navigator.clipboard.writeText(text);
      current.scriptNote = "Copied.";
    }
  } catch {
    // The note says how far it got.
  }
  renderDialog();
}

dialog.addEventListener("click", ({ target }) => {
  const action = target instanceof HTMLElement && target.dataset.action;
  if (action === "close") dialog.close();
  if (action === "curl" && opened) copyAsCurl(opened);
});
dialog.addEventListener("close", () => {
  if (!dialog.open && filters().has("call")) location.hash = filteredBy({});
});
