/** @import { RadioEvent } from "../../protocol/types.js" */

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
