import { clamp } from "../base/numbers.js";
import { inflate, unpackLevels } from "./packed.js";

/** @import { Acquisition } from "../base/spectrum.js" */

const VERSION = 1;
const ENCODING = { f32: 0, packed: 1, density: 2 };
const BOTH_TRACES = 3;

/** @typedef {ReturnType<typeof readHeader>} Header */
/** @typedef {Header & {kind: "spectrum", mean: Float32Array, peak: Float32Array, acquisition?: Acquisition, merge?: "mean"}} Frame */
/** @typedef {Awaited<ReturnType<typeof readDensity>>} Density */

/** The gain, the calibration and a sweep's holes, each as its first bin and one past its last.
 * @param {DataView} data */
function readAcquisition(data) {
  const at = data.getUint8(1) === ENCODING.density ? 80 : 64;
  const [gainDb, calibrationDb] = [at, at + 4]
    .map((offset) => data.getFloat32(offset, true))
    .map((db) => (Number.isNaN(db) ? null : Number(db.toFixed(4))));
  const holes = Array.from({ length: data.getUint32(at + 8, true) }, (_, index) => {
    const first = data.getUint32(at + 12 + 8 * index, true);
    return [first, first + data.getUint32(at + 16 + 8 * index, true)];
  });
  return { gainDb, calibrationDb, holes };
}

/** @param {DataView} data */
function readHeader(data) {
  const flags = data.getUint8(3);
  return {
    samplesLost: (flags & 1) !== 0,
    settingsChanged: (flags & 2) !== 0,
    clipping: (flags & 4) !== 0,
    bins: data.getUint32(4, true),
    time: data.getFloat64(8, true),
    startHz: data.getFloat64(16, true),
    binHz: data.getFloat64(24, true),
    sequence: data.getUint32(44, true),
    durationS: data.getFloat32(52, true),
    noiseBandwidthHz: data.getFloat32(56, true),
    ...readAcquisition(data),
  };
}

/** @param {DataView} data @param {Uint8Array<ArrayBuffer>} payload */
async function readDensity(data, payload) {
  return {
    ...readHeader(data),
    kind: /** @type {const} */ ("density"),
    levels: data.getUint32(64, true),
    lowestDbfs: data.getFloat32(68, true),
    levelDb: data.getFloat32(72, true),
    shares: await inflate(payload),
  };
}

/** Decodes a binary message. The page always asks for both traces, so it gives null for a frame
 * with one, as it does for an encoding that it does not know.
 * @param {ArrayBuffer} buffer @returns {Promise<Frame | Density | null>} */
export async function decodeFrame(buffer) {
  const data = new DataView(buffer);
  if (data.getUint8(0) !== VERSION) throw new Error("The server is newer than this page: reload.");
  const encoding = data.getUint8(1);
  const payload = new Uint8Array(buffer, data.getUint32(48, true));
  if (encoding === ENCODING.density) return readDensity(data, payload);
  if (encoding > ENCODING.density || data.getUint8(2) !== BOTH_TRACES) return null;

  const header = readHeader(data);
  const { bins } = header;
  const levels =
    encoding === ENCODING.packed
      ? unpackLevels(await inflate(payload), bins, 2)
      : new Float32Array(buffer, payload.byteOffset, bins * 2);
  for (const [first, end] of header.holes)
    levels.fill(NaN, first, end).fill(NaN, bins + first, bins + end);
  return {
    ...header,
    kind: "spectrum",
    mean: levels.subarray(0, bins),
    peak: levels.subarray(bins),
  };
}

/** @param {Header} one @param {Header} other */
export function sameHoles(one, other) {
  return String(one.holes) === String(other.holes);
}

/** Powers of two let most viewers share a view, which the server then compresses once.
 * @param {number} windowWidth @param {number} pixelRatio */
export function binsFor(windowWidth, pixelRatio) {
  return clamp(2 ** Math.ceil(Math.log2(windowWidth * Math.min(pixelRatio, 2))), 1024, 4096);
}
