// Values count in 64ths of a step of 0.5 dB.

const STEP = 64;
const NEAR_STEPS = 4;
const FAR_SYMBOL = 2 * NEAR_STEPS + 1;
const WIDE_MARK = -128;
const FLOOR_DBFS = -200;

/** @param {Uint8Array<ArrayBuffer>} compressed @param {CompressionFormat} [format] */
export async function inflate(compressed, format = "deflate-raw") {
  const { readable, writable } = new DecompressionStream(format);
  const writer = writable.getWriter();
  // A damaged stream fails on both sides; the reader reports it.
  Promise.allSettled([writer.write(compressed), writer.close()]);
  const reader = readable.getReader();
  const parts = [];
  for (let part = await reader.read(); !part.done; part = await reader.read())
    parts.push(part.value);
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let filled = 0;
  for (const part of parts) {
    bytes.set(part, filled);
    filled += part.length;
  }
  return bytes;
}

/** Turns an inflated `packed` payload into dBFS, trace after trace. Throws if it is cut short.
 * @param {Uint8Array} bytes @param {number} bins @param {number} traces */
export function unpackLevels(bytes, bins, traces) {
  const data = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const levels = new Float32Array(bins * traces);
  let tail = bins * traces;
  for (let first = 0; first < levels.length; first += bins) {
    let estimate = 0;
    let value = 0;
    for (let index = first; index < first + bins; index++) {
      const symbol = data.getUint8(index);
      if (symbol < FAR_SYMBOL) {
        value = estimate + STEP / 4 + (symbol - NEAR_STEPS) * STEP;
        estimate += (value - estimate + 4) >> 3;
      } else {
        const previous = value;
        const byte = data.getInt8(tail);
        value =
          STEP * (byte === WIDE_MARK ? data.getInt16(tail + 1, true) : (estimate >> 6) + byte);
        tail += byte === WIDE_MARK ? 3 : 1;
        if (index === first || Math.abs(value - previous) <= NEAR_STEPS * STEP) estimate = value;
      }
      levels[index] = Math.max(value / (2 * STEP), FLOOR_DBFS);
    }
  }
  return levels;
}
