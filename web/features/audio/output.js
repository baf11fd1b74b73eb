import { RATE_HZ } from "./block.js";
import { JitterBuffer, stretch } from "./jitter_buffer.js";

const VOLUME_RAMP_S = 0.015;

/** Plays blocks end to end as scheduled buffers, which unlike a worklet need no secure context.
 * The context runs at the blocks' own rate: buffers resampled one by one would click at the
 * joints. */
export class AudioOutput {
  #context = new AudioContext({ sampleRate: RATE_HZ });
  #gain = new GainNode(this.#context);
  #jitterBuffer = new JitterBuffer();
  /** @type {Set<AudioBufferSourceNode>} */
  #queued = new Set();

  #wanted = false;
  /** The browser has stopped the sound, as a phone does for a call. */
  isInterrupted = false;

  /** @param {number} gain @param {() => void} changed is told when `isInterrupted` may have */
  constructor(gain, changed) {
    // Otherwise an iPhone's ring switch mutes it.
    if ("audioSession" in navigator)
      Object.assign(Object(navigator.audioSession), { type: "playback" });
    const goOn = () => this.isInterrupted && this.resume();
    this.#context.addEventListener("statechange", () => {
      this.isInterrupted = this.#wanted && this.#context.state !== "running";
      this.expectPause();
      goOn();
      changed();
    });
    for (const type of ["pointerup", "keydown", "visibilitychange"])
      document.addEventListener(type, goOn);
    this.#gain.gain.value = gain;
    this.#gain.connect(this.#context.destination);
  }

  /** @param {number} gain */
  setGain(gain) {
    this.#gain.gain.setTargetAtTime(gain, this.#context.currentTime, VOLUME_RAMP_S);
  }

  /** Browsers allow this only after a click or a key. */
  resume() {
    this.#wanted = true;
    // This fails for as long as a call lasts.
    this.#context.resume().catch(() => {});
  }

  /** Drops what is queued, and releases the sound card. */
  suspend() {
    this.#wanted = this.isInterrupted = false;
    for (const source of this.#queued) source.stop();
    this.#queued.clear();
    this.#jitterBuffer = new JitterBuffer();
    this.#context.suspend();
  }

  expectPause() {
    this.#jitterBuffer.expectPause();
  }

  /** @param {Float32Array} samples */
  play(samples) {
    if (this.#context.state !== "running" || samples.length < 2) return;
    const slot = this.#jitterBuffer.slot(this.#context.currentTime * RATE_HZ, samples.length);
    if (!slot) return;
    const buffer = new AudioBuffer({ length: slot.length, sampleRate: RATE_HZ });
    stretch(samples, buffer.getChannelData(0));
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#gain);
    source.onended = () => {
      this.#queued.delete(source);
      source.disconnect();
    };
    source.start(slot.start / RATE_HZ);
    this.#queued.add(source);
  }
}
