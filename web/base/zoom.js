import { clamp, overlaps, spanOf } from "./numbers.js";

/** @import { Range } from "./numbers.js" */

/** Leaves 128 bins of the server's finest FFT on screen. */
const MAX_MAGNIFICATION = 8192;

/** @param {number} spanHz @param {Range} band */
function allowedSpan(spanHz, band) {
  return clamp(spanHz, spanOf(band) / MAX_MAGNIFICATION, spanOf(band));
}

/** Slides a range into the band.
 * @param {Range} range @param {Range} band @returns {Range | null} null for the full span */
function keepInside(range, band) {
  const spanHz = allowedSpan(spanOf(range), band);
  if (spanHz >= spanOf(band) * (1 - 1e-6)) return null;
  const wantedHz = range.startHz - (spanHz - spanOf(range)) / 2;
  const startHz = clamp(wantedHz, band.startHz, band.stopHz - spanHz);
  return { startHz, stopHz: startHz + spanHz };
}

/** A zoom outside the band becomes the full span.
 * @param {Range | null} zoom @param {Range} band */
export function fitZoom(zoom, band) {
  return zoom && overlaps(zoom, band) ? keepInside(zoom, band) : null;
}

/** The zoom that puts `anchorHz` at `fraction` of the plot's width.
 * @param {number} anchorHz @param {number} fraction @param {number} spanHz @param {Range} band */
export function anchoredZoom(anchorHz, fraction, spanHz, band) {
  const allowedHz = allowedSpan(spanHz, band);
  const startHz = anchorHz - fraction * allowedHz;
  return keepInside({ startHz, stopHz: startHz + allowedHz }, band);
}
