import { markStrongestPeak } from "../features/measure/markers.js";
import { togglePause } from "../model/time_navigation.js";
import { zoomBy } from "../model/view.js";
import { all, byId, setNote, setText } from "./dom.js";
import { bindButton } from "./fields.js";

/** @import { App } from "../model/app.js" */
/** @import { Tool } from "../model/state.js" */

const OPTIONAL_PARTS = [
  "tool-names",
  "title",
  "tab-icons",
  "tab-names",
  "extras",
  "steps",
  "rare-tools",
];

/** @type {Record<Tool, string>} */
const HINTS = {
  pan: "",
  channel: "Drag across the band to measure.",
  iq: "Drag a box on the waterfall to save its samples.",
  rule: "Drag across the band, at the level that a burst must reach.",
  mask: "Draw a line over the trace. A burst must rise above it.",
};

/** Arms a tool for one drag. @param {App} app @param {Tool} tool */
export function toggleTool({ store }, tool) {
  store.set({ tool: store.state.tool === tool ? "pan" : tool });
}

/** Arms the dragging of a channel; with one on screen, removes it. @param {App} app */
export function toggleChannel({ store }) {
  const { tool, channel } = store.state;
  store.set({ tool: tool !== "channel" && !channel ? "channel" : "pan", channel: null });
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
  bindButton(app, "close-panel", () => app.store.set({ panel: null }));
  app.store.watch(["panel"], ({ panel }) => {
    const hadFocus = byId("panel").contains(document.activeElement);
    byId("panel").hidden = panel === null;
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

/** How much fits depends on the typeface and on what is shown, so it is tried and not guessed. */
function fitTopBar() {
  const [[header], [nav]] = [all("header"), all("nav")];
  const overflows = () => {
    const first = [...nav.children].find((child) => child.clientWidth > 0) ?? nav;
    return first.getBoundingClientRect().left < nav.getBoundingClientRect().left;
  };
  function fit() {
    for (let count = 0; count <= OPTIONAL_PARTS.length; count++) {
      document.body.dataset.dropped = OPTIONAL_PARTS.slice(0, count).join(" ");
      if (!overflows()) return;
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
export function bindToolbar(app) {
  const { store } = app;
  bindButton(app, "pause", () => togglePause(app));
  bindButton(app, "zoom-in", () => zoomBy(app, 0.5));
  bindButton(app, "zoom-out", () => zoomBy(app, 2));
  bindButton(app, "full-span", () => store.set({ zoom: null }));
  bindButton(app, "find-peak", () => markStrongestPeak(app));
  bindButton(app, "channel-tool", () => toggleChannel(app));
  store.watch(["until", "tool", "channel"], ({ until, tool, channel }) => {
    byId("pause").ariaPressed = String(until !== null);
    byId("channel-tool").ariaPressed = String(tool === "channel" || channel !== null);
    for (const button of all("[data-tool]"))
      button.ariaPressed = String(button.dataset.tool === tool);
    setNote("tool-hint", HINTS[tool]);
  });
  bindPanels(app);
  fitTopBar();
}
