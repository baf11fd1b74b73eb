import { load } from "../../base/storage.js";
import { forgetData, reconnect } from "../../model/app.js";
import { STALE_TOKEN } from "../../protocol/api.js";
import { byId, setText } from "../../ui/dom.js";
import { FieldError } from "../../ui/field_errors.js";
import { bindButton, bindForm, resetFields } from "../../ui/fields.js";
import { becomeGuest, lock, refreshAccess, unlock } from "./token.js";

/** @import { App } from "../../model/app.js" */
/** @import { Feature } from "../../ui/feature.js" */

function ask() {
  const dialog = byId("unlock-dialog", HTMLDialogElement);
  if (!dialog.open) dialog.showModal();
}

/** @param {App} app */
function bindUnlock(app) {
  const dialog = byId("unlock-dialog", HTMLDialogElement);
  const token = byId("token", HTMLInputElement);

  bindButton(app, "guest", ask);
  bindButton(app, "change-access", () => (app.store.state.access?.owner ? lock(app) : ask()));
  bindButton(app, "cancel-unlock", () => dialog.close());
  dialog.addEventListener("close", () => {
    token.value = "";
    resetFields(dialog);
  });
  bindForm(app, "unlock-dialog", () =>
    unlock(app, token.value).then(
      () => dialog.close(),
      (error) => Promise.reject(new FieldError("token", error.message)),
    ),
  );
  let wasPrivate = false;
  app.store.watch(["connection"], ({ connection }) => {
    const isPrivate = connection.phase === "private";
    setText(
      "unlock-reason",
      isPrivate ? "This server is private." : "Guests can look, zoom and measure, but not tune.",
    );
    if (isPrivate) forgetData(app);
    if (isPrivate) ask();
    if (connection.phase === "open" && wasPrivate) dialog.close();
    if (connection.phase !== "connecting") wasPrivate = isPrivate;
  });
  app.store.watch(["access", "connection"], ({ access, connection }) => {
    byId("guest").hidden = access?.owner !== false && connection.phase !== "private";
    setText("change-access", access?.owner ? "Forget the token" : "Enter the token");
  });
}

/** The token may change on the server, or in another tab. @param {App} app */
function followToken(app) {
  const { api, store } = app;
  api.token = load("token");
  // The server answers a wrong token slowly, so one is never sent twice.
  api.onStaleToken = () => {
    if (load("token") === api.token) lock(app);
    else becomeGuest(app);
    store.set({ notice: { text: STALE_TOKEN, action: { label: "Enter the new one", run: ask } } });
  };
  addEventListener("storage", ({ key }) => {
    const token = load("token");
    if (token === api.token || (key !== null && !key.endsWith(":token"))) return;
    if (token === null) return becomeGuest(app);
    api.token = token;
    return store.state.connection.phase === "open" ? refreshAccess(app) : reconnect(app);
  });
}

/** The token, and what a guest may do without it. @type {Feature} */
export const accessFeature = {
  start(app) {
    followToken(app);
    bindUnlock(app);
  },
};
