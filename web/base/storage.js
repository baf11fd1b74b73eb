// Values that survive a reload. Names and formats must stay readable in later releases.
// Storage may be forbidden or full; the value is then not kept.

const FORMAT_VERSION = 1;

/** The path keeps apart several daemons behind one proxy. @param {string} name */
function keyOf(name) {
  return `spectrumd:${FORMAT_VERSION}:${new URL(".", location.href).pathname}:${name}`;
}

/** @param {string} name @returns {any} null if there is none */
export function load(name) {
  try {
    return JSON.parse(localStorage.getItem(keyOf(name)) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} name @param {unknown} value null removes it @returns {boolean} kept */
export function save(name, value) {
  try {
    if (value === null) localStorage.removeItem(keyOf(name));
    else localStorage.setItem(keyOf(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
