// Controls that show a value of the state, and ask for a new one.
import { notify } from "../model/app.js";
import { byId } from "./dom.js";
import { FieldError, explain, isMarked, markField } from "./field_errors.js";

/** @import { App } from "../model/app.js" */
/** @import { State } from "../model/state.js" */

/** @type {WeakMap<Element, {submit: () => Promise<void>, revert: () => void, isEdited: () => boolean}>} */
const textFields = new WeakMap();

/** Shows an error at the control that it is about, or else as a notice.
 * @param {App} app @param {unknown} error @param {ParentNode} scope
 * @param {HTMLElement} [source] the control that was just changed */
function report(app, error, scope, source) {
  const { control, text } = explain(error, scope);
  const marked = source ?? control;
  if (!marked || !markField(marked, text)) notify(app, text);
  if (!source) control?.focus();
}

/** Drops what was typed but not taken, and every mark. @param {ParentNode} scope */
export function resetFields(scope) {
  for (const control of scope.querySelectorAll("input, select")) {
    textFields.get(control)?.revert();
    if (isMarked(control)) markField(/** @type {HTMLElement} */ (control), "");
  }
}

/** A text field that commits on Enter or on leaving, and reverts on Escape. What is being typed is
 * never overwritten, and what was refused stays there, marked, to be corrected.
 * @param {App} app @param {string} id @param {(state: State) => string} show
 * @param {(text: string, shown: string) => unknown} commit may throw or reject
 * @returns {() => void} shows the value again, for one that does not follow from the state */
export function bindText(app, id, show, commit) {
  const input = byId(id, HTMLInputElement);
  let edited = false;
  /** The commit of the present text. @type {Promise<void> | null} */
  let submitted = null;
  function refresh() {
    const text = show(app.store.state);
    if (edited || input.value === text) return;
    const selected =
      input === document.activeElement && input.selectionEnd !== input.selectionStart;
    input.value = text;
    if (selected) input.select();
  }
  function revert() {
    edited = false;
    markField(input, "");
    refresh();
  }
  // A field in a bar has no room to say why it is wrong, and so must not go on showing that text.
  const leave = () => isMarked(input) && !input.closest("#panel, dialog") && revert();
  async function send() {
    const [typed, { receiverId }] = [input.value, app.store.state];
    try {
      await commit(typed, show(app.store.state));
      if (input.value === typed) revert();
    } catch (error) {
      if (input.value !== typed || app.store.state.receiverId !== receiverId) return;
      report(app, error, input.form ?? document, input);
      if (input !== document.activeElement) leave();
    }
  }
  async function submit() {
    if (edited) await (submitted ??= send());
  }
  input.addEventListener("input", () => {
    edited = true;
    submitted = null;
  });
  input.addEventListener("focus", () => input.select());
  input.addEventListener("blur", () => (isMarked(input) ? leave() : submit()));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && isMarked(input)) submitted = null;
    if (event.key === "Enter") submit();
    if (event.key === "Escape") revert();
  });
  textFields.set(input, { submit, revert, isEdited: () => edited });
  app.store.watchAll(refresh);
  return refresh;
}

/** For a form's action: reads a plain field, which is marked if `read` throws.
 * @template T @param {string} id @param {(text: string) => T} read */
export function readField(id, read) {
  try {
    return read(byId(id, HTMLInputElement).value);
  } catch (error) {
    throw error instanceof Error ? new FieldError(id, error.message) : error;
  }
}

/** A mark lasts until its field is edited, or another receiver is selected. @param {App} app */
export function bindFieldMarks({ store }) {
  addEventListener("input", ({ target }) => {
    if (target instanceof HTMLElement && isMarked(target)) markField(target, "");
  });
  store.watch(["receiverId"], () => resetFields(document));
}

/** @param {App} app @param {HTMLElement} control @param {() => unknown} action */
async function act(app, control, action) {
  try {
    await action();
  } catch (error) {
    notify(app, explain(error, control.closest("form") ?? document).text);
  }
}

/** While a change is being committed, the control is not reset to the state's old value.
 * @param {App} app @param {HTMLElement} control @param {(state: State) => void} show
 * @param {() => unknown} commit */
function bindChange(app, control, show, commit) {
  let pending = 0;
  const refresh = () => pending === 0 && show(app.store.state);
  control.addEventListener("change", async () => {
    pending++;
    await act(app, control, commit);
    pending--;
    refresh();
  });
  app.store.watchAll(refresh);
}

/** A value that is not among the options is added to them.
 * @param {App} app @param {string} id @param {(state: State) => string | number | undefined} show
 * @param {(value: string) => unknown} commit */
export function bindSelect(app, id, show, commit) {
  const select = byId(id, HTMLSelectElement);
  /** @param {State} state */
  function refresh(state) {
    const value = String(show(state) ?? "");
    if (select.value === value) return;
    const known = [...select.options].some((option) => option.value === value);
    if (value && !known) select.add(new Option(value));
    select.value = value;
  }
  bindChange(app, select, refresh, () => commit(select.value));
}

/** @param {App} app @param {string} id @param {(state: State) => boolean | undefined} show
 * @param {(on: boolean) => unknown} commit */
export function bindSwitch(app, id, show, commit) {
  const input = byId(id, HTMLInputElement);
  const refresh = (/** @type {State} */ state) => (input.checked = show(state) ?? false);
  bindChange(app, input, refresh, () => commit(input.checked));
}

/** The switch whose id is the name of a boolean field. @param {App} app @param {keyof State} key */
export function bindFlag(app, key) {
  bindSwitch(
    app,
    key,
    (state) => state[key] === true,
    (on) => app.store.set({ [key]: on }),
  );
}

/** The action runs only once every field has been taken, and not twice at a time. A FieldError, or
 * the server's error about a key, marks its field.
 * @param {App} app @param {string} id @param {() => unknown} action */
export function bindForm(app, id, action) {
  const form = byId(id);
  let busy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const controls = [...form.querySelectorAll("input")];
    try {
      await Promise.all(controls.map((control) => textFields.get(control)?.submit()));
      const refused = controls.find((one) => isMarked(one) && textFields.get(one)?.isEdited());
      refused?.focus();
      if (refused) return;
      resetFields(form);
      await action();
    } catch (error) {
      report(app, error, form);
    } finally {
      busy = false;
    }
  });
}

/** @param {App} app @param {string} id @param {(state: State) => number} show
 * @param {(value: number) => void} commit */
export function bindSlider(app, id, show, commit) {
  const input = byId(id, HTMLInputElement);
  input.addEventListener("input", () => commit(input.valueAsNumber));
  app.store.watchAll((state) => {
    if (input.valueAsNumber !== show(state)) input.valueAsNumber = show(state);
  });
}

/** @param {App} app @param {string} id @param {() => unknown} action */
export function bindButton(app, id, action) {
  byId(id).addEventListener("click", () => act(app, byId(id), action));
}
