/** The element with this id, which index.html must have.
 * @template {Element} [T=HTMLElement] @param {string} id @param {new () => T} [type] @returns
 * {T} */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`The page has no #${id}.`);
  return /** @type {T} */ (/** @type {unknown} */ (element));
}

/** @param {string} selector */
export function all(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}

/** Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} K @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties @param {...(Node | string)} children */
export function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** The children of a description list. @param {string[][]} rows */
export function terms(rows) {
  return rows.flatMap(([name, value]) => [create("dt", {}, name), create("dd", {}, value)]);
}

/** For the end of a list's item. @param {string} name of the item @param {() => unknown} onclick */
export function editButton(name, onclick) {
  const button = create("button", { className: "edit", onclick }, "Edit");
  button.setAttribute("aria-label", `Edit ${name}`);
  return button;
}

/** Skips unchanged text, which would cause a layout and disturb screen readers.
 * @param {string | Element} target an element or its id @param {string} text */
export function setText(target, text) {
  const element = typeof target === "string" ? byId(target) : target;
  if (element.textContent !== text) element.textContent = text;
}

/** Shows the text, or hides the element if there is none.
 * @param {string} id @param {string} text */
export function setNote(id, text) {
  setText(id, text);
  if (byId(id).hidden !== (text === "")) byId(id).hidden = text === "";
}

/** @typedef {{text: string, severity: "warn" | ""}} StatusNote */

/** @param {string} id @param {StatusNote} note */
export function setStatusNote(id, { text, severity }) {
  setNote(id, text);
  byId(id).dataset.severity = severity;
}

/** The Clipboard API is not available on plain HTTP.
 * @param {string} text @returns {boolean} copied */
export function copyText(text) {
  /** @param {ClipboardEvent} event */
  function supply(event) {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  }
  addEventListener("copy", supply);
  const copied = document.execCommand("copy");
  removeEventListener("copy", supply);
  return copied;
}

/** Disables a control and says why, or enables it if there is no reason.
 * @param {string} id @param {string} reason */
export function disableBecause(id, reason) {
  const control = /** @type {HTMLInputElement} */ (byId(id));
  control.dataset.hint ??= control.title;
  control.disabled = reason !== "";
  control.title = reason || control.dataset.hint;
}

/** Fills a table's body. Rows and cells are kept, so that a changing figure does not take the
 * focus or a click away. The first cell of each row is a button.
 * @param {string} id @param {string[][]} rows @param {(index: number) => void} choose */
export function fillTable(id, rows, choose) {
  const body = byId(id, HTMLTableSectionElement);
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach((texts, index) => {
    const row = body.rows[index] ?? body.insertRow();
    if (row.cells.length === 0) {
      row.insertCell().append(create("button", { className: "link" }));
      texts.slice(1).forEach(() => row.insertCell());
    }
    row.onclick = () => choose(index);
    texts.forEach((text, at) => setText(row.cells[at].firstElementChild ?? row.cells[at], text));
  });
  /** @type {HTMLElement} */ (body.parentElement).hidden = rows.length === 0;
  return body;
}
