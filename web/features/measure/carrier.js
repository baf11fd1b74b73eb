// A carrier's own level and frequency, from the bins around it, as daemon/dsp/carrier.c finds them.
import { toDecibels, toPower } from "../../base/numbers.js";
import { frequencyOf } from "../../base/spectrum.js";

/** @import { Grid, Spectrum } from "../../base/spectrum.js" */

/** The cosine terms of each window: rect, Hann, Hamming, Blackman-Harris and flat top. */
const WINDOWS = [
  [1],
  [0.5, 0.5],
  [0.54, 0.46],
  [0.35875, 0.48829, 0.14128, 0.01168],
  [0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368],
].map(([first, ...rest]) => {
  const shares = rest.map((term) => term / (2 * first));
  return { shares, noiseBins: shares.reduce((sum, share) => sum + 2 * share ** 2, 1) };
});

/** The noise is the median of the bins at these distances. */
const [NOISE_FROM, NOISE_TO] = [6, 24];
export const CARRIER_REACH_BINS = NOISE_TO + 2;
/** Of the amplitude. It leaves room for levels in steps of half a decibel. */
const SHAPE_TOLERANCE = 0.03;

/** Merged bins match no window. @param {Grid} grid */
export function windowOf({ noiseBandwidthHz, binHz }) {
  return WINDOWS.find(({ noiseBins }) => Math.abs(noiseBandwidthHz / binHz / noiseBins - 1) < 1e-4);
}

/** @param {number[]} shares @param {number} distance in bins */
function response(shares, distance) {
  const sinc = (/** @type {number} */ x) => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));
  const pairs = shares.map((share, k) => share * (sinc(distance - k - 1) + sinc(distance + k + 1)));
  return Math.abs(pairs.reduce((sum, pair) => sum + pair, sinc(distance)));
}

/** @param {number} from @param {number} to both included */
const steps = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

/** Least squares in amplitude.
 * @param {number[]} shares @param {number[][]} points each a distance and an amplitude
 * @param {number[]} offsets to try */
function bestFit(shares, points, offsets) {
  const fits = offsets.map((offset) => {
    let [cross, model, data] = [0, 0, 0];
    for (const [distance, amplitude] of points) {
      const expected = response(shares, distance - offset);
      cross += amplitude * expected;
      model += expected ** 2;
      data += amplitude ** 2;
    }
    return { offset, amplitude: cross / model, error: (data - cross ** 2 / model) / points.length };
  });
  return fits.reduce((best, fit) => (fit.error < best.error || isNaN(best.error) ? fit : best));
}

/** @param {Spectrum} spectrum @param {number} bin @param {number} [ffts] in each level
 * @returns {{hz: number, level: number} | null} null for noise, a wide signal or merged bins */
export function carrierAt(spectrum, bin, ffts = 1) {
  const window = windowOf(spectrum);
  const power = (/** @type {number} */ distance) => toPower(spectrum.levels[bin + distance]);
  if (!window || !(power(0) > 0)) return null;
  const reach = Math.ceil(0.6 * window.noiseBins);
  const beside = steps(NOISE_FROM, NOISE_TO)
    .flatMap((distance) => [power(-distance), power(distance)])
    .filter(Number.isFinite)
    .sort((a, b) => a - b);
  const noise = beside[beside.length >> 1] ?? 0;
  const skirts = [power(-reach - 2), power(reach + 2)];
  if (power(0) < noise * Math.max(4, 1 + 6 / Math.sqrt(ffts) + 20 / ffts)) return null;
  if (!skirts.some((skirt) => skirt - noise <= (power(0) - noise) / 4)) return null;

  const points = steps(-reach, reach)
    .map((distance) => [distance, Math.sqrt(Math.max(power(distance) - noise, 0))])
    .filter(([, amplitude]) => Number.isFinite(amplitude));
  const around = (/** @type {number} */ middle, /** @type {number} */ step) =>
    steps(-20, 20).map((index) => middle + index * step);
  const coarse = bestFit(window.shares, points, around(0, 0.05));
  const { offset, amplitude, error } = bestFit(window.shares, points, around(coarse.offset, 0.005));
  const tolerance = SHAPE_TOLERANCE * amplitude + Math.sqrt(noise / Math.sqrt(ffts));
  if (points.length < 3 || !(error <= tolerance ** 2)) return null;
  return { hz: frequencyOf(spectrum, bin + offset), level: toDecibels(amplitude ** 2) };
}
