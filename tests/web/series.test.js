import assert from "node:assert/strict";
import { test } from "node:test";
import { appendParts } from "../../web/features/measure/series.js";

test("a part that the disk has lost is an empty row of the series", () => {
  const row = (part) => ({ part, time: 100 + 10 * part, levels: Float32Array.of(-part) });
  const rows = appendParts(appendParts([], [row(1)], 10), [row(4)], 10);
  assert.deepEqual(
    rows.map(({ time, levels }) => [time, levels[0]]),
    [NaN, -1, NaN, NaN, -4].map((level, part) => [100 + 10 * part, level]),
  );
});
