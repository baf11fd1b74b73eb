// What a feature gives the page. Each has a folder in features/ and a place in main.js's list.
// Every member but `start` is optional.

/** @import { App } from "../model/app.js" */
/** @import { LinkFields } from "../model/link.js" */
/** @import { State } from "../model/state.js" */
/** @import { Point } from "../plot/layout.js" */
/** @import { Drawing, Layers, Plot } from "../plot/plot.js" */
/** @import { Message } from "../protocol/types.js" */
/** @import { Readout } from "./cursor.js" */
/** @import { Drag } from "./drags.js" */
/** @import { Shortcut } from "./shortcuts.js" */

/**
 * @typedef {object} Feature
 *
 * Its fields of the state, by owner. What all viewers share belongs to the server, and a person's
 * preferences to the browser, through base/storage.js.
 * @property {LinkFields} [link] held by the address bar. Each receiver has its own value of those
 * marked `perReceiver`.
 * @property {() => Partial<State>} [perReceiver] reset when another receiver is selected
 * @property {(keyof State)[]} [kept] those of `perReceiver` that the tab brings back for each
 * receiver, also after a reload: unfinished work. They must be plain JSON.
 * @property {Partial<State>} [perTab] kept until a reload
 *
 * @property {(app: App, plot: Plot) => void} start binds its controls and starts its requests
 * @property {(app: App, message: Message) => void} [onMessage] gets the stream's JSON messages
 * @property {(app: App, plot: Plot) => Record<string, Shortcut[]>} [shortcuts] by heading in the
 * help
 *
 * On the plot. Later features are drawn in front, and get the first chance at a drag or a tap.
 * @property {Layers} [layers]
 * @property {(state: State, width: number) => number} [sideWidth] room to keep free at the right
 * @property {Record<string, Tool>} [tools] by the name that arms one in `state.tool`
 * @property {(app: App, drawing: Drawing, from: Point, radius: number) => Drag | null}
 * [dragOnTrace]
 * @property {(app: App, hz: number, radiusHz: number, time: number | null, drawing: Drawing) =>
 * boolean} [tap] true if it took the tap. `time` is null unless that was on the waterfall.
 * @property {(app: App) => unknown} [doubleClick]
 * @property {(drawing: Drawing, point: Point) => Readout | null} [readout] overrides the cursor's
 */

/**
 * A kind of drag that a button arms for one use, or that a modifier key selects.
 * @typedef {object} Tool
 * @property {string} hint shown while it is armed
 * @property {(event: PointerEvent) => boolean} [modifier]
 * @property {(app: App, drawing: Drawing, from: Point) => Drag} drag
 */

export {};
