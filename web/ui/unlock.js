import { lock, unlock } from "../actions/access.js";
import { sentenceOf } from "../base/errors.js";
import { byId, setNote, setText } from "./dom.js";
import { bindButton } from "./fields.js";

/** @import { App } from "../actions/app.js" */

/** @param {App} app */
export function bindUnlock(app) {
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
  dialog.addEventListener("submit", (event) => {
    event.preventDefault();
    unlock(app, token.value).then(
      () => dialog.close(),
      (error) => setNote("token-error", sentenceOf(error)),
    );
  });
  app.store.watch(["access"], ({ access }) => {
    byId("guest").hidden = access?.owner !== false;
    setText("change-access", access?.owner ? "Forget the token" : "Enter the token");
  });
}
