/** Compiles a program and makes it current.
 * @param {WebGL2RenderingContext} gl @param {string} vertex @param {string} fragment */
export function useProgram(gl, vertex, fragment) {
  const program = gl.createProgram();
  /** @type {[number, string][]} */
  const stages = [
    [gl.VERTEX_SHADER, vertex],
    [gl.FRAGMENT_SHADER, fragment],
  ];
  const logs = stages.map(([type, source]) => {
    const shader = /** @type {WebGLShader} */ (gl.createShader(type));
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
    return gl.getShaderInfoLog(shader);
  });
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
    throw new Error([...logs, gl.getProgramInfoLog(program)].join("\n"));
  }
  gl.useProgram(program);
  return program;
}

/** An unfiltered texture that stays bound to its own unit. */
export class Texture {
  width = 0;
  height = 0;
  #gl;
  #unit;
  #format;

  /** @param {WebGL2RenderingContext} gl @param {number} unit
   * @param {[internal: number, channels: number, type: number]} format */
  constructor(gl, unit, format) {
    this.#gl = gl;
    this.#unit = gl.TEXTURE0 + unit;
    this.#format = format;
    gl.activeTexture(this.#unit);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  }

  /** Makes it at least this large. @param {number} width @param {number} height
   * @returns {boolean} true if its content was lost */
  reserve(width, height) {
    if (width <= this.width && height <= this.height) return false;
    const gl = this.#gl;
    const [internal, channels, type] = this.#format;
    this.width = Math.max(width, this.width);
    this.height = Math.max(height, this.height);
    gl.activeTexture(this.#unit);
    gl.texImage2D(gl.TEXTURE_2D, 0, internal, this.width, this.height, 0, channels, type, null);
    return true;
  }

  /** @param {ArrayBufferView} texels @param {number} width @param {number} [height]
   * @param {number} [y] */
  write(texels, width, height = 1, y = 0) {
    const gl = this.#gl;
    const [, channels, type] = this.#format;
    this.reserve(width, y + height);
    gl.activeTexture(this.#unit);
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, y, width, height, channels, type, texels);
  }
}
