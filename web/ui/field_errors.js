// Errors that belong to a control: they mark it, and speak of it by its label.
import { sentenceOf } from "../base/errors.js";
import { ApiError } from "../protocol/api.js";
import { create } from "./dom.js";

export class FieldError extends Error {
  /** @param {string} id of the control at fault @param {string} message */
  constructor(id, message) {
    super(message);
    this.id = id;
  }
}

/** A control's id is its setting's key, or ends in a dash and that key.
 * @param {ParentNode} scope @param {string} key @returns {HTMLElement | null} */
function controlFor(scope, key) {
  return scope.querySelector(`:is(input, select):is([id="${key}"], [id$="-${key}"])`);
}

/** @param {HTMLElement | null} control */
function labelOf(control) {
  const label = /** @type {HTMLInputElement | null} */ (control)?.labels?.[0];
  return control?.ariaLabel ?? label?.firstChild?.textContent?.trim();
}

/** The control that an error is about, and the error in the page's words.
 * @param {unknown} error @param {ParentNode} scope where to look for the control first
 * @returns {{control: HTMLElement | null, text: string}} */
export function explain(error, scope) {
  if (error instanceof FieldError)
    return { control: document.getElementById(error.id), text: sentenceOf(error) };
  if (!(error instanceof ApiError)) return { control: null, text: sentenceOf(error) };
  const find = (/** @type {string} */ key) => controlFor(scope, key) ?? controlFor(document, key);
  const reworded = error.reason.replace(/\b[a-z]+(_[a-z]+)+\b/g, (key) => {
    const label = labelOf(find(key));
    return label ? `“${label}”` : key;
  });
  const control = error.key ? controlFor(scope, error.key) : null;
  // The server's sentences have the key as their subject.
  const needsSubject = error.key && /^(must|is|needs|takes|cannot)\b/.test(reworded);
  const subject = needsSubject ? `${labelOf(find(error.key)) ?? "It"} ` : "";
  return { control, text: sentenceOf(subject + reworded) };
}

/** Marks a control as wrong, or as right again.
 * @param {HTMLElement} control @param {string} text empty to clear
 * @returns {boolean} whether the text is shown: the bars have no room for it */
export function markField(control, text) {
  const id = `${control.id}-error`;
  document.getElementById(id)?.remove();
  control.setAttribute("aria-invalid", String(text !== ""));
  control.removeAttribute("aria-errormessage");
  if (!text || !control.closest("#panel, dialog")) return false;
  const note = create("p", { id, className: "field-error" }, text);
  note.setAttribute("role", "alert");
  (control.closest(".row") ?? control.closest("label") ?? control).after(note);
  control.setAttribute("aria-errormessage", id);
  control.closest("details")?.setAttribute("open", "");
  note.scrollIntoView({ block: "nearest" });
  return true;
}

/** @param {Element} control */
export function isMarked(control) {
  return control.getAttribute("aria-invalid") === "true";
}
