// The table of transmissions, each with its level at every receiver that heard it.
import { formatDuration, formatFixed, formatFrequency, formatTime } from "../../base/format.js";
import { toDecibels } from "../../base/numbers.js";
import { byId, create, setNote } from "../../ui/dom.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

/** @typedef {{receiver: string, peak_dbfs: number, peak_dbm: number | null, snr_db: number,
 *   bandwidth_hz: number}} Heard */
/** @typedef {{time: number, duration_s: number, frequency_hz: number, bandwidth_hz: number,
 *   modulation: string | null, heard: Heard[]}} Transmission */
/** @typedef {{receiver: string, offset_s: number | null, is_comparable: boolean}} SiteClock */

const LIMIT = 40;
/** With more receivers than this, a row lists its own. */
const MAX_COLUMNS = 8;
const MAX_LISTED = 12;

/** Since when each site that is away has sent nothing. @param {State} state */
function offlineSince({ statuses }) {
  const away = Object.entries(statuses).filter(([, one]) => one.site && one.state !== "running");
  return new Map(away.map(([id, one]) => [id, one.site?.last_frame ?? one.history?.to ?? 0]));
}

/** @param {SiteClock[]} clocks */
export function clockNote(clocks) {
  const parts = clocks.flatMap(({ receiver, offset_s: offsetS, is_comparable: isComparable }) => {
    if (isComparable || offsetS === null) return [];
    const size = formatDuration(Math.abs(offsetS));
    return [`${receiver} is ${size} ${offsetS > 0 ? "ahead" : "behind"}`];
  });
  if (parts.length === 0) return "";
  const whose = parts.length > 1 ? "their" : "its";
  return `The clock of ${parts.join(", and that of ")}. That is too much to tell whether ${whose} transmissions are those that others heard, so they have rows of their own.`;
}

/** In dB-Hz. Plain SNRs do not compare, since a stronger burst is measured in a wider band.
 * @param {Heard} one */
const carrierToNoise = (one) => one.snr_db + toDecibels(one.bandwidth_hz);

/** The one furthest over its noise is in bold, since levels depend on each receiver's gain.
 * @param {Transmission} transmission @param {string[] | null} columns @param {boolean} isDbm
 * @param {Map<string, number>} offline */
function levelCells({ heard, time }, columns, isDbm, offline) {
  /** @param {Heard} one */
  const levelText = (one) => formatFixed(isDbm ? Number(one.peak_dbm) : one.peak_dbfs, 1);
  const sorted = [...heard].sort((a, b) => carrierToNoise(b) - carrierToNoise(a));
  /** @param {Heard} one @param {string} text */
  const mark = (one, text) =>
    create(
      one === sorted[0] && heard.length > 1 ? "b" : "span",
      { title: `${formatFixed(one.snr_db, 0)} dB over the noise` },
      text,
    );
  if (columns) {
    return columns.map((id) => {
      const one = heard.find(({ receiver }) => receiver === id);
      const missing = time > (offline.get(id) ?? Infinity) ? "offline" : "–";
      return create("td", {}, one ? mark(one, levelText(one)) : missing);
    });
  }
  const listed = sorted
    .slice(0, MAX_LISTED)
    .map((one) => mark(one, `${one.receiver} ${levelText(one)}`));
  const more = sorted.length > MAX_LISTED ? [`and ${sorted.length - MAX_LISTED} more`] : [];
  return [create("td", { className: "heard" }, ...listed, ...more)];
}

/** @param {Transmission[]} transmissions @param {State} state */
function showTable(transmissions, state) {
  const { clock } = state;
  // Levels side by side need one unit.
  const isDbm = transmissions.every(({ heard }) => heard.every((one) => one.peak_dbm !== null));
  const offline = offlineSince(state);
  const ids = new Set(transmissions.flatMap(({ heard }) => heard.map((one) => one.receiver)));
  const columns = ids.size <= MAX_COLUMNS ? [...ids].sort() : null;
  const names = [clock === "utc" ? "UTC" : "Time", "Frequency", "Length", "Kind"];
  byId("overview-head").replaceChildren(
    ...[...names, ...(columns ?? ["Heard at"])].map((name) => create("th", { scope: "col" }, name)),
  );
  const rows = transmissions.map((one) => {
    const texts = [
      formatTime(one.time, clock, 1),
      formatFrequency(one.frequency_hz, one.bandwidth_hz < 1000 ? 100 : 1000),
      formatDuration(one.duration_s),
      one.modulation && one.modulation !== "unknown" ? one.modulation.toUpperCase() : "",
    ];
    const cells = texts.map((text) => create("td", {}, text));
    return create("tr", {}, ...cells, ...levelCells(one, columns, isDbm, offline));
  });
  byId("overview-rows").replaceChildren(...rows);
  byId("overview-table").hidden = rows.length === 0;
  const legend = `Peak levels in ${isDbm ? "dBm" : "dBFS"}. The one furthest over its noise is coloured. A dash means not heard, or not tuned there.`;
  setNote("overview-legend", rows.length ? legend : "");
}

/** @param {App} app @returns {() => Promise<void>} loads the table again */
export function bindTransmissions({ api, store }) {
  let shown = "";
  return async () => {
    const isShared = byId("overview-shared", HTMLInputElement).checked;
    const query = { limit: LIMIT, min_receivers: isShared ? 2 : 1 };
    const { transmissions, clocks } = await api.request("GET", "transmissions", { query });
    const none = isShared ? "Nothing was heard by several receivers" : "Nothing was heard";
    setNote("overview-none", transmissions.length ? "" : `${none} in the last ten minutes.`);
    setNote("overview-clocks", clockNote(clocks));
    // Rows that have not changed keep the reader's selection.
    const text = JSON.stringify([transmissions, store.state.clock, ...offlineSince(store.state)]);
    if (text !== shown || byId("overview-rows").childElementCount === 0)
      showTable(transmissions, store.state);
    shown = text;
  };
}
