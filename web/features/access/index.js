import { sentenceOf } from "../../base/errors.js";
import { load } from "../../base/storage.js";
import { byId, setNote, setText } from "../../ui/dom.js";
import { bindButton, bindForm } from "../../ui/fields.js";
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
    setNote("token-error", "");
  });
  bindForm(app, "unlock-dialog", () =>
    unlock(app, token.value).then(
      () => dialog.close(),
      (error) => setNote("token-error", sentenceOf(error)),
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
