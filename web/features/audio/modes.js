import { clamp } from "../../base/numbers.js";

/** @typedef {"am" | "nfm" | "wfm" | "usb" | "lsb" | "cw"} ModeName */

/**
 * @typedef {object} Mode
 * @property {string} label
 * @property {number} lowHz the default passband, from the tuned frequency
 * @property {number} highHz
 * @property {number} maxOffsetHz how far out an edge may be
 * @property {number} stepHz for keys, and for rounding a click
 */

/** @type {Record<ModeName, Mode>} */
export const MODES = {
  am: { label: "AM", lowHz: -5000, highHz: 5000, maxOffsetHz: 20000, stepHz: 1000 },
  nfm: { label: "NFM", lowHz: -8250, highHz: 8250, maxOffsetHz: 20000, stepHz: 1250 },
  wfm: { label: "WFM", lowHz: -100000, highHz: 100000, maxOffsetHz: 125000, stepHz: 50000 },
  usb: { label: "USB", lowHz: 300, highHz: 3000, maxOffsetHz: 20000, stepHz: 100 },
  lsb: { label: "LSB", lowHz: -3000, highHz: -300, maxOffsetHz: 20000, stepHz: 100 },
  cw: { label: "CW", lowHz: -250, highHz: 250, maxOffsetHz: 20000, stepHz: 10 },
};

export const NARROWEST_HZ = 50;

/** The nearest passband that the server takes.
 * @param {ModeName} mode @param {number | null} [lowHz] @param {number | null} [highHz] */
export function passbandOf(mode, lowHz, highHz) {
  const { maxOffsetHz, ...defaults } = MODES[mode];
  const low = clamp(Math.round(lowHz ?? defaults.lowHz), -maxOffsetHz, maxOffsetHz - NARROWEST_HZ);
  const high = clamp(Math.round(highHz ?? defaults.highHz), low + NARROWEST_HZ, maxOffsetHz);
  return { lowHz: low, highHz: high };
}
