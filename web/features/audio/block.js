/**
 * @typedef {object} Block
 * @property {Float32Array} samples
 * @property {number} levelDbfs the power in the passband
 * @property {boolean} isOpen whether the squelch is
 */

export const RATE_HZ = 48000;

const VERSION = 1;
const FLAG_OPEN = 1;

/** Reads a binary message of the audio socket. A closed squelch sends a count and no samples.
 * @param {ArrayBuffer} buffer @returns {Block} */
export function decodeBlock(buffer) {
  const view = new DataView(buffer);
  if (view.getUint8(0) !== VERSION) throw new Error("The server has changed; reload the page.");
  const samples = new Float32Array(view.getUint32(4, true));
  const offset = view.getUint16(2, true);
  for (let i = 0; i < samples.length && offset < buffer.byteLength; i++) {
    samples[i] = view.getInt16(offset + 2 * i, true) / 32768;
  }
  return {
    samples,
    levelDbfs: view.getFloat32(12, true),
    isOpen: (view.getUint8(1) & FLAG_OPEN) !== 0,
  };
}
