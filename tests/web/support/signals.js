import fs from "node:fs";
import { temporaryFolder } from "./daemon.js";
import { seeded } from "./random.js";

export const RATE = 1024000;
export const CENTRE = 100e6;
export const NOISE_DBFS = -40;

/** The usual scene. The twins are too close for the default FFT, whose bins are 250 Hz wide. */
export const STRONG = { hz: CENTRE + 250000, dbfs: -20 };
export const WEAK = { hz: CENTRE - 300000, dbfs: -35 };
export const TWINS = [100000, 100125].map((hz) => ({ hz: CENTRE - hz, dbfs: -50 }));

/** A second of cf32 that loops without a seam. */
export function samplesOf(tones, noiseDbfs = NOISE_DBFS) {
  const samples = new Float32Array(2 * RATE);
  const random = seeded(7);
  const add = (index, amplitude, turns) => {
    samples[2 * index] += amplitude * Math.cos(2 * Math.PI * turns);
    samples[2 * index + 1] += amplitude * Math.sin(2 * Math.PI * turns);
  };
  const noise = 10 ** (noiseDbfs / 20);
  for (let index = 0; index < RATE; index++) {
    add(index, noise * Math.sqrt(-Math.log(1 - random())), random());
  }
  for (const { hz, dbfs, fromS = 0, toS = 1 } of tones) {
    const amplitude = 10 ** (dbfs / 20);
    for (let index = Math.round(fromS * RATE); index < toS * RATE; index++)
      add(index, amplitude, (((hz - CENTRE) * index) / RATE) % 1);
  }
  return Buffer.from(samples.buffer);
}

/** The daemon's flags for a source of such samples. Few frames spare the software renderer. */
export function flagsFor(source, fps = 5) {
  return [
    "--source",
    source,
    "--format",
    "cf32",
    "--rate",
    RATE,
    "--frequency",
    CENTRE,
    "--fps",
    fps,
  ];
}

export function recordingOf(tones = [STRONG, WEAK, ...TWINS]) {
  const file = `${temporaryFolder()}/tones.cf32`;
  fs.writeFileSync(file, samplesOf(tones));
  return file;
}
