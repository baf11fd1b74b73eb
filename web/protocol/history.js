import { inflate } from "./packed.js";

const VERSION = 1;
const GAINS_OFFSET = 56;

/** @typedef {Awaited<ReturnType<typeof decodeHistory>>} HistoryReply */

/** Decodes the `history` route's binary format. Levels come row after row, oldest first, with NaN
 * for no data. @param {ArrayBuffer} buffer */
export async function decodeHistory(buffer) {
  const data = new DataView(buffer);
  if (data.getUint8(0) !== VERSION) throw new Error("The server is newer than this page: reload.");
  const [rows, bins] = [data.getUint32(8, true), data.getUint32(12, true)];
  const [baseDb, stepDb] = [data.getFloat32(48, true), data.getFloat32(52, true)];
  const payload = new Uint8Array(buffer, data.getUint32(4, true));
  const levels = new Float32Array(rows * bins);
  const bytes = levels.length > 0 ? await inflate(payload, "deflate") : [];
  for (let cell = 0; cell < levels.length; cell++) {
    levels[cell] = bytes[cell] ? baseDb + bytes[cell] * stepDb : NaN;
  }
  const known = (/** @type {number} */ offset) => {
    const value = data.getFloat32(GAINS_OFFSET + offset, true);
    return Number.isNaN(value) ? null : Math.round(value * 1000) / 1000;
  };
  const gains = Array.from({ length: rows }, (_, row) => ({
    gain_db: known(8 * row),
    calibration_db: known(8 * row + 4),
  }));
  return {
    gains,
    imported: data.getUint8(2) === 1,
    from: data.getFloat64(16, true),
    rowS: data.getFloat64(24, true),
    startHz: data.getFloat64(32, true),
    binHz: data.getFloat64(40, true),
    rows,
    bins,
    levels,
  };
}
