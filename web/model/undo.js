// One undo for every act that destroys work.
import { notify } from "./app.js";

/** @import { App } from "./app.js" */

/** @typedef {{receiverId: string | null, text: string, revert: () => unknown}} Undo */

const MAX_UNDOS = 20;

/** Says what was just done, with a button that takes it back. The Z key does so later, too.
 * @param {App} app @param {string} text a sentence, such as "Rule “Gate” deleted."
 * @param {() => unknown} revert may throw or reject, and can then be tried again */
export function offerUndo(app, text, revert) {
  const { receiverId, undos } = app.store.state;
  app.store.set({
    undos: [...undos.slice(1 - MAX_UNDOS), { receiverId, text, revert }],
    notice: { text, action: { label: "Undo", run: () => undo(app) } },
  });
}

/** Takes back the latest act on the receiver that is on screen. @param {App} app */
export async function undo(app) {
  const { store } = app;
  const last = store.state.undos.findLast((one) => one.receiverId === store.state.receiverId);
  if (!last) throw new Error("There is nothing to undo.");
  store.set({ undos: store.state.undos.filter((one) => one !== last), notice: null });
  try {
    await last.revert();
  } catch (error) {
    store.set({ undos: [...store.state.undos, last] });
    throw error;
  }
  if (!store.state.notice) notify(app, `Undone: ${last.text}`);
}
