// Draws a frame. All pieces are one mesh, which finds their poses in a texture.

import { ROW, SOURCES } from "./shaders.js";

/** The bytes of a vertex, and of a particle. */
const RECORD = 20;
const STATE_FLOATS = 12;

/**
 * @typedef {object} Look
 * @property {import("./camera.js").Camera} camera
 * @property {number} colouring The index of the colouring in its menu.
 * @property {number} top
 * @property {boolean[]} layers
 * @property {boolean} debris
 * @property {boolean} bonds
 * @property {number} picked A piece, or -1.
 * @property {number | null} floor
 */

export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} pieces
   * @param {Uint8Array[]} geometry Vertices and indices.
   */
  constructor(canvas, pieces, [vertices, indices]) {
    const gl = canvas.getContext("webgl2", { alpha: false });
    if (!gl) throw new Error("This browser has no WebGL 2, which the viewer needs.");
    this.gl = gl;
    this.canvas = canvas;
    this.programs = Object.fromEntries(
      Object.entries(SOURCES).map(([name, pair]) => [name, this.link(pair)]),
    );
    this.program = this.programs.pieces;
    this.rows = Math.ceil(pieces / ROW);
    this.states = new Float32Array(this.rows * ROW * STATE_FLOATS);
    for (const unit of [gl.TEXTURE0, gl.TEXTURE1]) {
      gl.activeTexture(unit);
      gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    }
    const { FLOAT, UNSIGNED_INT, UNSIGNED_BYTE } = gl;
    this.bonds = this.array(8, [
      [1, UNSIGNED_INT],
      [1, UNSIGNED_INT],
    ]);
    this.debris = [0, 1].map(() =>
      this.array(RECORD, [
        [4, FLOAT],
        [4, UNSIGNED_BYTE],
      ]),
    );
    this.mesh = this.array(RECORD, [
      [3, FLOAT],
      [1, UNSIGNED_INT],
      [4, UNSIGNED_BYTE],
    ]);
    this.mesh.fill(vertices);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, indices, gl.STATIC_DRAW);
    this.indexCount = indices.length / 4;
    this.frame = -1;
    this.pickTarget = this.onePixel();
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** @param {string[]} sources */
  link(sources) {
    const gl = this.gl;
    const program = gl.createProgram();
    sources.forEach((source, stage) => {
      const shader = gl.createShader(stage === 0 ? gl.VERTEX_SHADER : gl.FRAGMENT_SHADER);
      if (!shader) throw new Error("The graphics context was lost.");
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS))
        throw new Error(`${gl.getShaderInfoLog(shader)}`);
      gl.attachShader(program, shader);
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS))
      throw new Error(`${gl.getProgramInfoLog(program)}`);
    return program;
  }

  /**
   * @param {number} stride
   * @param {[number, number][]} attributes Each attribute's component count and type.
   */
  array(stride, attributes) {
    const gl = this.gl;
    const [layout, buffer] = [gl.createVertexArray(), gl.createBuffer()];
    gl.bindVertexArray(layout);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    let offset = 0;
    attributes.forEach(([count, type], location) => {
      gl.enableVertexAttribArray(location);
      if (type === gl.UNSIGNED_INT) gl.vertexAttribIPointer(location, count, type, stride, offset);
      else gl.vertexAttribPointer(location, count, type, type === gl.UNSIGNED_BYTE, stride, offset);
      offset += type === gl.UNSIGNED_BYTE ? count : 4 * count;
    });
    return {
      layout,
      buffer,
      count: 0,
      /** @param {Uint8Array} bytes */
      fill(bytes) {
        gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
        gl.bufferData(gl.ARRAY_BUFFER, bytes, gl.STATIC_DRAW);
        this.count = bytes.length / stride;
      },
    };
  }

  onePixel() {
    const gl = this.gl;
    const target = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    for (const [format, slot] of [
      [gl.RGBA8, gl.COLOR_ATTACHMENT0],
      [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT],
    ]) {
      const storage = gl.createRenderbuffer();
      gl.bindRenderbuffer(gl.RENDERBUFFER, storage);
      gl.renderbufferStorage(gl.RENDERBUFFER, format, 1, 1);
      gl.framebufferRenderbuffer(gl.FRAMEBUFFER, slot, gl.RENDERBUFFER, storage);
    }
    return target;
  }

  /** @param {import("./shot.js").Frame} frame */
  load({ number, states, bent, chips, dust }) {
    const gl = this.gl;
    this.frame = number;
    this.states.set(states);
    gl.activeTexture(gl.TEXTURE0);
    gl.texImage2D(
      gl.TEXTURE_2D,
      0,
      gl.RGBA32F,
      3 * ROW,
      this.rows,
      0,
      gl.RGBA,
      gl.FLOAT,
      this.states,
    );
    gl.bindBuffer(gl.ARRAY_BUFFER, this.mesh.buffer);
    if (bent.length > 0) gl.bufferSubData(gl.ARRAY_BUFFER, 0, bent);
    this.debris[0].fill(chips);
    this.debris[1].fill(dust);
  }

  /** @param {string} name */
  uniform(name) {
    return this.gl.getUniformLocation(this.program, name);
  }

  /**
   * @param {string} name
   * @param {Look} look
   */
  use(name, { camera }) {
    const gl = this.gl;
    this.program = this.programs[name];
    gl.useProgram(this.program);
    gl.uniform3fv(this.uniform("eye"), camera.eye());
    gl.uniformMatrix3fv(this.uniform("axes"), false, camera.axes().flat());
    gl.uniform3fv(this.uniform("lens"), camera.lens(this.canvas.width / this.canvas.height));
    gl.uniform1i(this.uniform("layers"), 1);
  }

  /**
   * @param {Look} look
   * @param {boolean} isPicking
   */
  drawPieces(look, isPicking) {
    const gl = this.gl;
    gl.activeTexture(gl.TEXTURE1);
    const shown = Float32Array.from(look.layers, Number);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.R32F, shown.length, 1, 0, gl.RED, gl.FLOAT, shown);
    this.use("pieces", look);
    gl.uniform1i(this.uniform("colouring"), look.colouring);
    gl.uniform1f(this.uniform("top"), look.top);
    gl.uniform1i(this.uniform("picked"), look.picked);
    gl.uniform1i(this.uniform("isPicking"), Number(isPicking));
    gl.disable(gl.BLEND);
    gl.enable(gl.DEPTH_TEST);
    gl.depthMask(true);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    gl.bindVertexArray(this.mesh.layout);
    gl.drawElements(gl.TRIANGLES, this.indexCount, gl.UNSIGNED_INT, 0);
  }

  /** @param {Look} look */
  draw(look) {
    const { gl, canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.viewport(0, 0, width, height);
    gl.disable(gl.DEPTH_TEST);
    gl.bindVertexArray(null);
    this.use("backdrop", look);
    gl.uniform1f(this.uniform("floorHeight"), look.floor ?? -1e30);
    gl.uniform1f(this.uniform("square"), 10 ** Math.floor(Math.log10(look.camera.distance / 3)));
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    if (this.frame < 0) return;
    this.drawPieces(look, false);
    gl.enable(gl.BLEND);
    if (look.debris) this.drawDebris(look);
    if (look.bonds) {
      // Bonds lie inside the pieces.
      gl.disable(gl.DEPTH_TEST);
      this.use("bonds", look);
      gl.uniform1i(this.uniform("frame"), this.frame);
      gl.bindVertexArray(this.bonds.layout);
      gl.drawArrays(gl.LINES, 0, this.bonds.count);
    }
  }

  /** @param {Look} look */
  drawDebris(look) {
    const gl = this.gl;
    this.use("debris", look);
    gl.uniform1f(this.uniform("height"), this.canvas.height);
    this.debris.forEach(({ layout, count }, isDust) => {
      gl.depthMask(!isDust);
      gl.uniform1i(this.uniform("isDust"), isDust);
      gl.bindVertexArray(layout);
      if (count > 0) gl.drawArrays(gl.POINTS, 0, count);
    });
  }

  /**
   * The piece at a place on the canvas, or -1.
   * @param {Look} look
   * @param {number} x
   * @param {number} y
   */
  pick(look, x, y) {
    const { gl, canvas } = this;
    const [left, top] = [x, y].map((at) => Math.floor(at * devicePixelRatio));
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.pickTarget);
    gl.viewport(-left, top + 1 - canvas.height, canvas.width, canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT);
    this.drawPieces(look, true);
    const pixel = new Uint8Array(4);
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return new Uint32Array(pixel.buffer)[0] - 1;
  }
}
