import { load } from "../../base/storage.js";
import { byId, setText } from "../../ui/dom.js";
import { FieldError } from "../../ui/field_errors.js";
import { bindButton, bindForm, resetFields } from "../../ui/fields.js";
import { lock, unlock } from "./token.js";

/** @import { App } from "../../model/app.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @param {App} app */
function bindUnlock(app) {
  const dialog = byId("unlock-dialog", HTMLDialogElement);
  const token = byId("token", HTMLInputElement);
  const ask = () => dialog.showModal();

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
  app.store.watch(["connection"], ({ connection }) => {
    const isPrivate = connection.phase === "private";
    setText(
      "unlock-reason",
      isPrivate ? "This server is private." : "Guests can look, zoom and measure, but not tune.",
    );
    if (isPrivate && !dialog.open) ask();
  });
  app.store.watch(["access", "connection"], ({ access, connection }) => {
    byId("guest").hidden = access?.owner !== false && connection.phase !== "private";
    setText("change-access", access?.owner ? "Forget the token" : "Enter the token");
  });
}

/** The token, and what a guest may do without it. @type {Feature} */
export const accessFeature = {
  start(app) {
    app.api.token = load("token");
    bindUnlock(app);
  },
};
