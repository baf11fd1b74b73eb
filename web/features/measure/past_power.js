// Band power and peaks of a paused or past trace, which the server's `measure` cannot give.
import { toDecibels, toPower } from "../../base/numbers.js";
import { binsWithin, extentOf, frequencyOf } from "../../base/spectrum.js";
import { carrierAt, windowOf } from "./carrier.js";
import { fetchHistory, timesOf } from "./detail.js";
import { findPeaks } from "./peaks.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Spectrum } from "../../base/spectrum.js" */
/** @import { App } from "../../model/app.js" */
/** @import { Measurement } from "../../protocol/types.js" */

const EXCURSION_DB = 6;
/** Of the power, on each side of the occupied bandwidth. */
const OUTSIDE_SHARE = 0.005;

/** As the server measures. The bins must be unmerged, or merged by their mean.
 * @param {Spectrum} spectrum @param {Range} range @param {number} peaks how many at most
 * @returns {Measurement | null} */
export function measureSpectrum(spectrum, range, peaks) {
  const { binHz, levels, acquisition } = spectrum;
  const { first, end } = binsWithin(spectrum, range.startHz, range.stopHz);
  const within = [...levels.subarray(first, Math.max(first, end))];
  const measured = within.filter(Number.isFinite).sort((a, b) => a - b);
  if (measured.length === 0) return null;
  const powers = within.map((level) => toPower(level) || 0);
  const sum = powers.reduce((total, power) => total + power);
  /** @param {number} share */
  function frequencyAt(share) {
    let [bin, left] = [0, share * sum];
    while (bin + 1 < powers.length && powers[bin] < left) left -= powers[bin++];
    return frequencyOf(spectrum, first + bin - 0.5 + left / powers[bin]);
  }
  const rbwHz = spectrum.noiseBandwidthHz || binHz;
  const [power, floor] = [(sum * binHz) / rbwHz, measured[measured.length >> 1]];
  const [lowHz, highHz] = [frequencyAt(OUTSIDE_SHARE), frequencyAt(1 - OUTSIDE_SHARE)];
  const extent = extentOf(spectrum);
  const outsideHz = Math.max(extent.startHz - range.startHz, range.stopHz - extent.stopHz);
  return {
    bin_hz: binHz,
    noise_bandwidth_hz: rbwHz,
    gain_db: acquisition?.gainDb ?? null,
    calibration_db: acquisition?.calibrationDb ?? null,
    bandwidth_hz: measured.length * binHz,
    partial: outsideHz > binHz || measured.length < within.length,
    channel_power_dbfs: toDecibels(power),
    density_dbfs_hz: toDecibels(power / (measured.length * binHz)),
    occupied_bandwidth_hz: highHz - lowHz,
    occupied_start_hz: lowHz,
    occupied_stop_hz: highHz,
    floor_dbfs: floor,
    peaks: findPeaks(spectrum, range, EXCURSION_DB)
      .slice(0, peaks)
      .map((hz) => Math.round((hz - spectrum.startHz) / binHz))
      .filter((bin) => levels[bin] > floor + EXCURSION_DB)
      .map((bin) => {
        const carrier = carrierAt(spectrum, bin);
        return {
          frequency_hz: carrier?.hz ?? frequencyOf(spectrum, bin),
          level_dbfs: carrier?.level ?? levels[bin],
          carrier: carrier !== null,
        };
      }),
  };
}

/** Measures the Average trace if that is on, else the Mean. Where the screen's bins are merged or
 * do not reach, the history's are used.
 * @param {App} app @param {Range} range @param {number} peaks
 * @returns {Promise<Measurement | null>} */
export async function measurePast(app, range, peaks) {
  const { signal } = app;
  const { state } = app.store;
  const name = state.traces.includes("average") ? "average" : "live";
  const shown = signal.trace(name, state);
  if (!shown) return null;
  const own = measureSpectrum(shown, range, peaks);
  if (own && !own.partial && windowOf(shown)) return own;
  const query = { ...timesOf(signal, state, name), trace: "mean" };
  const stored = await fetchHistory(app, shown, range, query).catch(() => null);
  const isBound = !windowOf(shown) && shown.merge !== "mean";
  return (stored && measureSpectrum(stored, range, peaks)) ?? (own && { ...own, isBound });
}
