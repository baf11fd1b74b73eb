// The History panel's notes, and the form that edits one.
import { parseMoment } from "../../base/dates.js";
import { sentenceOf } from "../../base/errors.js";
import { formatDateTime, formatDay, formatHertz, formatTime } from "../../base/format.js";
import { contains, rangeAround, spanOf } from "../../base/numbers.js";
import { parseFrequency } from "../../base/parse.js";
import { attempt } from "../../model/app.js";
import { isArchive, isLive, ownerReason, refuseIf, visibleRange } from "../../model/state.js";
import { showMoment } from "../../model/time_navigation.js";
import { latestTimeOf, momentIn, periodOf } from "../../model/timeline.js";
import { offerUndo } from "../../model/undo.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, create, disableBecause, editButton, setNote } from "../../ui/dom.js";
import { saveFile } from "../../ui/download.js";
import { bindButton, bindForm, readField, resetFields } from "../../ui/fields.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Note } from "./index.js" */

const fieldOf = (/** @type {keyof Note} */ key) => byId(`note-${key}`, HTMLInputElement);
const noNotesReason = (/** @type {State} */ state) => ownerReason(state, "changing notes");

/** @param {number} time @param {State} state */
const timeText = (time, { clock }) => formatDateTime(time, clock).slice(0, 19);

/** Counts the requests, so that a late list does not replace a newer one. */
let loads = 0;

/** @param {App} app */
export async function loadNotes({ api, store }) {
  const [{ connection, receiverId, notes: old }, load] = [store.state, ++loads];
  const { notes = old, error = "" } = await api
    .request("GET", receiverPath(receiverId, "notes"))
    .catch((failure) => ({ error: sentenceOf(failure) }));
  if (load !== loads || store.state.connection !== connection) return;
  const same = JSON.stringify(notes) === JSON.stringify(store.state.notes);
  store.set({ notesError: error, ...(!same && { notes }) });
}

/** @param {App} app @param {string} method @param {number | undefined} id
 * @param {Partial<Note>} [body] @returns {Promise<Note>} */
async function write(app, method, id, body) {
  const path = receiverPath(app.store.state.receiverId, id ? `notes/${id}` : "notes");
  const note = await app.api.request(method, path, { body });
  await loadNotes(app);
  return note;
}

/** The time on screen, by the server's clock where that is known. @param {App} app */
function presentOrShown({ store: { state }, signal }) {
  const shown = momentIn(state, periodOf(signal, state)) ?? state.until;
  return (
    shown ?? (isLive(state) || isArchive(state) ? latestTimeOf(signal, state) : Date.now() / 1000)
  );
}

/** A new note is for the time when its form opens, and the active marker's frequency.
 * @param {App} app @param {Note | null} note */
export function editNote(app, note) {
  const { state } = app.store;
  refuseIf(noNotesReason(state));
  const [range, markedHz] = [visibleRange(state), state.markers[state.activeMarker]];
  const hz = note
    ? note.frequency_hz
    : range && contains(range, markedHz)
      ? Math.round(markedHz)
      : null;
  const time = note?.time ?? presentOrShown(app);
  app.store.set({ panel: "history", noteEdit: { id: note?.id, time } });
  resetFields(byId("note-form"));
  fieldOf("text").value = note?.text ?? "";
  fieldOf("time").value = fieldOf("time").defaultValue = timeText(time, state);
  fieldOf("frequency_hz").value = hz === null ? "" : formatHertz(hz);
  byId("note-form").scrollIntoView({ block: "nearest" });
  fieldOf("text").focus();
}

/** @param {App} app */
async function saveNote(app) {
  const { noteEdit, clock } = app.store.state;
  if (!noteEdit) return;
  const now = Math.max(latestTimeOf(app.signal, app.store.state), Date.now() / 1000);
  await write(app, noteEdit.id ? "PATCH" : "POST", noteEdit.id, {
    text: fieldOf("text").value,
    // The field shows whole seconds, so a time that was left alone keeps its fraction.
    time: readField("note-time", (text) =>
      text === fieldOf("time").defaultValue ? noteEdit.time : parseMoment(text, now, clock).time,
    ),
    frequency_hz: readField("note-frequency_hz", (text) =>
      text.trim() ? parseFrequency(text) : null,
    ),
  });
  app.store.set({ noteEdit: null });
}

/** @param {App} app */
async function deleteNote(app) {
  const { text, time, frequency_hz } = await write(app, "DELETE", app.store.state.noteEdit?.id);
  app.store.set({ noteEdit: null });
  offerUndo(app, "Note deleted.", () =>
    write(app, "POST", undefined, { text, time, frequency_hz }),
  );
}

/** @param {App} app @param {Note} note */
function showNote(app, { time, frequency_hz: hz }) {
  const range = visibleRange(app.store.state);
  showMoment(app, time);
  if (range && hz !== null && !contains(range, hz))
    app.store.set({ zoom: rangeAround(hz, spanOf(range)) });
}

/** A spreadsheet would run a text that begins like a formula. @param {Note[]} notes */
export function notesAsCsv(notes) {
  const lines = notes.map(({ time, frequency_hz: hz, text }) => {
    const quoted = `"${text.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
    return [new Date(time * 1000).toISOString(), hz ?? "", quoted].join();
  });
  return ["time,frequency_hz,text", ...lines, ""].join("\n");
}

/** @param {App} app @param {State} state */
function listNotes(app, state) {
  const { notes, clock, access } = state;
  const items = notes.map((note) => {
    const when = `${formatDay(note.time, clock)} ${formatTime(note.time, clock)}`;
    const texts = [create("span", {}, note.text), create("small", {}, when)];
    const go = create("button", { title: note.text, onclick: () => showNote(app, note) }, ...texts);
    const edit = () => attempt(app, () => editNote(app, note));
    return create("li", {}, go, access?.owner ? editButton(note.text, edit) : "");
  });
  byId("notes").replaceChildren(...items.reverse());
  byId("notes-save").hidden = notes.length === 0;
  disableBecause("note-add", noNotesReason(state));
  const empty = access?.notes
    ? "Mark what you did, such as “kitchen breaker off”."
    : "Notes need the token.";
  setNote("notes-help", state.notesError || (notes.length > 0 ? "" : empty));
}

/** @param {App} app */
export function bindNotes(app) {
  const { store } = app;
  bindButton(app, "note-add", () => editNote(app, null));
  bindButton(app, "note-cancel", () => store.set({ noteEdit: null }));
  bindButton(app, "note-delete", () => deleteNote(app));
  bindForm(app, "note-form", () => saveNote(app));
  bindButton(app, "notes-save", () => {
    const { notes, receiverId } = store.state;
    saveFile(new File([notesAsCsv(notes)], `spectrumd_${receiverId}_notes.csv`));
  });
  store.watch(["notes", "notesError", "clock", "access", "connection"], (state) =>
    listNotes(app, state),
  );
  store.watch(["noteEdit"], ({ noteEdit }) => {
    const hadFocus = byId("note-form").contains(document.activeElement);
    byId("note-form").hidden = !noteEdit;
    byId("note-buttons").hidden = noteEdit !== null;
    byId("note-delete").hidden = !noteEdit?.id;
    if (hadFocus && !noteEdit) byId("note-add").focus();
  });
}
