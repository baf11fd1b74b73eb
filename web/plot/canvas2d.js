import { THEME } from "./theme.js";

/** @import { Box } from "./layout.js" */

/** @typedef {{colour?: string, align?: "left" | "center" | "right", boxed?: boolean}} TextStyle */

/** Draws on a canvas in CSS pixels, with lines that fall on whole device pixels. */
export class Canvas2d {
  /** Sizes the canvas, and clears it.
   * @param {HTMLCanvasElement} element @param {{width: number, height: number, ratio: number}}
   * size */
  constructor(element, { width, height, ratio }) {
    const [columns, rows] = [Math.round(width * ratio), Math.round(height * ratio)];
    if (element.width !== columns || element.height !== rows) {
      Object.assign(element, { width: columns, height: rows });
    }
    this.ratio = ratio;
    this.hairline = Math.max(Math.floor(ratio * 0.75), 1) / ratio;
    this.context = /** @type {CanvasRenderingContext2D} */ (element.getContext("2d"));
    this.context.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.context.clearRect(0, 0, width, height);
    this.context.font = `11px ${THEME.font}`;
    this.context.textBaseline = "middle";
  }

  /** @param {Box} box @param {string | CanvasGradient} paint */
  fill({ x, y, width, height }, paint) {
    this.context.fillStyle = paint;
    this.context.fillRect(x, y, width, height);
  }

  /** @param {number} x @param {number} y @param {number} height @param {string} colour */
  vertical(x, y, height, colour) {
    this.fill({ x: this.#snap(x), y, width: this.hairline, height }, colour);
  }

  /** @param {number} x @param {number} y @param {number} width @param {string} colour */
  horizontal(x, y, width, colour) {
    this.fill({ x, y: this.#snap(y), width, height: this.hairline }, colour);
  }

  /** @param {Box[]} boxes @param {string} colour */
  outline(boxes, colour) {
    const { context } = this;
    const half = this.hairline / 2;
    Object.assign(context, { strokeStyle: colour, lineWidth: this.hairline });
    for (const { x, y, width, height } of boxes) {
      const [left, top] = [this.#snap(x), this.#snap(y)];
      context.strokeRect(
        left + half,
        top + half,
        this.#snap(x + width) - left,
        this.#snap(y + height) - top,
      );
    }
  }

  /** @param {number[][]} points @param {string} colour @param {number[]} [dashes] */
  line(points, colour, dashes = []) {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, this.#snap(y) + this.hairline / 2);
    Object.assign(this.context, { strokeStyle: colour, lineWidth: Math.max(this.hairline, 0.75) });
    this.context.setLineDash(dashes);
    this.context.stroke();
    this.context.setLineDash([]);
  }

  /** Outlined, to show on any background.
   * @param {number[][]} corners @param {string} colour */
  polygon(corners, colour) {
    this.context.beginPath();
    for (const [x, y] of corners) this.context.lineTo(x, y);
    this.context.closePath();
    Object.assign(this.context, { fillStyle: colour, strokeStyle: THEME.plot, lineWidth: 2 });
    this.context.stroke();
    this.context.fill();
  }

  /** @param {string} text */
  measure(text) {
    return this.context.measureText(text).width;
  }

  /** Cuts text to a width; "" if hardly any would be left.
   * @param {string} text @param {number} width */
  shorten(text, width) {
    const whole = this.measure(text);
    if (whole <= width) return text;
    const letters = [...text];
    for (let kept = Math.floor((letters.length * width) / whole); kept >= 3; kept--) {
      const cut = `${letters.slice(0, kept).join("").trimEnd()}…`;
      if (this.measure(cut) <= width) return cut;
    }
    return "";
  }

  /** @param {string} text @param {number} x @param {number} y of its middle
   * @param {TextStyle} [style] */
  text(text, x, y, { colour = THEME.muted, align = "left", boxed = false } = {}) {
    if (boxed) {
      const width = this.measure(text);
      const left = x - width * { left: 0, center: 0.5, right: 1 }[align];
      this.fill({ x: left - 4, y: y - 8, width: width + 8, height: 16 }, THEME.labelBackground);
    }
    this.context.textAlign = align;
    this.context.fillStyle = colour;
    this.context.fillText(text, x, this.#snap(y + 1));
  }

  /** @param {Box} box @param {() => void} draw */
  within({ x, y, width, height }, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(x, y, width, height);
    this.context.clip();
    draw();
    this.context.restore();
  }

  /** @param {number} position */
  #snap(position) {
    return Math.floor(position * this.ratio) / this.ratio;
  }
}
