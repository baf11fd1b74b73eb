// A rule is edited as a draft, which is drawn on the trace, and then saved in the server's list.
import {
  clamp,
  multiples,
  overlaps,
  rangeAround,
  rangeBetween,
  roundStep,
  spanOf,
} from "../../base/numbers.js";
import { levelAt } from "../../base/spectrum.js";
import { activeReference } from "../../model/reference.js";
import { visibleRange } from "../../model/state.js";
import { offerUndo } from "../../model/undo.js";
import { hzAt } from "../../ui/drags.js";
import { FieldError } from "../../ui/field_errors.js";
import { changeList, removeFromList } from "../access/config.js";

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
    capture: "channel",
    announce: true,
    ...band,
  };
  store.set({ draft: { rule, original: null }, tool: "rule", panel: "events" });
}

/** @param {App} app @param {Rule} rule */
export function editRule({ store }, rule) {
  store.set({ draft: { rule, original: rule } });
}

/** @param {App} app @param {Partial<Rule>} changes undefined removes a field */
export function changeDraft({ store }, changes) {
  const { draft } = store.state;
  if (draft) store.set({ draft: { ...draft, rule: { ...draft.rule, ...changes } } });
}

/** @param {unknown} one @param {unknown} other */
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** @param {App} app @param {string} text says what is about to happen to the draft */
function offerDraftBack(app, text) {
  const { draft } = app.store.state;
  offerUndo(app, text, () => app.store.set({ draft, panel: "events" }));
}

/** @param {App} app */
export function cancelDraft(app) {
  const { draft } = app.store.state;
  if (draft && !same(draft.rule, draft.original))
    offerDraftBack(app, "Changes to the rule discarded.");
  app.store.set({ draft: null, tool: null });
}

/** Called before a mask is overwritten. @param {App} app */
function offerMaskBack(app) {
  if (app.store.state.draft?.rule.mask) offerDraftBack(app, "Mask replaced.");
}

/** @param {App} app @param {Range} band
 * @param {number | undefined} dbfs undefined keeps the level or the mask */
