// What the features have in common: their list, their state and their shortcuts.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { keepState, switchReceiver } from "../../web/model/app.js";
import { offerUndo, undo } from "../../web/model/undo.js";
import { ApiError } from "../../web/protocol/api.js";
import { FEATURE_NAMES, camelCase, fakeStorage, newApp } from "./support/features.js";

const { link } = newApp();

test("every feature's folder is in the list, where ESLint checks its imports", () => {
  const main = fs.readFileSync(new URL("../../web/main.js", import.meta.url), "utf8");
  const listed = [...main.matchAll(/^ +(\w+)Feature,$/gm)].map(([, name]) => name);
  assert.deepEqual(listed.sort(), FEATURE_NAMES.map(camelCase));
});

test("every key of 0.1.0 is bound, and none twice", () => {
  const app = newApp();
  const keys = app.features
    .flatMap((feature) => Object.values(feature.shortcuts?.(app) ?? {}).flat())
    .flatMap(([bound]) => bound);
  const named = "ArrowLeft ArrowRight ArrowUp ArrowDown PageUp PageDown Home Delete".split(" ");
  const missing = [..."+-0[],. abcdefghijklmnopqrstuvwxy", ...named].filter(
    (key) => !keys.includes(key),
  );
  assert.deepEqual(missing, []);
  assert.equal(new Set(keys).size, keys.length);
});

test("another receiver keeps the display's settings, and nothing of the last one", () => {
  const app = newApp();
  const kept = { colourMap: "grey", trend: false, iqFormat: "raw", panel: "events" };
  const zoom = { startHz: 1, stopHz: 2 };
  app.store.set({ ...kept, zoom, markers: [1], activeMarker: 1, listening: true, tool: "iq" });
  app.store.state.eventLog.add([{ id: 1 }]);
  switchReceiver(app, "roof");
  const { openedAt, eventLog } = app.store.state;
  assert.deepEqual(eventLog.list, []);
  assert.deepEqual(app.store.state, {
    ...newApp().store.state,
    ...kept,
    receiverId: "roof",
    openedAt,
    eventLog,
  });
});

test("each receiver gets its view and unfinished work back, and a reload keeps that work", () => {
  fakeStorage();
  const open = () => {
    const app = newApp();
    keepState(app);
    switchReceiver(app, "attic", {});
    return app;
  };
  const app = open();
  const view = { zoom: { startHz: 1, stopHz: 3 }, channel: { startHz: 2, stopHz: 3 }, until: 17e8 };
  const work = { draft: { rule: { name: "Gate" }, original: null }, leftSweep: true };
  const holds = ({ store }, fields) =>
    Object.entries(fields).forEach(([key, value]) => assert.deepEqual(store.state[key], value));
  app.store.set({ ...view, ...work, notice: { text: "An error of the attic." } });
  switchReceiver(app, "roof");
  holds(app, { zoom: null, until: null, draft: null, leftSweep: false, notice: null });
  app.store.set({ colourMap: "grey" });
  switchReceiver(app, "attic");
  holds(app, { ...view, ...work, colourMap: "grey" });
  holds(open(), work);
});

test("undo takes back this receiver's acts, latest first, and keeps one that fails", async () => {
  const [app, undone] = [newApp(), []];
  let online = false;
  for (const [receiverId, name] of ["a1", "a2", "b3"]) {
    app.store.set({ receiverId });
    offerUndo(app, `Deleted ${name}.`, () => (online ? undone.push(name) : assert.fail("offline")));
  }
  app.store.set({ receiverId: "a" });
  await assert.rejects(undo(app), /offline/);
  online = true;
  await undo(app);
  await undo(app);
  await assert.rejects(undo(app), /nothing to undo/);
  assert.deepEqual(undone, ["2", "1"]);
});

test("an error of the API is split into its key and its reason", () => {
  for (const [message, field, key, reason] of [
    ["rules[2].min_duration_s: 20 is too long", undefined, "min_duration_s", "20 is too long"],
    ["receivers.roof-2: ppm: 9000 is too far", undefined, "ppm", "9000 is too far"],
    ["rules[0].mask[3]: must be an object", "/rules/0/mask/3", "mask", "must be an object"],
    ["there is no time like 25:00", undefined, "", "there is no time like 25:00"],
  ]) {
    const error = new ApiError(400, message, { field });
    assert.deepEqual([error.key, error.reason], [key, reason]);
  }
});

test("a link holds the whole view, and nothing for the default one", () => {
  const view = {
    receiverId: "roof-2",
    zoom: { startHz: 10489549001, stopHz: 10489551001 },
    traces: ["max", "min"],
    averageS: 60,
    persistence: true,
    waterfall: "mean",
    lineS: 10,
    colourMap: "grey",
    manualLevels: { bottom: -60.05, top: -60, colourMin: -70, colourMax: -10 },
    unit: "density",
    clock: "local",
    traceShare: 0.55,
    labels: false,
    markers: [-500.25, 10489550001],
    channel: { startHz: -100, stopHz: 50 },
    integrationKey: "0123456789abcdef".repeat(2),
    integrationPart: 0,
    showSeries: false,
    referenceKey: "f".repeat(32),
    subtract: true,
    shiftReference: true,
    until: 1774101900.125,
    moment: 1774101890,
    trend: false,
    overview: true,
    showEvents: false,
    vfo: { frequencyHz: 7074000, mode: "usb", lowHz: 200, highHz: 2400 },
  };
  assert.deepEqual(link.read(`#${link.write(view)}`), { view, token: null });
  assert.equal(link.write(link.initial()), "");
});

test("a mistyped field of a link keeps its default", () => {
  const { view, token } = link.read(
    "#view=1,0&levels=5,5&line=-1&colours=x&markers=a&token=a+b&clock=Local",
  );
  assert.deepEqual(view, { ...link.initial(), clock: "local" });
  assert.equal(token, "a+b");
  assert.deepEqual(link.read("#view=100M,200k").view.zoom, { startHz: 99.9e6, stopHz: 100.1e6 });
});
