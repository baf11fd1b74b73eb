import { byId, setText } from "../../ui/dom.js";
import { switchReceiver } from "../stream/statuses.js";

/** @import { App } from "../../model/app.js" */

/** The list of receivers, shown where there are several. @param {App} app */
export function bindSwitcher(app) {
  const select = byId("receiver", HTMLSelectElement);
  select.addEventListener("change", () => switchReceiver(app, select.value));
  app.store.watch(["config", "receiverId", "statuses"], ({ config, receiverId, statuses }) => {
    const ids = Object.keys(config?.receivers ?? {});
    select.hidden = ids.length < 2;
    // Options are kept, so that an open list stays open.
    select.length = ids.length;
    ids.forEach((id, index) => {
      const state = statuses[id]?.state ?? "running";
      select.options[index].value = id;
      setText(
        select.options[index],
        state === "running" ? id : `${id} (${state === "archive" ? "log" : state})`,
      );
    });
    if (select.value !== receiverId) select.value = receiverId ?? "";
  });
}
