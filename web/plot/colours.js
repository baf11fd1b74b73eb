/** @import { ColourMapName } from "../model/state.js" */

/** Evenly spaced stops, each lighter than the last. Inferno, viridis and cividis are sampled from
 * the public-domain maps of those names.
 * @type {Record<ColourMapName, string>} */
const STOPS = {
  night: "05070f 0d1b3f 14346f 155596 147aa8 1e9fa6 4fbf92 9bd878 e6e985 fffdf0",
  inferno: "000004 1b0c41 4a0c6b 781c6d a52c60 cf4446 ed6925 fb9b06 f7d13d fcffa4",
  viridis: "440154 482878 3e4989 31688e 26828e 1f9e89 35b779 6ece58 b5de2b fde725",
  cividis: "00224e 123570 3b496c 575d6d 707173 8a8678 a59c74 c3b369 e1cc55 fee838",
  grey: "000000 1b1b1b 303030 474747 5e5e5e 777777 919191 ababab c6c6c6 e2e2e2 ffffff",
};

export const PALETTE_SIZE = 256;

/** @param {ColourMapName} name */
export function colourStops(name) {
  return STOPS[name].split(" ").map((hex) => `#${hex}`);
}

/** RGBA, from the lowest level to the highest. @param {ColourMapName} name */
export function palette(name) {
  const stops = colourStops(name).map((hex) =>
    [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)),
  );
  const bytes = new Uint8ClampedArray(PALETTE_SIZE * 4).fill(255);
  for (let index = 0; index < PALETTE_SIZE; index++) {
    const position = (index / (PALETTE_SIZE - 1)) * (stops.length - 1);
    const below = Math.min(Math.floor(position), stops.length - 2);
    stops[below].forEach((value, channel) => {
      bytes[index * 4 + channel] = value + (stops[below + 1][channel] - value) * (position - below);
    });
  }
  return bytes;
}
