// A rule is edited as a draft, which is drawn on the trace, and then saved in the server's list.
import { clamp, multiples, rangeBetween, roundStep, spanOf } from "../../base/numbers.js";
import { levelAt } from "../../base/spectrum.js";
import { activeReference } from "../../model/reference.js";
import { visibleRange } from "../../model/state.js";
import { hzAt } from "../../ui/drags.js";
import { patchConfig } from "../access/config.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Point } from "../../plot/layout.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { Rule } from "../../protocol/types.js" */
/** @import { Drag } from "../../ui/drags.js" */

/** @typedef {{hz: number, dbfs: number}} MaskPoint */

const MASK_POINTS = 100;
const MASK_MARGIN_DB = 6;

const tenths = (/** @type {number} */ db) => Math.round(db * 10) / 10;

/** @param {App} app */
export function startRule({ store }) {
  const { config, receiverId, channel } = store.state;
  const names = new Set(config?.rules?.map((rule) => rule.name));
  let number = 1;
  while (names.has(`Rule ${number}`)) number++;
  const band = channel && {
    start_hz: Math.round(channel.startHz),
    stop_hz: Math.round(channel.stopHz),
  };
  /** @type {Rule} */
  const rule = {
    name: `Rule ${number}`,
    receiver: String(receiverId),
    capture: "sigmf",
    announce: true,
    ...band,
  };
  store.set({ draft: { rule, replaces: null }, tool: "rule", panel: "events" });
}

/** @param {App} app @param {Rule} rule */
export function editRule({ store }, rule) {
  store.set({ draft: { rule, replaces: rule.name } });
}

/** @param {App} app @param {Partial<Rule>} changes undefined removes a field */
export function changeDraft({ store }, changes) {
  const { draft } = store.state;
  if (draft) store.set({ draft: { ...draft, rule: { ...draft.rule, ...changes } } });
}

/** @param {App} app */
export function closeDraft({ store }) {
  store.set({ draft: null, tool: null });
}

/** @param {App} app @param {Range} band @param {number | undefined} dbfs */
function setThreshold(app, { startHz, stopHz }, dbfs) {
  const stepHz = roundStep((stopHz - startHz) / 500 || 1);
  const [start, stop] = [Math.floor(startHz / stepHz), Math.ceil(stopHz / stepHz)];
  const level = dbfs === undefined ? undefined : tenths(dbfs);
  changeDraft(app, {
    start_hz: start * stepHz,
    stop_hz: stop * stepHz,
    min_peak_dbfs: level,
    mask: undefined,
  });
}

/** @param {App} app @param {MaskPoint[]} points ascending */
function setMask(app, points) {
  if (points.length < 2) return;
  const mask = points.map(({ hz, dbfs }) => ({ frequency_hz: hz, level_dbfs: tenths(dbfs) }));
  changeDraft(app, { mask, start_hz: undefined, stop_hz: undefined, min_peak_dbfs: undefined });
}

/** Gives a function that draws a mask through each point. Going back over a part redraws it.
 * @param {App} app @param {Range} range on screen */
function maskDrawer(app, range) {
  const stepHz = Math.ceil(roundStep(spanOf(range) / 200));
  /** @type {MaskPoint[]} */
  let points = [];
  let lastHz = NaN;
  return (/** @type {MaskPoint} */ point) => {
    const hz = Math.round(clamp(point.hz, range.startHz, range.stopHz) / stepHz) * stepHz;
    const passed = (/** @type {MaskPoint} */ old) =>
      old.hz === hz || (old.hz - hz) * (old.hz - lastHz) < 0;
    points = [...points.filter((old) => !passed(old)), { ...point, hz }].sort(
      (a, b) => a.hz - b.hz,
    );
    lastHz = hz;
    setMask(app, points);
  };
}

/** Sets the mask just above the max hold. @param {App} app */
export function learnMask(app) {
  const { state } = app.store;
  const trace = app.signal.trace("max", state);
  const band = (state.draft && bandOfRule(state.draft.rule)) ?? visibleRange(state);
  if (!trace || !band) return;
  const stepHz = Math.ceil(spanOf(band) / MASK_POINTS);
  const points = multiples(band.startHz, band.stopHz, stepHz)
    .map((hz) => ({ hz, dbfs: levelAt(trace, hz, 2 * stepHz) + MASK_MARGIN_DB }))
    .filter(({ dbfs }) => Number.isFinite(dbfs));
  setMask(app, points);
}

/** The list is read afresh, since it is replaced whole and someone else may have changed it.
 * @param {App} app @param {boolean} keep false deletes the rule */
export async function finishDraft(app, keep) {
  const { draft } = app.store.state;
  if (!draft) return;
  /** @type {Rule[]} */
  const rules = (await app.api.request("GET", "config")).rules;
  const index = rules.findIndex(({ name }) => name === draft.replaces);
  rules.splice(index < 0 ? rules.length : index, 1, ...(keep ? [draft.rule] : []));
  await patchConfig(app, { rules });
  closeDraft(app);
}

/** The rules that apply to the receiver on screen. @param {State} state */
export function rulesOf({ config, receiverId }) {
  return (config?.rules ?? []).filter(({ receiver }) => !receiver || receiver === receiverId);
}

/** @param {Rule} rule @returns {Range | null} null for any frequency */
export function bandOfRule({ start_hz: startHz, stop_hz: stopHz, mask }) {
  if (startHz !== undefined && stopHz !== undefined) return { startHz, stopHz };
  return mask ? rangeBetween(mask[0].frequency_hz, mask[mask.length - 1].frequency_hz) : null;
}

/** @param {App} app @param {Drawing} drawing @param {Point} from @returns {Drag} */
export function ruleDrag(app, drawing, from) {
  const { scales, scene, layout } = drawing;
  const offsetDb = scene.unit.offsetDb(scene.signal.frame?.noiseBandwidthHz ?? 0);
  const dbfsAt = (/** @type {Point} */ { y }) =>
    scales.level(clamp(y, layout.trace.y, layout.axis.y)) - offsetDb;
  const hasLevel = from.y < layout.axis.y && !activeReference(scene.state);
  if (app.store.state.tool === "mask" && hasLevel) {
    const addPoint = maskDrawer(app, scene.range);
    const pass = (/** @type {Point} */ point) =>
      addPoint({ hz: hzAt(drawing, point), dbfs: dbfsAt(point) });
    const waiting = [from];
    return { cursor: "cell", move: ([to]) => [...waiting.splice(0), to].forEach(pass) };
  }
  return {
    cursor: "cell",
    move([to]) {
      const band = rangeBetween(hzAt(drawing, from), hzAt(drawing, to));
      if (spanOf(band) > 0) setThreshold(app, band, hasLevel ? dbfsAt(to) : undefined);
    },
  };
}
