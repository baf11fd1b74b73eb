// What the page says of a remote receiver: whose it is, and what only its own page can do.
import { sentenceOf } from "../../base/errors.js";
import { formatDuration } from "../../base/format.js";
import { backlogOf, isRemote, receiverStatusOf } from "../../model/state.js";
import { byId, setNote } from "../../ui/dom.js";

/** @import { State } from "../../model/state.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** A smaller offset may be the link's delay. */
const CLOCK_TOLERANCE_S = 2;

/** The address comes from the site, so only one of the web is ever linked. @param {State} state */
function showLinks(state) {
  const url = state.capabilities?.page_url ?? "";
  const isSafe = isRemote(state) && /^https?:\/\//i.test(url);
  for (const link of document.querySelectorAll("a.site-link")) {
    link.toggleAttribute("hidden", !isSafe);
    link.setAttribute("href", isSafe ? url : "");
  }
}

/** @param {State} state */
function showZoomLimit(state) {
  const isLimited = isRemote(state) && Boolean(state.appliedView?.refine_unavailable);
  byId("site-zoom").hidden = !isLimited || state.zoom === null || state.until !== null;
}

/** @param {State} state */
function showClock(state) {
  const offsetS = receiverStatusOf(state)?.site?.clock_offset_s ?? 0;
  const text = `Clock ${formatDuration(Math.round(Math.abs(offsetS)))} ${offsetS > 0 ? "ahead" : "behind"}`;
  setNote("site-clock", Math.abs(offsetS) > CLOCK_TOLERANCE_S ? text : "");
}

/** @param {State} state */
function showBacklog(state) {
  const status = receiverStatusOf(state);
  const [missingS, error] = [backlogOf(status), status?.replication?.error];
  const text = missingS ? `Catching up: ${formatDuration(missingS)}` : "";
  setNote("site-backlog", error ? "Not catching up" : text);
  byId("site-backlog").title = error
    ? sentenceOf(error)
    : "This much of the site’s history has yet to reach this hub.";
}

/** @type {Feature} */
export const sitesFeature = {
  start({ store }) {
    store.watch(["capabilities", "config", "receiverId"], showLinks);
    store.watch(["appliedView", "receiverId", "zoom", "until"], showZoomLimit);
    store.watch(["statuses", "receiverId"], showClock);
    store.watch(["statuses", "receiverId"], showBacklog);
  },
};
