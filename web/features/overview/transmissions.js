// The table of transmissions, each with its level at every receiver that heard it.
import { formatDuration, formatFixed, formatFrequency, formatTime } from "../../base/format.js";
import { byId, create, setNote } from "../../ui/dom.js";

/** @import { App } from "../../model/app.js" */
/** @import { Clock } from "../../base/format.js" */

/** @typedef {{receiver: string, peak_dbfs: number, peak_dbm: number | null, snr_db: number}} Heard */
/** @typedef {{time: number, duration_s: number, frequency_hz: number, bandwidth_hz: number,
 *   modulation: string | null, heard: Heard[]}} Transmission */
/** @typedef {{receiver: string, offset_s: number | null, is_comparable: boolean}} SiteClock */

const LIMIT = 40;
/** With more receivers than this, a row lists its own. */
const MAX_COLUMNS = 8;
const MAX_LISTED = 12;

/** @param {Heard} heard */
const levelText = ({ peak_dbm: dbm, peak_dbfs: dbfs }) =>
  dbm === null ? `${formatFixed(dbfs, 1)} dBFS` : `${formatFixed(dbm, 1)} dBm`;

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

/** The best signal-to-noise ratio is in bold, since levels depend on each receiver's gain.
 * @param {Heard[]} heard @param {string[] | null} columns */
function levelCells(heard, columns) {
  const sorted = [...heard].sort((a, b) => b.snr_db - a.snr_db);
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
      return create("td", {}, one ? mark(one, levelText(one)) : "–");
    });
  }
  const listed = sorted
    .slice(0, MAX_LISTED)
    .map((one) => mark(one, `${one.receiver} ${levelText(one)}`));
  const more = sorted.length > MAX_LISTED ? [`and ${sorted.length - MAX_LISTED} more`] : [];
  return [create("td", { className: "heard" }, ...listed, ...more)];
}

/** @param {Transmission[]} transmissions @param {Clock} clock */
function showTable(transmissions, clock) {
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
    return create("tr", {}, ...cells, ...levelCells(one.heard, columns));
  });
  byId("overview-rows").replaceChildren(...rows);
  byId("overview-table").hidden = rows.length === 0;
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
    const text = JSON.stringify([transmissions, store.state.clock]);
    if (text !== shown || byId("overview-rows").childElementCount === 0)
      showTable(transmissions, store.state.clock);
    shown = text;
  };
}