function setThreshold(app, { startHz, stopHz }, dbfs) {
  const stepHz = roundStep((stopHz - startHz) / 500 || 1);
  const [start, stop] = [Math.floor(startHz / stepHz), Math.ceil(stopHz / stepHz)];
  changeDraft(app, {
    start_hz: start * stepHz,
    stop_hz: stop * stepHz,
    ...(dbfs !== undefined && { min_peak_dbfs: tenths(dbfs), mask: undefined }),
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
  if (!trace || !band) throw new Error("There is no spectrum to learn from yet.");
  const stepHz = Math.ceil(spanOf(band) / MASK_POINTS);
  const points = multiples(band.startHz, band.stopHz, stepHz)
    .map((hz) => ({ hz, dbfs: levelAt(trace, hz, 2 * stepHz) + MASK_MARGIN_DB }))
    .filter(({ dbfs }) => Number.isFinite(dbfs));
  if (points.length < 2) throw new Error("The rule’s band is not on screen.");
  offerMaskBack(app);
  setMask(app, points);
  // The next drag pans, and leaves the mask alone.
  app.store.set({ tool: null });
}

/** The draft's changes on top of those that someone else has made since it was opened.
 * @param {Rule} original @param {Rule} ours @param {Rule} theirs
 * @returns {{rule: Rule, clashes: string[]}} ours wins where both changed a key */
export function mergeRule(original, ours, theirs) {
  const keys = /** @type {(keyof Rule)[]} */ (Object.keys({ ...original, ...ours }));
  const changed = keys.filter((key) => !same(ours[key], original[key]));
  return {
    rule: { ...theirs, ...Object.fromEntries(changed.map((key) => [key, ours[key]])) },
    clashes: changed.filter(
      (key) => !same(theirs[key], original[key]) && !same(theirs[key], ours[key]),
    ),
  };
}

/** The draft as it can be saved in a list. After a clash it throws, and takes the other's version
 * as its original, so that a second try goes through. @param {App} app @param {Rule[]} rules */
function reconcile({ store }, rules) {
  const { rule, original } = /** @type {NonNullable<State["draft"]>} */ (store.state.draft);
  if (rule.name !== original?.name && rules.some(({ name }) => name === rule.name))
    throw new FieldError("rule-name", "Another rule has this name.");
  if (!original) return rule;
  const theirs = rules.find(({ name }) => name === original.name) ?? null;
  const merged = theirs ? mergeRule(original, rule, theirs) : { rule, clashes: ["name"] };
  if (merged.clashes.length === 0) return merged.rule;
  store.set({ draft: { rule: merged.rule, original: theirs } });
  const advice = theirs
    ? "changed this meanwhile. Save again to overwrite that"
    : "deleted or renamed this rule meanwhile. Save again to add it anew";
  throw new FieldError(`rule-${merged.clashes[0]}`, `Someone else has ${advice}.`);
}

/** @param {Rule} rule */
function checkRule({ name, start_hz: startHz, stop_hz: stopHz, mask }) {
  if (!name) throw new FieldError("rule-name", "A rule needs a name.");
  if ((startHz === undefined) !== (stopHz === undefined))
    throw new FieldError(
      `rule-${startHz === undefined ? "start" : "stop"}_hz`,
      "Give both ends of the band, or neither.",
    );
  const masked = mask && bandOfRule({ name, mask });
  if (
    masked &&
    startHz !== undefined &&
    stopHz &&
    stopHz > startHz &&
    !overlaps(masked, { startHz, stopHz })
  )
    throw new FieldError(
      "rule-start_hz",
      "The mask lies outside this band, so nothing could match.",
    );
}

/** @param {App} app */
export async function saveDraft(app) {
  const { draft } = app.store.state;
  if (!draft) return;
  checkRule(draft.rule);
  await changeList(app, "rules", (rules) => {
    const index = rules.findIndex(({ name }) => name === draft.original?.name);
    const rule = reconcile(app, rules);
    return index < 0 ? [...rules, rule] : rules.map((old, at) => (at === index ? rule : old));
  });
  app.store.set({ draft: null, tool: null });
}

/** Deletes the rule that the draft was opened from. @param {App} app */
export async function deleteRule(app) {
  const name = app.store.state.draft?.original?.name;
  await removeFromList(app, "rules", (rule) => rule.name === name, `Rule “${name}” deleted.`);
  app.store.set({ draft: null, tool: null });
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

/** Where it watches: its channels, its band, or where its emitter sends.
 * @param {Rule} rule @param {State} state @returns {Range[] | null} null for any frequency */
export function placesOfRule(rule, { emitters }) {
  const band = bandOfRule(rule);
  if (band) return [band];
  const emitter = emitters?.find(({ id }) => id === rule.emitter);
  const places = rule.channels ?? (emitter && [emitter]);
  if (!places) return rule.emitter ? [] : null;
  return places.map((place) => rangeAround(place.frequency_hz, place.bandwidth_hz));
}

/** @param {App} app @param {Drawing} drawing @param {Point} from @returns {Drag} */
export function ruleDrag(app, drawing, from) {
  const { scales, scene, layout } = drawing;
  const offsetDb = scene.unit.offsetDb(scene.signal.frame?.noiseBandwidthHz ?? 0);
  const dbfsAt = (/** @type {Point} */ { y }) =>
    scales.level(clamp(y, layout.trace.y, layout.axis.y)) - offsetDb;
  const hasLevel = from.y < layout.axis.y && !activeReference(scene.state);
  let begun = false;
  function begin() {
    if (begun) return false;
    if (hasLevel) offerMaskBack(app);
    return (begun = true);
  }
  if (app.store.state.tool === "mask" && hasLevel) {
    const addPoint = maskDrawer(app, scene.range);
    const pass = (/** @type {Point} */ point) =>
      addPoint({ hz: hzAt(drawing, point), dbfs: dbfsAt(point) });
    return {
      cursor: "cell",
      move([to]) {
        if (begin()) pass(from);
        pass(to);
      },
    };
  }
  return {
    cursor: "cell",
    move([to]) {
      begin();
      const band = rangeBetween(hzAt(drawing, from), hzAt(drawing, to));
      if (spanOf(band) > 0) setThreshold(app, band, hasLevel ? dbfsAt(to) : undefined);
    },
  };
}
