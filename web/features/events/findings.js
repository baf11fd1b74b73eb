// What an event was found to be, in words.
import { formatDuration, formatFixed, formatFrequency, formatHertz } from "../../base/format.js";

/** @import { RadioEvent } from "../../protocol/types.js" */

/** @type {Record<string, string>} */
export const MODULATIONS = {
  ook: "OOK",
  fsk: "FSK",
  psk: "PSK",
  am: "AM",
  fm: "FM",
  chirp: "Chirp",
  carrier: "Carrier",
  noise: "Noise",
  unknown: "Unknown",
};

/** @type {Record<string, string>} */
export const CODINGS = { pwm: "PWM", ppm: "PPM", manchester: "Manchester", nrz: "NRZ" };

/** "OOK PWM", "4-FSK", or "" if it was not analysed.
 * @param {Pick<RadioEvent, "modulation" | "coding"> & {levels?: number | null}} event */
export function typeOf({ modulation, coding, levels }) {
  if (!modulation) return "";
  const name = `${levels && levels > 2 ? `${levels}-` : ""}${MODULATIONS[modulation] ?? modulation}`;
  return coding ? `${name} ${CODINGS[coding] ?? coding}` : name;
}

/** Names and values, for those that apply. @param {RadioEvent} event @returns {string[][]} */
export function findingsOf(event) {
  /** @param {number[] | null} widths */
  const list = (widths) => widths?.map(formatDuration).join(", ");
  const dbm = event.peak_dbm === null ? "" : `, ${formatFixed(event.peak_dbm, 1)} dBm`;
  const rows = [
    ["Modulation", typeOf(event) || "Not analysed"],
    ["Symbol rate", event.symbol_rate_hz && `${Number(event.symbol_rate_hz.toPrecision(4))} baud`],
    ["Deviation", event.deviation_hz && `±${formatHertz(event.deviation_hz, 3)}`],
    ["Pulses", list(event.pulse_widths_s)],
    ["Gaps", list(event.gap_widths_s)],
    ["Carrier", event.carrier_hz && formatFrequency(event.carrier_hz, 100)],
    ["Bandwidth", formatHertz(event.bandwidth_hz, 3)],
    ["Duration", `${formatDuration(event.duration_s)}${event.id ? "" : " so far"}`],
    ["Peak", `${formatFixed(event.peak_dbfs, 1)} dBFS${dbm}${event.clipping ? ", clipped" : ""}`],
    ["SNR", `${formatFixed(event.snr_db, 0)} dB`],
  ];
  return /** @type {string[][]} */ (rows.filter(([, value]) => value));
}

/** The command that slices an undecoded device into bits, or "". @param {RadioEvent} event */
export function flexCommandOf({ messages, rtl_433_flex: flex, carrier_hz, frequency_hz }) {
  // It may come from another site, and goes into a shell.
  if (messages?.length || !flex || !/^[\w=,.-]+$/.test(flex)) return "";
  return `rtl_433 -f ${Number(((carrier_hz ?? frequency_hz) / 1e6).toFixed(3))}M -X '${flex}'`;
}
