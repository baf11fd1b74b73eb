const ESCAPE = -128;
const JUMP_STEPS = 8;

/** @param {Uint8Array<ArrayBuffer>} compressed a raw DEFLATE stream */
export async function inflate(compressed) {
  const { readable, writable } = new DecompressionStream("deflate-raw");
  const writer = writable.getWriter();
  // A damaged stream fails on both sides; the reader reports it.
  Promise.allSettled([writer.write(compressed), writer.close()]);
  const reader = readable.getReader();
  let bytes = new Uint8Array(0);
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const joined = new Uint8Array(bytes.length + part.value.length);
    joined.set(bytes);
    joined.set(part.value, bytes.length);
    bytes = joined;
  }
  return bytes;
}

/** Turns an inflated `packed` payload into dBFS, trace after trace. Throws if it is cut short.
 * @param {Uint8Array} bytes @param {number} bins @param {number} traces */
export function unpackLevels(bytes, bins, traces) {
  const data = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const levels = new Float32Array(bins * traces);
  let position = 0;
  for (let trace = 0; trace < traces; trace++) {
    let estimate = 0;
    for (let bin = 0; bin < bins; bin++) {
      const guess = (estimate + 8) >> 4;
      const distance = data.getInt8(position++);
      let level = guess + distance;
      if (distance === ESCAPE) {
        level = data.getInt16(position, true);
        position += 2;
      }
      if (Math.abs(level - guess) > JUMP_STEPS) estimate = level * 16;
      else estimate += (level * 16 - estimate) >> 2;
      levels[trace * bins + bin] = level / 2;
    }
  }
  return levels;
}
