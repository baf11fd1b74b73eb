import { poll } from "../../model/poll.js";
import { drawNotes } from "./overlay.js";
import { bindNotes, editNote, loadNotes } from "./panel.js";

/** @import { App } from "../../model/app.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @typedef {{id: number, time: number, frequency_hz: number | null, text: string}} Note */

/**
 * @typedef {object} NotesState
 * @property {Note[]} notes oldest first
 * @property {string} notesError
 * @property {{id?: number, time: number} | null} noteEdit set while the form is open
 */

/** How soon a note from another browser shows. */
const REFRESH_MS = { owner: 10000, guest: 60000 };

/** @param {App} app */
function pollNotes(app) {
  const { store } = app;
  let loadedAtMs = -Infinity;
  store.watch(["connection", "access", "panel"], ({ access }) => {
    loadedAtMs = -Infinity;
    if (!access?.notes) store.set({ notes: [], notesError: "", noteEdit: null });
  });
  poll(app, async () => {
    const { access } = store.state;
    const refreshMs = REFRESH_MS[access?.owner ? "owner" : "guest"];
    if (!access?.notes || performance.now() - loadedAtMs < refreshMs) return;
    loadedAtMs = performance.now();
    await loadNotes(app);
  });
}

/** The owner's notes, which the server keeps. @type {Feature} */
export const notesFeature = {
  perReceiver: () => ({ notes: [], notesError: "", noteEdit: null }),

  start(app) {
    bindNotes(app);
    pollNotes(app);
  },

  shortcuts: (app) => ({ Time: [[[";"], "Add a note", () => editNote(app, null)]] }),
  layers: { underAxes: [drawNotes] },
};
