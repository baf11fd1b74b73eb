// Values that survive a reload. Names and formats must stay readable in later releases.
// Storage may be forbidden or full; the value is then not kept.

const FORMAT_VERSION = 1;

/** The path keeps apart several daemons behind one proxy. @param {string} name */
function keyOf(name) {
  return `spectrumd:${FORMAT_VERSION}:${new URL(".", location.href).pathname}:${name}`;
}

/** @typedef {"browser" | "tab"} Owner */

/** @param {Owner} owner */
const storageOf = (owner) => (owner === "tab" ? sessionStorage : localStorage);

/** @param {string} name @param {Owner} [owner] @returns {any} null if there is none */
export function load(name, owner = "browser") {
  try {
    return JSON.parse(storageOf(owner).getItem(keyOf(name)) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} name @param {unknown} value null removes it @param {Owner} [owner]
 * @returns {boolean} kept */
export function save(name, value, owner = "browser") {
  try {
    if (value === null) storageOf(owner).removeItem(keyOf(name));
    else storageOf(owner).setItem(keyOf(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
