import { spanOf } from "../base/numbers.js";
import { activeReference, referenceColumns } from "../model/reference.js";
import { followsFrames } from "../model/scene.js";
import { showsHistory } from "../model/state.js";
import { PALETTE_SIZE, palette } from "./colours.js";
import { Texture, useProgram } from "./gl.js";
import { FRAGMENT_SHADER, GAP, LIVE_SLOTS, NOTHING, SLOTS, VERTEX_SHADER } from "./shaders.js";

/** @import { Row } from "../model/rows.js" */
/** @import { Scene } from "../model/scene.js" */
/** @import { Drawing } from "./plot.js" */

/** Rows with an RBW this much wider have a much higher noise floor, and are drawn in grey. */
const COARSE_RATIO = 8;

/** GPUs are not required to support NaN. @param {Float32Array} levels */
function withoutNaN(levels) {
  const plain = new Float32Array(levels);
  for (let bin = 0; bin < plain.length; bin++) if (Number.isNaN(plain[bin])) plain[bin] = NOTHING;
  return plain;
}

/** Colours rows on the GPU. The ring texture is only a cache of the rows on screen, so nothing is
 * uploaded while the tab is hidden, and a new Waterfall replaces one whose context was lost. */
export class Waterfall {
  #gl;
  #textures;
  #uniforms;
  /** The levels that the ring has. A slot is reused only once its row is gone.
   * @type {WeakSet<Float32Array>} */
  #loaded = new WeakSet();
  #trace = "";
  #rowGrids = new Float32Array(SLOTS * 4);
  #colourMap = "";

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    const program = useProgram(gl, VERTEX_SHADER, FRAGMENT_SHADER);
    const locate = (/** @type {string} */ name) => gl.getUniformLocation(program, name);
    this.#gl = gl;
    this.#textures = {
      ring: new Texture(gl, 0, [gl.R32F, gl.RED, gl.FLOAT]),
      lines: new Texture(gl, 1, [gl.RGBA32F, gl.RGBA, gl.FLOAT]),
      reference: new Texture(gl, 2, [gl.RGBA32F, gl.RGBA, gl.FLOAT]),
      palette: new Texture(gl, 3, [gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE]),
      rowGrids: new Texture(gl, 4, [gl.RGBA32F, gl.RGBA, gl.FLOAT]),
    };
    Object.keys(this.#textures).forEach((name, unit) => gl.uniform1i(locate(name), unit));
    this.#uniforms = {
      height: locate("height"),
      linePixels: locate("linePixels"),
      useMean: locate("useMean"),
      colourRange: locate("colourRange"),
    };
  }

  /** @param {Drawing} drawing */
  draw({ layout, scene }) {
    const gl = this.#gl;
    const width = Math.round(layout.waterfall.width * layout.ratio);
    const height = Math.round(layout.waterfall.height * layout.ratio);
    if (gl.canvas.width !== width || gl.canvas.height !== height) {
      Object.assign(gl.canvas, { width, height });
    }
    this.#loadRows(scene, width);
    this.#loadLines(scene);
    this.#loadReference(scene, width);
    if (this.#colourMap !== scene.state.colourMap) {
      this.#colourMap = scene.state.colourMap;
      this.#textures.palette.write(palette(scene.state.colourMap), PALETTE_SIZE);
    }
    gl.uniform1i(this.#uniforms.height, height);
    gl.uniform1i(this.#uniforms.linePixels, layout.linePixels);
    gl.uniform1i(this.#uniforms.useMean, Number(scene.state.waterfall === "mean"));
    gl.uniform2f(this.#uniforms.colourRange, scene.levels.colourMin, scene.levels.colourMax);
    gl.viewport(0, 0, width, height);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  /** Uploads the rows on screen that are new, and tells the shader where their bins fall.
   * @param {Scene} scene @param {number} width */
  #loadRows(scene, width) {
    const { ring, rowGrids } = this.#textures;
    const { signal, range, unit, state } = scene;
    const history = signal.history?.rows ?? [];
    const live = signal.rows.list.filter(
      ({ time, durationS }) => time < scene.period.to && time + durationS > scene.period.from,
    );
    const widest = live.reduce(
      (bins, row) => Math.max(bins, row.data.bins),
      history[0]?.data.bins ?? 1,
    );
    const grown = ring.reserve(2 ** Math.ceil(Math.log2(widest)), SLOTS);
    if (grown || state.waterfall !== this.#trace) this.#loaded = new WeakSet();
    this.#trace = state.waterfall;
    const fineHz = followsFrames(scene) ? signal.frame?.noiseBandwidthHz : undefined;

    /** @param {Row} row @param {number} slot */
    const load = ({ data }, slot) => {
      const levels = data[state.waterfall];
      if (levels && !this.#loaded.has(levels)) {
        ring.write(slot < LIVE_SLOTS ? levels : withoutNaN(levels), data.bins, 1, slot);
        this.#loaded.add(levels);
      }
      // A row that has no level in this unit is grey too.
      const offsetDb = unit.offsetDb(data.noiseBandwidthHz, data.acquisition);
      const coarse =
        Number.isNaN(offsetDb) || (fineHz && data.noiseBandwidthHz > fineHz * COARSE_RATIO);
      this.#rowGrids[slot * 4] = (range.startHz - data.startHz) / data.binHz;
      this.#rowGrids[slot * 4 + 1] = spanOf(range) / width / data.binHz;
      this.#rowGrids[slot * 4 + 2] = levels ? (coarse ? -data.bins : data.bins) : 0;
      this.#rowGrids[slot * 4 + 3] = Number.isNaN(offsetDb) ? unit.offsetDb(1) : offsetDb;
    };
    for (const row of live) load(row, row.serial % LIVE_SLOTS);
    history.forEach((row, index) => load(row, LIVE_SLOTS + index));
    rowGrids.write(this.#rowGrids, 1, SLOTS);
  }

  /** Tells the shader which rows each line shows. @param {Scene} scene */
  #loadLines({ lines, signal }) {
    const texels = new Float32Array(lines.length * 4);
    lines.forEach(({ live, history, isGap }, line) => {
      texels[line * 4] = (signal.rows.list[live.first]?.serial ?? 0) % LIVE_SLOTS;
      texels[line * 4 + 1] = isGap ? GAP : live.end - live.first;
      texels[line * 4 + 2] = LIVE_SLOTS + history.first;
      texels[line * 4 + 3] = history.end - history.first;
    });
    this.#textures.lines.write(texels, 1, lines.length);
  }

  /** @param {Scene} scene @param {number} width */
  #loadReference({ state, signal, range }, width) {
    const reference = activeReference(state);
    const grid = (showsHistory(state) ? signal.history?.rows[0]?.data : null) ?? signal.frame;
    const columns = reference
      ? withoutNaN(referenceColumns(grid ?? reference, reference, state.waterfall, range, width))
      : new Float32Array(4 * width);
    for (let x = 0; !reference && x < width; x++) {
      columns[4 * x + 1] = x;
      columns[4 * x + 2] = x + 1;
    }
    this.#textures.reference.write(columns, width);
  }
}
