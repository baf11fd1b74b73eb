/** @import { RadioEvent } from "../../protocol/types.js" */

const MAX_EVENTS = 1000;
const SAME_START_S = 0.01;

/** The newest events that the stream has brought, and those fetched for the time on screen. */
export class EventLog {
  /** @type {Map<number | undefined, RadioEvent>} */
  #streamed = new Map();
  /** @type {RadioEvent[]} */
  #fetched = [];
  /** All of them, newest first. @type {RadioEvent[] | null} */
  #list = null;

  /** Those under way, newest first. @type {RadioEvent[]} */
  ongoing = [];

  /** Counts the messages. */
  version = 0;

  /** An event comes again when its capture is ready. @param {RadioEvent[]} events */
  add(events) {
    this.version++;
    for (const event of events) this.#streamed.set(event.id, event);
    for (const id of this.#streamed.keys()) {
      if (this.#streamed.size <= MAX_EVENTS) break;
      this.#streamed.delete(id);
    }
    this.#list = null;
  }

  /** @param {RadioEvent[]} events */
  replaceOngoing(events) {
    this.version++;
    this.ongoing = [...events].reverse();
  }

  /** @param {RadioEvent[]} events */
  replaceFetched(events) {
    this.#fetched = events;
    this.#list = null;
  }

  get list() {
    this.#list ??= [...this.#streamed.values()]
      .concat(this.#fetched.filter(({ id }) => !this.#streamed.has(id)))
      .sort((a, b) => (b.id ?? 0) - (a.id ?? 0));
    return this.#list;
  }
}

/** One that is under way has no id, and is known by its start and band.
 * @param {RadioEvent} a @param {RadioEvent | null} b */
export function isSameEvent(a, b) {
  if (!b) return false;
  if (a.id && b.id) return a.id === b.id;
  const apartHz = Math.abs(a.frequency_hz - b.frequency_hz);
  return Math.abs(a.time - b.time) < SAME_START_S && apartHz < a.bandwidth_hz / 2;
}
