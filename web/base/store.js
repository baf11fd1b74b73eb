/** Holds one immutable object, and notifies a field's watchers when it changes.
 * @template {object} T */
export class Store {
  /** @type {{keys: (keyof T)[], listener: (state: T) => void}[]} */
  #watchers = [];

  /** @param {T} state */
  constructor(state) {
    /** @type {Readonly<T>} */
    this.state = state;
  }

  /** @param {Partial<T>} changes */
  set(changes) {
    const before = this.state;
    const after = { ...before, ...changes };
    this.state = after;
    for (const { keys, listener } of this.#watchers) {
      if (keys.some((key) => before[key] !== after[key])) listener(this.state);
    }
  }

  /** Calls `listener` now, and after each change to one of `keys`.
   * @param {(keyof T)[]} keys @param {(state: T) => void} listener */
  watch(keys, listener) {
    this.#watchers.push({ keys, listener });
    listener(this.state);
  }

  /** @param {(state: T) => void} listener */
  watchAll(listener) {
    this.watch(/** @type {(keyof T)[]} */ (Object.keys(this.state)), listener);
  }
}
