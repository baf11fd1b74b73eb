import { RATE_HZ } from "./block.js";
import { Schedule, stretch } from "./jitter_buffer.js";

const VOLUME_GLIDE_S = 0.015;

/** Plays blocks end to end as scheduled buffers, which unlike a worklet need no secure context.
 * The context runs at the blocks' own rate: buffers resampled one by one would click at the joints. */
export class Speaker {
  #context = new AudioContext({ sampleRate: RATE_HZ });
  #gain = new GainNode(this.#context);
  #schedule = new Schedule();
  /** @type {Set<AudioBufferSourceNode>} */
  #queued = new Set();
  playedSeconds = 0;

  /** @param {number} gain */
  constructor(gain) {
    this.#gain.gain.value = gain;
    this.#gain.connect(this.#context.destination);
  }

  /** @param {number} gain */
  setGain(gain) {
    this.#gain.gain.setTargetAtTime(gain, this.#context.currentTime, VOLUME_GLIDE_S);
  }

  /** Browsers allow this only after a click or a key. */
  wake() {
    this.#context.resume();
  }

  /** Drops what is queued, and lets the sound card rest. */
  rest() {
    for (const source of this.#queued) source.stop();
    this.#queued.clear();
    this.#schedule = new Schedule();
    this.#context.suspend();
  }

  expectPause() {
    this.#schedule.excuseDropout();
  }

  /** @param {Float32Array} samples */
  play(samples) {
    if (this.#context.state !== "running" || samples.length < 2) return;
    const place = this.#schedule.place(this.#context.currentTime * RATE_HZ, samples.length);
    if (!place) return;
    const buffer = new AudioBuffer({ length: place.length, sampleRate: RATE_HZ });
    stretch(samples, buffer.getChannelData(0));
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#gain);
    source.onended = () => {
      this.#queued.delete(source);
      source.disconnect();
    };
    source.start(place.start / RATE_HZ);
    this.#queued.add(source);
    this.playedSeconds += buffer.duration;
  }
}
