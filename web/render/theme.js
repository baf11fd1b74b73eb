// The plot's colours and type. style/base.css has the same ground and ink.

export const THEME = {
  ground: "#090c11",
  plot: "#06080c",
  backing: "rgb(6 8 12 / 78%)",
  grid: "#151b24",
  rule: "#2b3544",
  ink: "#dce3ec",
  faint: "#8d9aab",
  marker: "#ffd166",
  idleMarker: "#c2a35a",
  channel: "#7fb2ff",
  channelFill: "rgb(127 178 255 / 10%)",
  bookmark: "#b9a7f5",
  allocations: ["#16263a", "#1c2140"],
  warning: "#ffb454",
  liveFill: "rgb(88 214 232 / 9%)",
  /** @type {Record<import("../state/state.js").TraceName, string>} */
  traces: {
    live: "#62d9ea",
    peak: "#41597d",
    average: "#f2f5f9",
    max: "#ff8f6b",
    min: "#9d8cff",
    integration: "#9be564",
  },
  typeface: 'Inter, system-ui, "Segoe UI", Roboto, sans-serif',
};
