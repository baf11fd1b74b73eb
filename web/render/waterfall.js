import { spanOf } from "../base/numbers.js";
import { activeReference } from "../state/reference.js";
import { ROW_CAPACITY } from "../state/rows.js";
import { resample, spectrumOn } from "../state/spectrum.js";
import { PALETTE_SIZE, palette } from "./colours.js";
import { Texture, useProgram } from "./gl.js";
import { FRAGMENT_SHADER, GAP, NOTHING, NO_ROW, VERTEX_SHADER } from "./shaders.js";

/** @import { Row } from "../state/rows.js" */
/** @import { Scene } from "../state/scene.js" */
/** @import { Drawing } from "./display.js" */

const FLOATS_PER_LINE = 8;
/** Old rows with bins this much wider hold so much more noise that they would glare: they go grey. */
const COARSE_RATIO = 8;

/** Colours rows on the GPU. The ring texture is only a cache of the rows on screen, so nothing is
 * uploaded while the tab is hidden, and a new Waterfall replaces one whose context was lost. */
export class Waterfall {
  #gl;
  #textures;
  #uniforms;
  /** The time of the row in each slot of the ring. @type {number[]} */
  #slots = [];
  #trace = "";
  #lines = new Float32Array(0);
  #colourMap = "";

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    const program = useProgram(gl, VERTEX_SHADER, FRAGMENT_SHADER);
    const locate = (/** @type {string} */ name) => gl.getUniformLocation(program, name);
    this.#gl = gl;
    this.#textures = {
      ring: new Texture(gl, 0, [gl.R32F, gl.RED, gl.FLOAT]),
      lines: new Texture(gl, 1, [gl.RGBA32F, gl.RGBA, gl.FLOAT]),
      reference: new Texture(gl, 2, [gl.R32F, gl.RED, gl.FLOAT]),
      palette: new Texture(gl, 3, [gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE]),
    };
    Object.keys(this.#textures).forEach((name, unit) => gl.uniform1i(locate(name), unit));
    this.#uniforms = {
      height: locate("height"),
      linePixels: locate("linePixels"),
      colourRange: locate("colourRange"),
    };
  }

  /** @param {Drawing} drawing */
  draw({ layout, scene, rows }) {
    const gl = this.#gl;
    const width = Math.round(layout.waterfall.width * layout.ratio);
    const height = Math.round(layout.waterfall.height * layout.ratio);
    if (gl.canvas.width !== width || gl.canvas.height !== height) {
      Object.assign(gl.canvas, { width, height });
    }
    this.#loadRows(rows, scene.state.waterfall);
    this.#loadLines(rows, scene, width, Math.ceil(height / layout.linePixels));
    this.#loadReference(scene, width);
    if (this.#colourMap !== scene.state.colourMap) {
      this.#colourMap = scene.state.colourMap;
      this.#textures.palette.write(palette(scene.state.colourMap), PALETTE_SIZE);
    }
    gl.uniform1i(this.#uniforms.height, height);
    gl.uniform1i(this.#uniforms.linePixels, layout.linePixels);
    gl.uniform2f(this.#uniforms.colourRange, scene.levels.black, scene.levels.white);
    gl.viewport(0, 0, width, height);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  /** @param {{row: Row}[]} rows @param {"mean" | "peak"} trace */
  #loadRows(rows, trace) {
    const { ring } = this.#textures;
    const widest = rows.reduce((bins, { row }) => Math.max(bins, row.data?.bins ?? 0), 1);
    const grown = ring.reserve(2 ** Math.ceil(Math.log2(widest)), ROW_CAPACITY);
    if (grown || trace !== this.#trace) this.#slots = [];
    this.#trace = trace;
    for (const { row } of rows) {
      const slot = row.serial % ROW_CAPACITY;
      if (!row.data || this.#slots[slot] === row.time) continue;
      ring.write(row.data[trace], row.data.bins, 1, slot);
      this.#slots[slot] = row.time;
    }
  }

  /** Tells the shader which row each line shows, and where that row's bins fall on screen.
   * @param {{row: Row, line: number}[]} rows @param {Scene} scene
   * @param {number} width @param {number} count */
  #loadLines(rows, { range, unit, signal }, width, count) {
    const coarseHz = (signal.frame?.noiseBandwidthHz ?? Infinity) * COARSE_RATIO;
    if (this.#lines.length !== count * FLOATS_PER_LINE) {
      this.#lines = new Float32Array(count * FLOATS_PER_LINE);
    }
    const lines = this.#lines.fill(NO_ROW);
    for (const { row, line } of rows) {
      const { data } = row;
      for (let covered = line; covered < Math.min(line + row.lines, count); covered++) {
        const at = covered * FLOATS_PER_LINE;
        lines[at] = data ? row.serial % ROW_CAPACITY : GAP;
        if (!data) continue;
        lines[at + 1] = data.bins;
        lines[at + 2] = unit.offsetDb(data.noiseBandwidthHz);
        lines[at + 3] = Number(data.noiseBandwidthHz > coarseHz);
        lines[at + 4] = (range.startHz - data.startHz) / data.binHz;
        lines[at + 5] = spanOf(range) / width / data.binHz;
      }
    }
    this.#textures.lines.write(lines, 2, count);
  }

  /** @param {Scene} scene @param {number} width */
  #loadReference({ state, range }, width) {
    const reference = activeReference(state);
    const columns = reference
      ? resample(spectrumOn(reference, reference[state.waterfall]), range, width).map((level) =>
          Number.isNaN(level) ? NOTHING : level,
        )
      : new Float32Array(width);
    this.#textures.reference.write(columns, width);
  }
}
