// One receiver: its name and state over a small waterfall, as a link to its page.
import { formatDateTime } from "../../base/format.js";
import { clamp } from "../../base/numbers.js";
import { backlogOf } from "../../model/state.js";
import { PALETTE_SIZE } from "../../plot/colours.js";
import { create, setText } from "../../ui/dom.js";
import { rangeText, styleOf } from "./spectra.js";

/** @import { Clock } from "../../base/format.js" */
/** @import { ReceiverStatus } from "../../protocol/types.js" */
/** @import { Spectrum } from "./spectra.js" */

const LINES = 64;
const COLOUR_RANGE_DB = 45;
const NOISE_SHARE = 0.12;

/** @param {ReceiverStatus | undefined} status @param {Clock} clock */
export function stateOf(status, clock) {
  if (!status) return { text: "", severity: "" };
  const { state, site, history } = status;
  const running = `${status.sweep ? "Sweeping" : "Live"}${status.synthetic ? " (synthetic)" : ""}`;
  if (state === "running")
    return { text: backlogOf(status) ? `${running}, catching up` : running, severity: "good" };
  if (state === "archive") return { text: "Archive", severity: "" };
  if (state === "starting") return { text: "Starting", severity: "" };
  const word = site ? "Offline" : state === "ended" ? "Ended" : "No samples";
  const time = site?.last_frame ?? history?.to;
  const when = time ? formatDateTime(time, clock).slice(0, 16) : "";
  const since = `${state === "ended" ? "at" : "since"} ${when}${clock === "utc" ? " UTC" : ""}`;
  return { text: time ? `${word} ${since}` : word, severity: state === "ended" ? "" : "bad" };
}

export class Tile {
  #canvas = create("canvas", { width: 1, height: LINES });
  #name = create("b", {});
  #state = create("span", {});
  #band = create("span", {});
  #range = "";
  #noiseDb = NaN;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    const href = `#receiver=${encodeURIComponent(id)}`;
    this.element = create("a", { href }, this.#name, this.#canvas, this.#band, this.#state);
  }

  /** The id stays first, since a site chooses its own name.
   * @param {number} index @param {ReceiverStatus | undefined} status @param {Clock} clock */
  describe(index, status, clock) {
    const { text, severity } = stateOf(status, clock);
    setText(this.#name, status?.site?.name ? `${this.id}: ${status.site.name}` : this.id);
    setText(this.#state, text);
    this.#state.dataset.severity = severity;
    this.element.title = status?.error ?? "";
    this.element.classList.toggle("silent", severity !== "good");
    this.element.style.setProperty("--trace", styleOf(index).colour);
    this.element.style.setProperty("--dash", styleOf(index).border);
  }

  /** @param {Spectrum} spectrum @param {Uint8ClampedArray} colours */
  add({ range, peaks, mean }, colours) {
    const context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
    if (this.#range !== rangeText(range) || this.#canvas.width !== mean.length) {
      this.#range = rangeText(range);
      this.#canvas.width = mean.length;
      this.#noiseDb = NaN;
      setText(this.#band, this.#range);
    }
    for (const row of peaks) {
      const sorted = row.filter(Number.isFinite).sort((a, b) => a - b);
      const noiseDb = sorted[sorted.length >> 2];
      // Slowly, so that a rise of the whole band shows.
      this.#noiseDb = Number.isNaN(this.#noiseDb) ? noiseDb : 0.97 * this.#noiseDb + 0.03 * noiseDb;
      const line = context.createImageData(row.length, 1);
      row.forEach((level, column) => {
        const share = clamp(NOISE_SHARE + (level - this.#noiseDb) / COLOUR_RANGE_DB, 0, 1);
        const at = 4 * Math.round(share * (PALETTE_SIZE - 1));
        if (!Number.isNaN(at)) line.data.set(colours.subarray(at, at + 4), 4 * column);
      });
      context.drawImage(this.#canvas, 0, 1);
      context.putImageData(line, 0, 0);
    }
  }
}
