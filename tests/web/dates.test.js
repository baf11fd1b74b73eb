import assert from "node:assert/strict";
import { test } from "node:test";
import { parseMoment } from "../../web/base/dates.js";
import { formatDateTime } from "../../web/base/format.js";

process.env.TZ = "Europe/Berlin";

/** A Wednesday. */
const NOW = Date.parse("2026-07-15T10:00:00Z") / 1000;
const read = (text, clock = "utc") =>
  new Date(parseMoment(text, NOW, clock).time * 1000).toISOString().replace(":00.000Z", "");

test("a date and time is read as people type it", () => {
  const ways = [
    "2026-03-21 14:05",
    "2026-03-21T14:05:00Z",
    "2026-03-21T15:05:00+01:00",
    "2026-03-21 09:05 -0500",
    "2026-03-21 19:35:00 UTC+05:30",
    "2026-03-21, 14:05:00",
    "2026/3/21 14:05 utc",
    "20260321T140500Z",
    "20260321 1405",
    "21.3.2026 14:05",
    "21. 3. 26 14h05",
    "21.3. 14:05",
    "21/03/2026 14:05",
    "3/21/26 2:05 PM",
    "21-Mar-26 14:05",
    "21 March 2026 at 14:05",
    "March 21st, 2026, 2:05 p.m.",
    "Sat, 21 Mar 2026 14:05:00 GMT",
    "Sat Mar 21 14:05:00 2026",
    " 14:05 on the 21st of march ",
    "1774101900",
  ];
  for (const text of ways) assert.equal(read(text), "2026-03-21T14:05", text);
});

test("what is left out means the latest that has begun", () => {
  const expected = {
    "9:30": "2026-07-15T09:30",
    "11pm": "2026-07-14T23:00",
    "12 am": "2026-07-15T00:00",
    "yesterday noon": "2026-07-14T12:00",
    "last Friday 22:00": "2026-07-10T22:00",
    "24 Dec": "2025-12-24T00:00",
    "Feb 2024": "2024-02-01T00:00",
    "2026-03-01": "2026-03-01T00:00",
    "3 h ago": "2026-07-15T07:00",
    "a week ago": "2026-07-08T10:00",
    "-1d 30min": "2026-07-14T09:30",
  };
  for (const [text, time] of Object.entries(expected)) assert.equal(read(text), time, text);
  assert.equal(parseMoment("yesterday", NOW, "utc").wholeDay, true);
});

test("local time follows the summer time of the date, and the page reads its own dates", () => {
  assert.equal(read("1 Feb 12:00", "local"), "2026-02-01T11:00");
  assert.equal(read("1 Jul 12:00", "local"), "2026-07-01T10:00");
  assert.equal(read("1 Jul 12:00 UTC", "local"), "2026-07-01T12:00");
  assert.equal(parseMoment(formatDateTime(NOW, "local"), NOW, "utc").time, NOW);
});

test("a date that could be two, or is none, is refused with the cause", () => {
  assert.throws(() => read("01/02/2026"), /could be 1 February or 2 January/);
  for (const text of ["", "soon", "30 Feb 2026", "2026-13-01", "25:00", "13pm", "5", "1 2 3 may"]) {
    assert.throws(() => read(text), /is not a date or a time/, text);
  }
});
