import { clamp, overlaps } from "../base/numbers.js";
import { extentOf } from "../base/spectrum.js";
import { activeReference } from "../model/reference.js";
import { showsHistory } from "../model/state.js";
import { PALETTE_SIZE, palette } from "./colours.js";

/** @import { ColourMapName } from "../model/state.js" */
/** @import { Density } from "../protocol/frame.js" */
/** @import { Drawing } from "./plot.js" */

/** Density values for hit rates of about 1 in 4000 and 1 in 3. Anything rarer still gets
 * FAINTEST. */
const RARE = 160;
const COMMON = 244;
const FAINTEST = 0.26;
/** Lets the traces and markers stand out in front. */
const OPACITY = 0.72;

/** An RGBA word for each byte of a density frame. @param {ColourMapName} name */
function densityColours(name) {
  const colours = new Uint32Array(palette(name).buffer);
  return Uint32Array.from({ length: 256 }, (_, hits) => {
    const strength = clamp((hits - RARE) / (COMMON - RARE), 0, 1) ** 2;
    const position = FAINTEST + (1 - FAINTEST) * strength;
    return hits === 0 ? 0 : colours[Math.round(position * (PALETTE_SIZE - 1))];
  });
}

/** The histogram of level against frequency, behind the traces. */
export class Persistence {
  #canvas = document.createElement("canvas");
  /** @type {{density: Density, colourMap: ColourMapName} | null} */
  #painted = null;

  /** @param {Drawing} drawing */
  draw({ canvas, layout, scales, scene }) {
    const { state } = scene;
    const { density } = scene.signal;
    if (!density || !state.persistence || activeReference(state) || showsHistory(state)) return;
    const extent = extentOf(density);
    if (!overlaps(extent, scene.range)) return;
    if (this.#painted?.density !== density || this.#painted.colourMap !== state.colourMap) {
      this.#paint(density, state.colourMap);
    }
    const lowest = density.lowestDbfs + scene.unit.offsetDb(density.noiseBandwidthHz);
    const [left, right] = [scales.x(extent.startHz), scales.x(extent.stopHz)];
    const [top, bottom] = [scales.y(lowest + density.levels * density.levelDb), scales.y(lowest)];
    canvas.within(layout.trace, () => {
      canvas.context.globalAlpha = OPACITY;
      canvas.context.drawImage(this.#canvas, left, top, right - left, bottom - top);
    });
  }

  /** @param {Density} density @param {ColourMapName} colourMap */
  #paint(density, colourMap) {
    const { bins, levels, shares } = density;
    const colours = densityColours(colourMap);
    const image = new ImageData(bins, levels);
    const pixels = new Uint32Array(image.data.buffer);
    for (let level = 0; level < levels; level++) {
      const row = (levels - 1 - level) * bins;
      for (let bin = 0; bin < bins; bin++)
        pixels[row + bin] = colours[shares[bin * levels + level]];
    }
    if (this.#canvas.width !== bins || this.#canvas.height !== levels) {
      Object.assign(this.#canvas, { width: bins, height: levels });
    }
    this.#canvas.getContext("2d")?.putImageData(image, 0, 0);
    this.#painted = { density, colourMap };
  }
}
