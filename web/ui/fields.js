// Controls that show a value of the state, and ask for a new one.
import { attempt, notify } from "../model/app.js";
import { byId } from "./dom.js";

/** @import { App } from "../model/app.js" */
/** @import { State } from "../model/state.js" */

/** A text field that commits on Enter or on leaving, and reverts on Escape. What is being typed is
 * never overwritten, and what was refused stays there to be corrected.
 * @param {App} app @param {string} id @param {(state: State) => string} show
 * @param {(text: string, shown: string) => unknown} commit may throw or reject
 * @returns {() => void} shows the value again, for one that does not follow from the state */
export function bindText(app, id, show, commit) {
  const input = byId(id, HTMLInputElement);
  let edited = false;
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
    input.ariaInvalid = null;
    refresh();
  }
  async function submit() {
    if (!edited) return;
    const typed = input.value;
    try {
      await commit(typed, show(app.store.state));
      if (input.value === typed) revert();
    } catch (error) {
      notify(app, error);
      if (input === document.activeElement) input.ariaInvalid = "true";
      else revert();
    }
  }
  input.addEventListener("input", () => {
    edited = true;
    input.ariaInvalid = null;
  });
  input.addEventListener("focus", () => input.select());
  input.addEventListener("blur", () => (input.ariaInvalid ? revert() : submit()));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") submit();
    if (event.key === "Escape") revert();
  });
  app.store.watchAll(refresh);
  return refresh;
}

/** While a change is being committed, the control is not reset to the state's old value.
 * @param {App} app @param {HTMLElement} control @param {(state: State) => void} show
 * @param {() => unknown} commit */
function bindChange(app, control, show, commit) {
  let pending = 0;
  const refresh = () => pending === 0 && show(app.store.state);
  control.addEventListener("change", async () => {
    pending++;
    await attempt(app, commit);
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

/** @param {App} app @param {string} id @param {() => unknown} action */
export function bindForm(app, id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(app, action);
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
  byId(id).addEventListener("click", () => attempt(app, action));
}
