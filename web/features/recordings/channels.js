// Channels as people type them, and the channels that recordings fall into.
import { formatHertz } from "../../base/format.js";
import { parseFrequencyNear } from "../../base/parse.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Bookmark } from "../../protocol/types.js" */
/** @import { Recording } from "./index.js" */

/** @typedef {{frequency_hz: number, bandwidth_hz: number}} Channel */
/** @typedef {{hz: number, name: string}} NamedChannel */

const USUAL_WIDTH_HZ = 12500;
const AIRBAND = { startHz: 118e6, stopHz: 137e6 };
/** Radios on one channel are within this of each other, and no two channels are. */
const SAME_CHANNEL_HZ = 3000;

/** A semicolon, a new line, "and", or a comma that cannot be a decimal mark. */
const SEPARATOR = /[;\n]|\sand\s|,(?!\d)|(?<!\d),|(?<=\.\d+),/i;
/** Between two numbers, unless it groups thousands. */
const SPACE = /(?<=[.,]\d+|[a-z])\s+(?=\d)|(?<=\d)\s+(?=\d+[.,]|\d{4}|\d{1,2}\b)/i;

/** In the airband, 118.005, 118.010 and 118.015 name the thirds of a channel of 25 kHz.
 * @param {number} hz @returns {Channel} */
function channelAt(hz) {
  const third = (Math.round(hz) % 25000) / 5000;
  const isAirband = hz >= AIRBAND.startHz && hz < AIRBAND.stopHz;
  return isAirband && [1, 2, 3].includes(third)
    ? { frequency_hz: Math.round(hz - third * 5000 + (third - 1) * 8333.3), bandwidth_hz: 8333 }
    : { frequency_hz: Math.round(hz), bandwidth_hz: USUAL_WIDTH_HZ };
}

/** @param {Bookmark} bookmark @returns {Channel} */
export function channelOfBookmark({ frequency_hz: hz, bandwidth_hz: widthHz }) {
  return { ...channelAt(hz), ...(widthHz && { bandwidth_hz: Math.max(widthHz, 2500) }) };
}

/** @param {string} text @param {Range} band @returns {Channel} */
function parseChannel(text, { startHz, stopHz }) {
  const ends = text.split("-");
  const unit = ends.at(-1)?.match(/[a-z]+$/i)?.[0] ?? "";
  const [lowHz, highHz] = ends
    .map((end) => parseFrequencyNear(/[a-z]/i.test(end) ? end : end + unit, startHz, stopHz, 1e6))
    .sort((a, b) => a - b);
  if (ends.length > 2) throw new Error(`“${text}” is not a frequency or a range.`);
  if (ends.length === 1 || lowHz === highHz) return channelAt(lowHz);
  return { frequency_hz: (lowHz + highHz) / 2, bandwidth_hz: highHz - lowHz };
}

/** "145.5, 145.525", "118,1 MHz; 119,25 MHz", "446.0-446.2", or the names of bookmarks.
 * @param {string} text @param {Range} band tells the unit of a number that has none
 * @param {Bookmark[]} bookmarks */
export function parseChannels(text, band, bookmarks) {
  const channels = text
    .normalize("NFKC")
    .split(SEPARATOR)
    .map((part) => part.trim())
    .filter(Boolean)
    .flatMap((part) => {
      const named = bookmarks.filter(({ name }) => name.toLowerCase() === part.toLowerCase());
      if (named.length > 0) return named.map(channelOfBookmark);
      const words = part.replace(/\s*(?:[-–—]|\bto\b|\.\.)\s*/gi, "-").split(SPACE);
      return words.map((word) => parseChannel(word, band));
    });
  if (channels.length === 0) throw new Error("Type some frequencies, such as 145.5, 145.525.");
  return channels;
}

/** Text from which `parseChannels` gives them again. @param {Channel[]} channels */
export function formatChannels(channels) {
  const mhz = (/** @type {number} */ hz) => Number((hz / 1e6).toFixed(7));
  const texts = channels.map(({ frequency_hz: hz, bandwidth_hz: widthHz = USUAL_WIDTH_HZ }) =>
    widthHz === channelAt(hz).bandwidth_hz
      ? `${mhz(hz)}M`
      : `${mhz(hz - widthHz / 2)}-${mhz(hz + widthHz / 2)}M`,
  );
  return texts.join(", ");
}

/** The nearest of the usual channel steps, where the radio's error allows. @param {number} hz */
function nominalHz(hz) {
  const steps = hz > AIRBAND.startHz - 1e4 && hz < AIRBAND.stopHz ? [25000 / 3] : [6250, 5000];
  const onSteps = hz < 30e6 ? [] : steps.map((step) => Math.round(hz / step) * step);
  const near = onSteps.find((stepHz) => Math.abs(stepHz - hz) < 700);
  return near === undefined ? Math.round(hz / 100) * 100 : Math.round(near / 10) * 10;
}

/** Each recording's channel: its bookmark, or else the frequency that its neighbours share.
 * @param {Recording[]} recordings @param {Bookmark[]} bookmarks */
export function channelsOf(recordings, bookmarks) {
  const marks = bookmarks.map((bookmark) => ({
    ...channelOfBookmark(bookmark),
    name: bookmark.name,
  }));
  /** @type {Map<Recording, NamedChannel>} */
  const channels = new Map();
  /** @type {NamedChannel | null} */
  let last = null;
  for (const recording of [...recordings].sort((a, b) => a.frequency_hz - b.frequency_hz)) {
    const reachHz = recording.mode === "wfm" ? 10 * SAME_CHANNEL_HZ : SAME_CHANNEL_HZ;
    const away = (/** @type {number} */ hz) => Math.abs(hz - recording.frequency_hz);
    const [mark] = marks
      .filter(({ frequency_hz: hz }) => away(hz) < reachHz)
      .sort((a, b) => away(a.frequency_hz) - away(b.frequency_hz));
    const hz = nominalHz(recording.frequency_hz);
    if (mark) last = { hz: mark.frequency_hz, name: mark.name };
    else if (!last || away(last.hz) >= reachHz) last = { hz, name: formatHertz(hz) };
    channels.set(recording, last);
  }
  return channels;
}

/** A channel's nominal frequency may move a little as recordings come and go.
 * @param {NamedChannel | undefined} channel @param {number | null} hz null for any */
export function isChannel(channel, hz) {
  return hz === null || Math.abs((channel?.hz ?? NaN) - hz) < SAME_CHANNEL_HZ;
}
