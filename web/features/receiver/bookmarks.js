// Adding, changing and removing bookmarks, which the server keeps for all viewers.
import { formatHertz } from "../../base/format.js";
import { centreOf, contains, spanOf } from "../../base/numbers.js";
import { parseFrequency, parseFrequencyNear } from "../../base/parse.js";
import { ownerReason, refuseIf, visibleRange } from "../../model/state.js";
import { byId, disableBecause } from "../../ui/dom.js";
import { FieldError } from "../../ui/field_errors.js";
import { bindButton, bindForm, readField, resetFields } from "../../ui/fields.js";
import { changeList, removeFromList } from "../access/config.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Bookmark } from "../../protocol/types.js" */

const fieldOf = (/** @type {keyof Bookmark} */ key) => byId(`bookmark-${key}`, HTMLInputElement);

/** @param {State} state */
export const noBookmarksReason = (state) => ownerReason(state, "changing bookmarks");

/** Names need not be unique. @param {Bookmark | null} one */
const sameAs = (one) => (/** @type {Bookmark} */ other) =>
  one?.name === other.name && one.frequency_hz === other.frequency_hz;

/** What is being heard, measured or marked, or else the middle of the view.
 * @param {State} state @returns {Bookmark} */
function suggestion(state) {
  const { vfo, channel, markers, activeMarker } = state;
  const range = visibleRange(state) ?? { startHz: 0, stopHz: 0 };
  const [hz, widthHz] = [
    vfo && [vfo.frequencyHz, vfo.highHz - vfo.lowHz],
    channel && [centreOf(channel), Number(spanOf(channel).toPrecision(3))],
    [markers[activeMarker]],
  ].find((place) => place && contains(range, place[0])) ?? [centreOf(range)];
  return { name: "", frequency_hz: Math.round(hz), bandwidth_hz: widthHz };
}

/** @param {App} app @param {Bookmark | null} original null for a new one */
export function editBookmark({ store }, original) {
  refuseIf(noBookmarksReason(store.state));
  const { name, frequency_hz: hz, bandwidth_hz: widthHz } = original ?? suggestion(store.state);
  store.set({ panel: "goto", bookmarkEdit: { original } });
  resetFields(byId("bookmark-form"));
  fieldOf("name").value = name;
  fieldOf("frequency_hz").value = formatHertz(hz);
  fieldOf("bandwidth_hz").value = widthHz ? formatHertz(widthHz) : "";
  byId("bookmark-form").scrollIntoView({ block: "nearest" });
  fieldOf("name").focus();
}

/** @param {App} app */
async function saveBookmark(app) {
  const original = app.store.state.bookmarkEdit?.original ?? null;
  const name = fieldOf("name").value.trim();
  if (!name) throw new FieldError("bookmark-name", "A bookmark needs a name.");
  const bookmark = {
    name,
    frequency_hz: readField("bookmark-frequency_hz", parseFrequency),
    bandwidth_hz: readField("bookmark-bandwidth_hz", (text) =>
      text.trim() ? parseFrequencyNear(text, 1, 999e3, 1e3) : undefined,
    ),
  };
  await changeList(app, "bookmarks", (list) => {
    const index = list.findIndex(sameAs(original));
    return index < 0 ? [...list, bookmark] : list.map((old, at) => (at === index ? bookmark : old));
  });
  app.store.set({ bookmarkEdit: null });
}

/** @param {App} app */
export function bindBookmarks(app) {
  const { store } = app;
  bindButton(app, "bookmark-add", () => editBookmark(app, null));
  bindButton(app, "bookmark-cancel", () => store.set({ bookmarkEdit: null }));
  bindForm(app, "bookmark-form", () => saveBookmark(app));
  bindButton(app, "bookmark-delete", async () => {
    const original = store.state.bookmarkEdit?.original ?? null;
    await removeFromList(
      app,
      "bookmarks",
      sameAs(original),
      `Bookmark “${original?.name}” deleted.`,
    );
    store.set({ bookmarkEdit: null });
  });
  store.watch(["bookmarkEdit"], ({ bookmarkEdit }) => {
    const hadFocus = byId("bookmark-form").contains(document.activeElement);
    byId("bookmark-form").hidden = !bookmarkEdit;
    byId("bookmark-add").hidden = bookmarkEdit !== null;
    byId("bookmark-delete").hidden = !bookmarkEdit?.original;
    if (hadFocus && !bookmarkEdit) byId("bookmark-add").focus();
  });
  store.watch(["access", "connection"], (state) =>
    disableBecause("bookmark-add", noBookmarksReason(state)),
  );
}
