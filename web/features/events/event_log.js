import { rangeBetween } from "../../base/numbers.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { State } from "../../model/state.js" */
/** @import { RadioEvent, Rule } from "../../protocol/types.js" */

const MAX_EVENTS = 1000;

/** The newest events that the stream has brought, and those fetched for the time on screen. */
export class EventLog {
  /** @type {Map<number, RadioEvent>} */
  #streamed = new Map();
  /** @type {RadioEvent[]} */
  #fetched = [];
  /** All of them, newest first. @type {RadioEvent[] | null} */
  #list = null;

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
  replaceFetched(events) {
    this.#fetched = events;
    this.#list = null;
  }

  get list() {
    this.#list ??= [...this.#streamed.values()]
      .concat(this.#fetched.filter(({ id }) => !this.#streamed.has(id)))
      .sort((a, b) => b.id - a.id);
    return this.#list;
  }
}

/** The rules that apply to the receiver on screen. @param {State} state */
export function rulesOf({ config, receiverId }) {
  return (config?.rules ?? []).filter(({ receiver }) => !receiver || receiver === receiverId);
}

/** @param {Rule} rule @returns {Range | null} null for any frequency */
export function bandOfRule({ start_hz: startHz, stop_hz: stopHz, mask }) {
  if (startHz !== undefined && stopHz !== undefined) return { startHz, stopHz };
  return mask ? rangeBetween(mask[0].frequency_hz, mask[mask.length - 1].frequency_hz) : null;
}
