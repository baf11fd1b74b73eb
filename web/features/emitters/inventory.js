// Emitters in words, and the choice and order of those in the list.
import { formatDuration, formatFrequency } from "../../base/format.js";
import { overlaps, rangeAround } from "../../base/numbers.js";
import { typeOf } from "../events/findings.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Emitter, EmitterFilter } from "./index.js" */

const COLLATOR = new Intl.Collator(undefined, { numeric: true });

/** @param {Pick<Emitter, "identity">} emitter */
export function identityOf({ identity }) {
  return identity ? [identity.model, identity.id ?? ""].join(" ").trim() : "";
}

/** "OOK PPM", or what is known without a modulation. @param {Emitter} emitter */
export function kindOf(emitter) {
  if (emitter.kind === "wideband") return "Wideband";
  const plain = emitter.kind === "continuous" ? "Steady signal" : "Bursts";
  return (emitter.modulation !== "unknown" && typeOf(emitter)) || plain;
}

/** The owner's name for it, else the decoder's, else its kind. @param {Emitter} emitter */
export function titleOf(emitter) {
  return emitter.name || identityOf(emitter) || `${kindOf(emitter)} #${emitter.id}`;
}

/** @param {Emitter} emitter */
export function rhythmOf({ kind, period_s: periodS, count }) {
  if (periodS) return `every ${formatDuration(periodS)}`;
  return kind === "continuous" && count === 1 ? "continuous" : `${count}×`;
}

/** One line that says what it is. @param {Emitter} emitter */
export function summaryOf(emitter) {
  const kind = emitter.name || emitter.identity ? kindOf(emitter) : "";
  const facts = [kind, formatFrequency(emitter.frequency_hz, 1000), rhythmOf(emitter)];
  return `${titleOf(emitter)}: ${facts.filter(Boolean).join(", ")}`;
}

/** @param {Emitter} emitter */
export function bandOfEmitter({ frequency_hz: hz, bandwidth_hz: widthHz }) {
  return rangeAround(hz, widthHz);
}

/** Of those whose band is within reach, the one that fits the place best. A narrow one beats a wide
 * one around it, and one that is on the air beats one that has gone.
 * @param {Emitter[]} emitters @param {number} hz @param {number} radiusHz */
export function emitterAt(emitters, hz, radiusHz) {
  let [best, lowest] = [/** @type {Emitter | null} */ (null), Infinity];
  for (const emitter of emitters) {
    const apartHz = Math.abs(emitter.frequency_hz - hz);
    if (apartHz > emitter.bandwidth_hz / 2 + radiusHz) continue;
    const gone = emitter.state === "silent" || emitter.passing;
    const cost = (apartHz + emitter.bandwidth_hz / 4 + radiusHz / 4) * (gone ? 100 : 1);
    if (cost < lowest) [best, lowest] = [emitter, cost];
  }
  return best;
}

/** @type {Record<string, (emitter: Emitter, range: Range | null) => boolean>} */
const KINDS = {
  all: () => true,
  screen: (emitter, range) => range !== null && overlaps(bandOfEmitter(emitter), range),
  new: ({ state }) => state === "new",
  silent: ({ state }) => state === "silent",
  named: ({ name }) => Boolean(name),
  ignored: ({ ignored }) => ignored,
  passing: ({ passing }) => passing,
};

/** @type {Record<string, (a: Emitter, b: Emitter) => number>} */
const ORDERS = {
  frequency: (a, b) => a.frequency_hz - b.frequency_hz,
  heard: (a, b) => b.last_seen - a.last_seen,
  newest: (a, b) => b.first_seen - a.first_seen,
  count: (a, b) => b.count - a.count,
  level: (a, b) => b.level_dbfs - a.level_dbfs,
  name: (a, b) => {
    const [one, other] = [a, b].map((emitter) => emitter.name || identityOf(emitter));
    return one && other ? COLLATOR.compare(one, other) : Number(!one) - Number(!other);
  },
};

/** Made once for each emitter, since a search goes through thousands at every key.
 * @type {WeakMap<Emitter, string>} */
const searchTexts = new WeakMap();

/** @param {Emitter} emitter */
function searchTextOf(emitter) {
  let text = searchTexts.get(emitter);
  if (text === undefined) {
    const { id, name, note, frequency_hz: hz } = emitter;
    const place = `${(hz / 1e6).toFixed(6)}mhz ${(hz / 1e6).toFixed(3)}mhz ${(hz / 1e6).toFixed(2)}mhz`;
    text = ["", `#${id}`, name, note, identityOf(emitter), kindOf(emitter), place].join(" ");
    searchTexts.set(emitter, (text = text.toLowerCase()));
  }
  return text;
}

/** @type {WeakMap<Emitter[], {order: string, sorted: Emitter[]}>} */
const sortedLists = new WeakMap();

/** @param {Emitter[]} emitters @param {string} order */
function sortedBy(emitters, order) {
  let known = sortedLists.get(emitters);
  if (known?.order !== order) {
    known = { order, sorted: [...emitters].sort(ORDERS[order] ?? ORDERS.frequency) };
    sortedLists.set(emitters, known);
  }
  return known.sorted;
}

/** Ignored ones show only when they are asked for, by the filter or by a search.
 * @param {Emitter[]} emitters @param {EmitterFilter} filter @param {Range | null} range */
export function listed(emitters, { kind, order, text }, range) {
  const words = text
    .toLowerCase()
    .replace(/(\d),(\d)/g, "$1.$2")
    .split(/\s+/)
    .filter(Boolean)
    // Digits from the middle of a frequency would match by chance.
    .map((word) => (/^\d/.test(word) ? ` ${word}` : word));
  const passes = KINDS[kind] ?? KINDS.all;
  return sortedBy(emitters, order)
    .filter((emitter) => !emitter.ignored || kind === "ignored" || words.length > 0)
    .filter((emitter) => passes(emitter, range))
    .filter((emitter) => words.every((word) => searchTextOf(emitter).includes(word)));
}
