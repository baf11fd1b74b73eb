// The features' shortcuts give both the key bindings and the help dialog.
import { attempt } from "../model/app.js";
import { undo } from "../model/undo.js";
import { all, byId, create } from "./dom.js";
import { applyToolToScreen } from "./drags.js";
import { bindButton } from "./fields.js";
import { togglePanel } from "./toolbar.js";

/** @import { App } from "../model/app.js" */
/** @import { Plot } from "../plot/plot.js" */

/** The action is told which of its keys was pressed.
 * @typedef {[keys: string[], meaning: string, action: (which: number) => unknown]} Shortcut */

/** @type {Record<string, string>} */
const KEY_CAPS = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  Delete: "Del",
  Home: "Home",
  PageUp: "PgUp",
  PageDown: "PgDn",
  "-": "−",
};
/** @type {Record<string, string>} */
const ALIASES = { "=": "+", Backspace: "Delete" };

/** Tab then goes on in the panel, while Space and the arrow keys stay with the plot.
 * @param {App} app @param {string} name */
function enterPanel(app, name) {
  togglePanel(app, name);
  byId("close-panel").focus();
  byId("close-panel").blur();
}

/** @param {App} app @param {Plot} plot @returns {Shortcut[]} */
function generalShortcuts(app, plot) {
  const panels = all("[data-panel]").map((tab) => String(tab.dataset.panel));
  const digits = panels.map((_, index) => String(index + 1));
  return [
    [digits, "Panels", (which) => enterPanel(app, panels[which])],
    [["Escape"], "Close the panel", () => app.store.set({ panel: null, tool: null, notice: null })],
    [["/"], "After B or Q, select all in view", () => applyToolToScreen(app, plot.drawNow())],
    [["z"], "Undo", () => undo(app)],
    [["?"], "Help", showHelp],
  ];
}

/** Features may share a heading. @param {App} app @param {Plot} plot */
function shortcutGroups(app, plot) {
  /** @type {Record<string, Shortcut[]>} */
  const groups = { General: generalShortcuts(app, plot) };
  for (const feature of app.features) {
    for (const [heading, group] of Object.entries(feature.shortcuts?.(app, plot) ?? {}))
      (groups[heading] ??= []).push(...group);
  }
  return groups;
}

function showHelp() {
  byId("help-dialog", HTMLDialogElement).showModal();
}

/** @param {string} title @param {Shortcut[]} group */
function helpSection(title, group) {
  const entries = group.flatMap(([keys, meaning]) => {
    const caps = keys.length > 2 ? [`${keys[0]}–${keys.at(-1)}`] : keys;
    const marks = caps.map((key) => create("kbd", {}, KEY_CAPS[key] ?? key.toUpperCase()));
    return [create("dt", {}, ...marks), create("dd", {}, meaning)];
  });
  return create("section", {}, create("h3", {}, title), create("dl", {}, ...entries));
}

/** Whether the key is meant for the browser, or for the control that has the focus.
 * @param {KeyboardEvent} event */
function isTaken(event) {
  const target = /** @type {Element} */ (event.target);
  // Many layouts need AltGr or Option for brackets, and Ctrl-Z undoes as Z does.
  const combined = event.ctrlKey || event.altKey || event.metaKey;
  const isOurs = event.key === "z" || (!event.metaKey && "[]".includes(event.key));
  if (combined && !isOurs) return true;
  if (document.querySelector("dialog[open]")) return true;
  if (target.matches("[type=range]")) return /^(Arrow|Page|Home|End)/.test(event.key);
  if (target.matches("input:not([type=checkbox]), select")) return event.key !== "Escape";
  if (/^(Arrow|Page)(Up|Down)$/.test(event.key)) return target.closest("#panel") !== null;
  return event.key === " " && target.matches("button, input, summary");
}

/** @param {App} app @param {Plot} plot */
export function bindShortcuts(app, plot) {
  const groups = shortcutGroups(app, plot);
  byId("help-keys").append(...Object.entries(groups).map((group) => helpSection(...group)));
  for (const id of ["help", "show-help"]) bindButton(app, id, showHelp);
  // A clicked button is blurred, or Space would press it again instead of pausing.
  addEventListener("click", (event) => {
    if (event.detail > 0 && document.activeElement instanceof HTMLButtonElement) {
      document.activeElement.blur();
    }
  });
  addEventListener("keydown", (event) => {
    if (isTaken(event)) return;
    if (event.target instanceof HTMLInputElement && event.target.type === "text") {
      event.target.blur();
      return;
    }
    const key =
      ALIASES[event.key] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
    const shortcut = Object.values(groups)
      .flat()
      .find(([keys]) => keys.includes(key));
    if (!shortcut) return;
    const [keys, , action] = shortcut;
    event.preventDefault();
    attempt(app, () => action(keys.indexOf(key)));
  });
}
