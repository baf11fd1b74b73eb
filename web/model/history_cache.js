// The part of the server's history that has been fetched, as rows like the live ones.
import { overlaps } from "../base/numbers.js";
import { acquisitionFrom, sameAcquisition } from "./acquisition.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Acquisition } from "../base/spectrum.js" */
/** @import { HistoryReply } from "../protocol/history.js" */
/** @import { HistoryTuning } from "../protocol/types.js" */
/** @import { Row } from "./rows.js" */

/** A band that the receiver was on from `time`. The history also gives its end and its bin width.
 * @typedef {Range & {time: number, to?: number, binHz?: number}} Tuning */

/**
 * @typedef {object} HistoryCache
 * @property {number} from
 * @property {number} to all before this was complete when it was fetched
 * @property {number} rowS
 * @property {boolean} imported its levels are plain dB
 * @property {Row[]} rows oldest first; a noise bandwidth of 0 is not known
 * @property {Tuning[]} tunings oldest first
 */

export const MAX_HISTORY_ROWS = 1024;

/** A row with no levels is a gap, unless the receiver was tuned elsewhere.
 * @param {{mean?: HistoryReply, peak?: HistoryReply}} replies to one query, at least one of them
 * @param {HistoryTuning[]} tunings @param {{from: number, to: number}} complete @returns
 * {HistoryCache} */
export function historyCacheFrom(replies, tunings, complete) {
  const reply = /** @type {HistoryReply} */ (replies.peak ?? replies.mean);
  const { from, rowS, startHz, binHz, bins, imported } = reply;
  const range = { startHz, stopHz: startHz + bins * binHz };
  /** A retune between two replies can give them different grids.
   * @param {HistoryReply | undefined} one @param {number} row */
  const levelsOf = (one, row) =>
    one?.from === from && one.startHz === startHz && one.bins === bins && row < one.rows
      ? one.levels.subarray(row * bins, (row + 1) * bins)
      : undefined;
  /** @type {Acquisition | undefined} rows that are alike share one */
  let acquisition;
  const rows = [];
  for (let serial = 0; serial < Math.min(reply.rows, MAX_HISTORY_ROWS); serial++) {
    const time = from + serial * rowS;
    const during = tunings.filter((tuning) => tuning.from < time + rowS && tuning.to > time);
    const inBand = during.filter((tuning) => overlaps(bandOfTuning(tuning), range));
    const [here] = inBand;
    if ((here || during.length === 0) && levelsOf(reply, serial)?.every(Number.isNaN)) continue;
    const own = acquisitionFrom(reply.gains[serial]);
    if (imported && own.calibrationDb === null) own.imported = true;
    if (own.gainDb === null && inBand.some((tuning) => tuning.gain_db !== here.gain_db))
      own.mixed = true;
    if (!sameAcquisition(own, acquisition)) acquisition = own;
    const noiseBandwidthHz = here?.noise_bandwidth_hz ?? 0;
    const grid = {
      startHz,
      binHz,
      bins,
      noiseBandwidthHz,
      acquisition,
      merge: /** @type {const} */ ("mean"),
    };
    const [mean, peak] = [levelsOf(replies.mean, serial), levelsOf(replies.peak, serial)];
    rows.push({
      serial,
      time,
      durationS: rowS,
      afterLoss: false,
      elsewhere: !here && during.length > 0,
      data: { ...grid, mean, peak },
    });
  }
  const bands = tunings.map((tuning) => ({
    time: tuning.from,
    to: tuning.to,
    binHz: tuning.bin_hz,
    ...bandOfTuning(tuning),
  }));
  return { ...complete, rowS, imported, rows, tunings: bands };
}

/** Like a live band, it begins at the centre of its first bin.
 * @param {HistoryTuning} tuning @returns {Range} */
export function bandOfTuning({ start_hz: startHz, stop_hz: stopHz, bin_hz: binHz }) {
  return { startHz: startHz + binHz / 2, stopHz: stopHz + binHz / 2 };
}

/** Equal, within a tolerance for the edges of the outer bins.
 * @param {Range} one @param {Range} other */
export function sameBand(one, other) {
  const apartHz = Math.abs(one.startHz - other.startHz) + Math.abs(one.stopHz - other.stopHz);
  return apartHz < (one.stopHz - one.startHz) / 1000;
}
