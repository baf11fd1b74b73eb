import { attempt } from "../model/app.js";
import { all, byId, create, setNote, setText } from "./dom.js";
import { bindButton } from "./fields.js";

/** @import { App } from "../model/app.js" */
/** @import { Plot } from "../plot/plot.js" */
/** @import { Tool } from "./feature.js" */

const BUTTONS_MARGIN = 10;
const NOTICE_MS = 7000;
const ACTION_NOTICE_MS = 20000;

/** Hidden in this order until the top bar fits; layout.css says what each name covers. */
const OPTIONAL_PARTS = ["tool-names", "title", "tab-icons", "tab-names", "extras", "steps"];

/** @param {App} app @returns {Record<string, Tool>} */
export function toolsOf({ features }) {
  return Object.assign({}, ...features.map((feature) => feature.tools));
}

/** @param {App} app */
export function armedTool(app) {
  const { tool } = app.store.state;
  return tool === null ? null : toolsOf(app)[tool];
}

/** Arms a tool for one drag. @param {App} app @param {string} tool */
export function toggleTool({ store }, tool) {
  store.set({ tool: store.state.tool === tool ? null : tool });
}

/** @param {App} app @param {string} name */
export function togglePanel({ store }, name) {
  store.set({ panel: store.state.panel === name ? null : name });
}

/** @param {App} app */
function bindPanels(app) {
  const tabs = all("[data-panel]");
  for (const tab of tabs) {
    tab.addEventListener("click", () => togglePanel(app, String(tab.dataset.panel)));
  }
  // On a phone, the rarer tools are in a second row, which closes once one is pressed.
  all("nav")[0].addEventListener("click", ({ target }) => {
    const more = byId("more");
    const opens = more.contains(/** @type {Node} */ (target)) && more.ariaExpanded !== "true";
    more.ariaExpanded = String(opens);
    more.parentElement?.classList.toggle("unfolded", opens);
  });
  bindButton(app, "close-panel", () => app.store.set({ panel: null }));
  app.store.watch(["panel"], ({ panel }) => {
    const hadFocus = byId("panel").contains(document.activeElement);
    byId("panel").hidden = panel === null;
    byId("panel").scrollTop = 0;
    document.body.classList.toggle("with-panel", panel !== null);
    for (const tab of tabs) {
      const open = tab.dataset.panel === panel;
      if (hadFocus && tab.ariaExpanded === "true") tab.focus();
      tab.ariaExpanded = String(open);
      byId(`${tab.dataset.panel}-panel`).hidden = !open;
      if (open) setText("panel-title", String(tab.textContent).trim());
    }
  });
}

/** How much fits depends on the font and on what is shown, so it is measured. */
function fitTopBar() {
  const [[header], [nav]] = [all("header"), all("nav")];
  const overflows = () => {
    const first = [...nav.children].find((child) => child.clientWidth > 0) ?? nav;
    return first.getBoundingClientRect().left < nav.getBoundingClientRect().left;
  };
  function fit() {
    for (const rows of ["1", "2"]) {
      document.body.dataset.barRows = rows;
      for (let count = 0; count <= OPTIONAL_PARTS.length; count++) {
        document.body.dataset.dropped = OPTIONAL_PARTS.slice(0, count).join(" ");
        if (!overflows()) return;
      }
    }
  }
  addEventListener("resize", fit);
  new MutationObserver(fit).observe(header, {
    subtree: true,
    childList: true,
    attributeFilter: ["hidden"],
  });
  new MutationObserver(fit).observe(document.body, { attributeFilter: ["class"] });
  fit();
}

/** @param {App} app */
function bindNotice(app) {
  const { store } = app;
  let timer = 0;
  store.watch(["notice"], ({ notice }) => {
    const { text = "", action } = notice ?? {};
    const buttons = action ? [create("button", { className: "link" }, action.label)] : [];
    byId("notice").replaceChildren(text, ...buttons);
    byId("notice").hidden = !notice;
    clearTimeout(timer);
    const shownMs = action ? ACTION_NOTICE_MS : NOTICE_MS;
    if (notice) timer = setTimeout(() => store.set({ notice: null }), shownMs);
  });
  byId("notice").addEventListener("click", ({ target }) => {
    const action = store.state.notice?.action;
    store.set({ notice: null });
    if (action && target instanceof HTMLButtonElement) attempt(app, action.run);
  });
  // A finger cannot hover, so a disabled control also gives its reason when it is pressed.
  addEventListener("pointerup", ({ target }) => {
    const reason = target instanceof Element && target.closest(":disabled")?.getAttribute("title");
    if (reason) store.set({ notice: { text: reason } });
  });
}

/** @param {App} app @param {Plot} plot */
export function bindToolbar(app, plot) {
  new ResizeObserver(([{ contentRect }]) => {
    plot.coveredHeight = contentRect.height && contentRect.height + BUTTONS_MARGIN;
    plot.drawNow();
  }).observe(byId("back-buttons"));
  app.store.watch(["tool"], ({ tool }) => {
    for (const button of all("[data-tool]"))
      button.ariaPressed = String(button.dataset.tool === tool);
    setNote("tool-hint", armedTool(app)?.hint ?? "");
  });
  // A phone has no Escape key.
  byId("tool-hint").addEventListener("click", () => app.store.set({ tool: null }));
  bindPanels(app);
  bindNotice(app);
  fitTopBar();
}
