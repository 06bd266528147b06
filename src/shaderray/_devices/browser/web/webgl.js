// The engine for WebGL2: fragment shaders that draw into textures of integers.

import { inTexels, stagingSize, Table, TEXEL, WINDOW, wordsOf } from "./shared.js";

/**
 * Cuts a range of texels into rectangles that are the same in two textures, whose rows may differ.
 * @type {(count: number, first: number, bits: number, other?: number, otherBits?: number) => Generator<number[]>}
 * Each is the texels before it, its width and height, and its corner in either texture.
 */
function* rectangles(count, first, bits, other = first, otherBits = bits) {
  for (let done = 0; done < count; ) {
    const [x, otherX] = [(first + done) % (1 << bits), (other + done) % (1 << otherBits)];
    const width = Math.min(count - done, (1 << bits) - x, (1 << otherBits) - otherX);
    const height = bits === otherBits && width === 1 << bits ? (count - done) >> bits : 1;
    yield [done, width, height, x, (first + done) >> bits, otherX, (other + done) >> otherBits];
    done += width * height;
  }
}

/** @type {(fail: Fail, given?: HTMLCanvasElement | OffscreenCanvas) => WebGlEngine | undefined} */
export function openWebGl(fail, given) {
  const canvas =
    given ?? globalThis.document?.createElement("canvas") ?? (globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1));
  const gl = /** @type {HTMLCanvasElement} */ (canvas)?.getContext("webgl2", { antialias: false, depth: false });
  if (!gl) return;
  const { TEXTURE_2D, FRAMEBUFFER, RGBA_INTEGER, UNSIGNED_INT, PIXEL_PACK_BUFFER, UNIFORM_BUFFER } = gl;
  const side = gl.getParameter(gl.MAX_TEXTURE_SIZE);
  const parameters = gl.createBuffer();
  /** @type {Table<Surface>} */
  const surfaces = new Table();
  /** @type {Table<{ program: WebGLProgram, rowBits: WebGLUniformLocation | null }>} */
  const programs = new Table();
  /** @type {{ staging: WebGLBuffer, size: number }[]} Those that no read is using. */
  const idle = [];
  /** @type {WebGLShader | undefined} */
  let vertexShader;
  // Asking for errors waits for the GPU's process, so `watch` does it only until new buffers have been drawn to.
  let [hasDrawn, isProven] = [false, false];

  /** @type {() => never} */
  const lost = () => fail("the WebGL context was lost", "lost");
  const requireContext = () => gl.isContextLost() && lost();
  /** @type {(isDone: () => boolean) => Promise<void>} */
  const until = async (isDone) => {
    while (!gl.isContextLost() && !isDone()) await new Promise((resolve) => setTimeout(resolve));
    requireContext();
  };
  const check = () => {
    const errors = [];
    for (let error = gl.getError(); error && errors.length < 8; error = gl.getError()) errors.push(error);
    requireContext();
    if (errors.includes(gl.OUT_OF_MEMORY)) fail("the GPU is out of memory", "memory");
    if (errors.length) fail(`WebGL refused the work, with error ${errors[0]}`, "refused");
  };

  /** @type {(type: number, source: string) => WebGLShader} */
  const shaderOf = (type, source) => {
    const shader = gl.createShader(type) ?? lost();
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    return shader;
  };
  /** @type {(shader: Shader, vertex: string) => { program: WebGLProgram, finish: () => number }} */
  const startLinking = ({ source, names }, vertex) => {
    vertexShader ??= shaderOf(gl.VERTEX_SHADER, vertex);
    const [program, fragment] = [gl.createProgram(), shaderOf(gl.FRAGMENT_SHADER, source)];
    gl.attachShader(program, vertexShader);
    gl.attachShader(program, fragment);
    gl.linkProgram(program);
    const finish = () => {
      const isLinked = gl.getProgramParameter(program, gl.LINK_STATUS);
      const complaint = isLinked || gl.getShaderInfoLog(fragment) || gl.getProgramInfoLog(program);
      gl.deleteShader(fragment);
      if (!isLinked) {
        gl.deleteProgram(program);
        requireContext();
        fail(`a shader was refused: ${complaint}`, "shader");
      }
      gl.useProgram(program);
      for (const [unit, name] of names.slice(1).entries()) gl.uniform1i(gl.getUniformLocation(program, name), unit);
      return programs.add({ program, rowBits: gl.getUniformLocation(program, "row_bits") });
    };
    return { program, finish };
  };

  /** @type {(buffer: number, bytes: number, at: number) => Generator<number[]>} Binds it, to be read. */
  const areasToRead = (buffer, bytes, at) => {
    const { frame, bits } = surfaces.get(buffer);
    gl.bindFramebuffer(FRAMEBUFFER, frame);
    return rectangles(Math.ceil(bytes / TEXEL), at / TEXEL, bits);
  };
  /** @param {number} buffer */
  const free = (buffer) => {
    const { texture, frame } = surfaces.take(buffer);
    gl.deleteFramebuffer(frame);
    gl.deleteTexture(texture);
  };
  /** @param {number} shader */
  const forget = (shader) => gl.deleteProgram(programs.take(shader).program);
  const trim = () => {
    for (const { staging } of idle.splice(0)) gl.deleteBuffer(staging);
  };

  return {
    backend: "webgl",
    gl,
    check,
    free,
    forget,
    trim,
    raw: (buffer) => surfaces.get(buffer),
    flush: () => gl.flush(),
    create(bytes) {
      requireContext();
      // Caches hold squares of texels, so the narrower the rows, the closer those lie in the array.
      const texels = Math.ceil(bytes / TEXEL);
      const bits = Math.max(8, Math.ceil(Math.log2(texels / side)));
      if (1 << bits > side) {
        fail(`an array of ${bytes} bytes does not fit in this GPU's textures of ${side} by ${side}`, "memory");
      }
      const [texture, frame] = [gl.createTexture(), gl.createFramebuffer()];
      gl.bindTexture(TEXTURE_2D, texture);
      gl.texStorage2D(TEXTURE_2D, 1, gl.RGBA32UI, Math.min(texels, 1 << bits), Math.ceil(texels / (1 << bits)));
      // With the default filters an integer texture reads as zeros.
      gl.texParameteri(TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      gl.bindFramebuffer(FRAMEBUFFER, frame);
      gl.framebufferTexture2D(FRAMEBUFFER, gl.COLOR_ATTACHMENT0, TEXTURE_2D, texture, 0);
      hasDrawn = isProven = false;
      return surfaces.add({ texture, frame, bits });
    },
    async compile(shaders, vertex = "") {
      const parallel = gl.getExtension("KHR_parallel_shader_compile");
      const started = shaders.map((shader) => startLinking(shader, vertex));
      await until(
        () =>
          !parallel || started.every(({ program }) => gl.getProgramParameter(program, parallel.COMPLETION_STATUS_KHR)),
      );
      return started.map(({ finish }) => finish());
    },
    compileNow: (shader, vertex) => startLinking(shader, vertex).finish(),
    write(buffer, data, at = 0) {
      const { texture, bits } = surfaces.get(buffer);
      gl.bindTexture(TEXTURE_2D, texture);
      inTexels(data, (words, start) => {
        for (const [done, width, height, x, y] of rectangles(words.length / 4, (at + start) / TEXEL, bits)) {
          gl.texSubImage2D(TEXTURE_2D, 0, x, y, width, height, RGBA_INTEGER, UNSIGNED_INT, words, 4 * done);
        }
      });
    },
    copy(from, to, bytes, fromAt = 0, toAt = 0) {
      const [source, target] = [surfaces.get(from), surfaces.get(to)];
      gl.bindFramebuffer(FRAMEBUFFER, source.frame);
      gl.bindTexture(TEXTURE_2D, target.texture);
      const areas = rectangles(Math.ceil(bytes / TEXEL), fromAt / TEXEL, source.bits, toAt / TEXEL, target.bits);
      for (const [, width, height, x, y, toX, toY] of areas) {
        gl.copyTexSubImage2D(TEXTURE_2D, 0, toX, toY, x, y, width, height);
      }
    },
    run({ launches, words }) {
      gl.bindBuffer(UNIFORM_BUFFER, parameters);
      gl.bufferData(UNIFORM_BUFFER, words.byteLength + WINDOW, gl.DYNAMIC_DRAW);
      gl.bufferSubData(UNIFORM_BUFFER, 0, words);
      for (const { shader, buffers, offset, isBreak } of launches) {
        if (isBreak) gl.flush();
        const { program, rowBits } = programs.get(shader);
        const [output, ...inputs] = buffers.map((number) => surfaces.get(number));
        gl.useProgram(program);
        gl.bindFramebuffer(FRAMEBUFFER, output.frame);
        // The smallest rectangle that holds its share of the texels.
        const [first, count] = [words[offset / 4 + 1], words[offset / 4 + 2]];
        const [top, bottom] = [first >> output.bits, (first + count - 1) >> output.bits];
        if (top === bottom) gl.viewport(first - (top << output.bits), top, count, 1);
        else gl.viewport(0, top, 1 << output.bits, bottom - top + 1);
        for (const [unit, { texture }] of inputs.entries()) {
          gl.activeTexture(gl.TEXTURE0 + unit);
          gl.bindTexture(TEXTURE_2D, texture);
        }
        gl.uniform1uiv(rowBits, [output.bits, ...inputs.map(({ bits }) => bits)]);
        gl.bindBufferRange(UNIFORM_BUFFER, 0, parameters, offset, WINDOW);
        gl.drawArrays(gl.TRIANGLES, 0, 3);
      }
      hasDrawn = true;
    },
    // Reading into a buffer, and from that only after a fence, keeps the page from waiting for the GPU.
    async read(reads) {
      if (!reads.length) return;
      const taken = reads.map(({ buffer, bytes, at = 0 }) => {
        const size = stagingSize(bytes);
        const fitting = idle.findIndex((each) => each.size === size);
        const kept = fitting < 0 ? { staging: gl.createBuffer(), size } : idle.splice(fitting, 1)[0];
        gl.bindBuffer(PIXEL_PACK_BUFFER, kept.staging);
        if (fitting < 0) gl.bufferData(PIXEL_PACK_BUFFER, size, gl.STREAM_READ);
        for (const [done, width, height, x, y] of areasToRead(buffer, bytes, at)) {
          gl.readPixels(x, y, width, height, RGBA_INTEGER, UNSIGNED_INT, done * TEXEL);
        }
        return kept;
      });
      gl.bindBuffer(PIXEL_PACK_BUFFER, null);
      const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
      gl.flush();
      await until(() => !fence || gl.clientWaitSync(fence, 0, 0) !== gl.TIMEOUT_EXPIRED);
      gl.deleteSync(fence);
      for (const [k, { data, bytes }] of reads.entries()) {
        gl.bindBuffer(PIXEL_PACK_BUFFER, taken[k].staging);
        gl.getBufferSubData(PIXEL_PACK_BUFFER, 0, data.subarray(0, bytes));
      }
      gl.bindBuffer(PIXEL_PACK_BUFFER, null);
      idle.push(...taken);
    },
    readNow(buffer, data, at) {
      for (const [done, width, height, x, y] of areasToRead(buffer, data.length, at)) {
        gl.readPixels(x, y, width, height, RGBA_INTEGER, UNSIGNED_INT, wordsOf(data), 4 * done);
      }
      check();
    },
    /** @type {(work: () => any) => Promise<any>} */
    async watch(work) {
      requireContext();
      const working = work();
      gl.flush();
      const result = await working;
      if (isProven) requireContext();
      else check();
      isProven = hasDrawn;
      return result;
    },
    dispose() {
      [...surfaces.things.keys()].forEach(free);
      [...programs.things.keys()].forEach(forget);
      trim();
      gl.deleteBuffer(parameters);
      gl.deleteShader(vertexShader ?? null);
      if (!given && !gl.isContextLost()) gl.getExtension("WEBGL_lose_context")?.loseContext();
    },
  };
}
