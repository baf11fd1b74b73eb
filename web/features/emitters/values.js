// A decoder's fields in words.

/** They say who sent a message or how it was read, and not what it says. */
const ENVELOPE = ["decoder", "model", "id", "time", "protocol", "mic", "channel"];

/** rtl_433 ends the name of a reading with its unit. The first that fits counts. */
const UNITS = Object.entries({
  km_h: "km/h",
  mi_h: "mph",
  m_s: "m/s",
  mm_h: "mm/h",
  in_h: "in/h",
  C: "°C",
  F: "°F",
  deg: "°",
  mm: "mm",
  in: "in",
  hPa: "hPa",
  kPa: "kPa",
  PSI: "psi",
  lux: "lx",
  ppm: "ppm",
  kWh: "kWh",
  W: "W",
  mV: "mV",
  V: "V",
  A: "A",
});

/** @param {string} field @param {unknown} value */
function readingOf(field, value) {
  if (typeof value !== "number")
    return [field, typeof value === "string" ? value : JSON.stringify(value)];
  if (field === "battery_ok" && (value === 0 || value === 1))
    return ["battery", value ? "OK" : "low"];
  if (field === "humidity") return [field, `${value} %`];
  const [ending, unit] = UNITS.find(([name]) => field.endsWith(`_${name}`)) ?? [];
  if (!ending) return [field, String(value)];
  return [field.slice(0, -ending.length - 1), `${value}${unit === "°" ? "" : " "}${unit}`];
}

/** Names and values, such as "Temperature" and "21.3 °C". @param {Record<string, unknown>} message */
export function valuesOf(message) {
  return Object.entries(message)
    .filter(([field]) => !ENVELOPE.includes(field))
    .map(([field, value]) => readingOf(field, value))
    .map(([name, text]) => [
      name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " "),
      text,
    ]);
}
