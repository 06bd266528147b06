// Runs a plan on WebGPU or WebGL2: shaders, buffers and launches. It knows nothing of what they compute.

const EXPORTED = /** @type {Description} */ ({});

// Bundlers find files by this very form.
const URLS = {
  weights: new URL("weights.bin", import.meta.url),
  webgpu: new URL("webgpu.json", import.meta.url),
  webgl: new URL("webgl.json", import.meta.url),
};

// Each launch sees a window of one uniform buffer, at an aligned offset.
const WINDOW = 16384;
const ALIGNMENT = 256;
const TEXEL = 16;

/** @type {(message: string, kind?: ErrorConstructor) => never} */
const fail = (message, kind = Error) => {
  throw new kind(`${EXPORTED.name}: ${message}`);
};
/** @type {(bytes: number, unit: number) => number} */
const roundUp = (bytes, unit) => Math.ceil(bytes / unit) * unit;
/** @type {(value: unknown) => string} Unlike instanceof, this knows the arrays of other frames. */
const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
/** @type {(port: Port) => any} */
const arrayType = ({ dtype, array }) =>
  Reflect.get(globalThis, array) ?? fail(`${dtype} needs ${array}, which this browser lacks`);
/** @type {(data: Transfer["data"]) => data is Uint8Array<ArrayBuffer>} */
const onHost = (data) => data instanceof Uint8Array;

/** @type {(bytes: Uint8Array<ArrayBuffer>) => Uint32Array<ArrayBuffer>} Whole texels; a copy only if need be. */
function asWords(bytes) {
  if (bytes.byteOffset % 4 || bytes.length % TEXEL) {
    const padded = new Uint8Array(roundUp(bytes.length, TEXEL));
    padded.set(bytes);
    bytes = padded;
  }
  return new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
}

/** @type {(lengths: number[], unit: number) => number[]} Where each starts if laid end to end, then the total. */
function layOut(lengths, unit) {
  let end = 0;
  return [...lengths, 0].map((length) => {
    const start = end;
    end += roundUp(length, unit);
    return start;
  });
}

/** @param {string} source Each `$` is a new variable, and `$3` the one three before the newest. */
function named(source) {
  let newest = 0;
  return source.replace(/\$(\d*)/g, (_, back) => `v${back ? newest - back : ++newest}`);
}

/** @param {Plan} plan */
function packParameters({ launches }) {
  const lengths = launches.map(({ words }) => 4 * words.length);
  const offsets = layOut(lengths, ALIGNMENT);
  const words = new Uint32Array((offsets[launches.length] + WINDOW) / 4);
  for (const [k, launch] of launches.entries()) words.set(launch.words, offsets[k] / 4);
  return { offsets, words };
}

/** @type {(given?: GPUDevice) => Promise<Engine | undefined>} */
async function openWebGpu(given) {
  const device = given ?? (await (await globalThis.navigator?.gpu?.requestAdapter())?.requestDevice());
  if (!device) return;
  const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  /** @type {GPUBuffer[]} */
  const owned = [];
  /** @type {GPUBuffer[]} Staging buffers that no call is using. */
  const idle = [];
  /** @type {Dispatch[]} */
  let steps = [];
  let breaks = new Set();
  let isLost = false;
  device.lost.then(() => {
    isLost = true;
  });
  /** @type {() => never} */
  const lost = () => fail("the WebGPU device was lost; load the module again");

  /** @type {(size: number, usage: number) => GPUBuffer} */
  const create = (size, usage) => owned[owned.push(device.createBuffer({ size, usage })) - 1];

  /** @type {(work: () => void) => Promise<void>} WebGPU throws nothing: a refused command just does not run. */
  const watched = async (work) => {
    device.pushErrorScope("out-of-memory");
    device.pushErrorScope("validation");
    let scopes;
    try {
      work();
    } finally {
      scopes = Promise.all([device.popErrorScope(), device.popErrorScope()]);
    }
    const [invalid, full] = await scopes.catch(lost);
    if (isLost) lost();
    if (full) fail("the GPU is out of memory");
    if (invalid) fail(`WebGPU refused the work: ${invalid.message}`);
  };

  /** @type {(transfer: Transfer) => void} */
  const upload = ({ buffer, data }) => {
    if (onHost(data)) device.queue.writeBuffer(owned[buffer], 0, asWords(data));
  };

  return {
    backend: "webgpu",
    device,
    upload,
    async prepare(plan) {
      const compiling = plan.shaders.map(async ({ source, names, written }) => {
        /** @type {GPUBufferBindingType[]} */
        const types = ["uniform", ...names.map((_, k) => (k < written ? "storage" : "read-only-storage"))];
        const entries = types.map((type, binding) => ({
          binding,
          visibility: GPUShaderStage.COMPUTE,
          buffer: { type },
        }));
        const layout = device.createBindGroupLayout({ entries });
        const pipeline = await device.createComputePipelineAsync({
          layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
          compute: { module: device.createShaderModule({ code: named(source) }), entryPoint: "main" },
        });
        return { layout, pipeline };
      });
      const compiled = await Promise.all(compiling).catch((error) => fail(`a shader was refused: ${error.message}`));
      await watched(() => {
        for (const size of plan.sizes) create(roundUp(size, TEXEL), STORAGE | COPY_SRC | COPY_DST);
        const { offsets, words } = packParameters(plan);
        const parameters = create(words.byteLength, UNIFORM | COPY_DST);
        device.queue.writeBuffer(parameters, 0, words);
        breaks = new Set(plan.breaks);
        steps = plan.launches.map(({ shader, buffers, grid }, k) => {
          const window = { buffer: parameters, offset: offsets[k], size: WINDOW };
          const resources = [window, ...buffers.map((number) => ({ buffer: owned[number] }))];
          const entries = resources.map((resource, binding) => ({ binding, resource }));
          const { layout, pipeline } = compiled[shader];
          return { pipeline, grid, group: device.createBindGroup({ layout, entries }) };
        });
      });
    },
    async run(uploads, downloads) {
      /** @type {[GPUBuffer, Uint8Array][]} */
      const reads = [];
      const submitted = watched(() => {
        let encoder = device.createCommandEncoder();
        for (const transfer of uploads) {
          const { buffer, data, bytes, at = 0 } = transfer;
          if (onHost(data)) upload(transfer);
          else encoder.copyBufferToBuffer(data, at, owned[buffer], 0, roundUp(bytes, 4));
        }
        let pass = encoder.beginComputePass();
        for (const [k, { pipeline, group, grid }] of steps.entries()) {
          if (breaks.has(k)) {
            pass.end();
            device.queue.submit([encoder.finish()]);
            encoder = device.createCommandEncoder();
            pass = encoder.beginComputePass();
          }
          pass.setPipeline(pipeline);
          pass.setBindGroup(0, group);
          pass.dispatchWorkgroups(...grid);
        }
        pass.end();
        for (const { buffer, data, bytes, at = 0 } of downloads) {
          const size = roundUp(bytes, 4);
          if (onHost(data)) {
            const fitting = idle.findIndex((each) => each.size === size);
            const staging = fitting < 0 ? create(size, MAP_READ | COPY_DST) : idle.splice(fitting, 1)[0];
            encoder.copyBufferToBuffer(owned[buffer], 0, staging, 0, size);
            reads.push([staging, data]);
          } else encoder.copyBufferToBuffer(owned[buffer], 0, data, at, size);
        }
        device.queue.submit([encoder.finish()]);
      });
      const reading = reads.map(async ([staging, data]) => {
        await staging.mapAsync(GPUMapMode.READ);
        data.set(new Uint8Array(staging.getMappedRange(), 0, data.length));
        staging.unmap();
        idle.push(staging);
      });
      const [sent, ...read] = await Promise.allSettled([submitted, ...reading]);
      if (sent.status === "rejected") throw sent.reason;
      if (read.some(({ status }) => status === "rejected")) lost();
    },
    dispose() {
      for (const buffer of owned) buffer.destroy();
      steps = [];
      if (!given) device.destroy();
    },
  };
}

/** @type {() => Engine | undefined} */
function openWebGl() {
  const canvas =
    globalThis.document?.createElement("canvas") ?? (globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1));
  const gl = /** @type {HTMLCanvasElement} */ (canvas)?.getContext("webgl2", { antialias: false, depth: false });
  if (!gl) return;
  const { TEXTURE_2D, FRAMEBUFFER, RGBA_INTEGER, UNSIGNED_INT, PIXEL_PACK_BUFFER, UNIFORM_BUFFER } = gl;
  const parameters = gl.createBuffer();
  /** @type {Draw[]} */
  let steps = [];
  /** @type {Surface[]} */
  let surfaces = [];
  /** @type {Program[]} */
  let programs = [];
  /** @type {WebGLBuffer[]} Staging buffers that no call is using. */
  const idle = [];
  let isProven = false;

  const requireContext = () => gl.isContextLost() && fail("the WebGL context was lost; load the module again");
  /** @type {(isDone: () => boolean) => Promise<void>} */
  const until = async (isDone) => {
    while (!gl.isContextLost() && !isDone()) await new Promise((resolve) => setTimeout(resolve));
    requireContext();
  };
  // Asking waits for the GPU's process, so it is done only at the start.
  const requireNoError = () => {
    const error = gl.getError();
    requireContext();
    if (error)
      fail(error === gl.OUT_OF_MEMORY ? "the GPU is out of memory" : `WebGL refused the work, with error ${error}`);
  };

  /** @type {(buffer: number, first: number, count: number) => [number, number, number, number]} */
  const rectangle = (buffer, first, count) => {
    const { bits } = surfaces[buffer];
    const top = first >> bits;
    const rows = ((first + count - 1) >> bits) - top + 1;
    return rows === 1 ? [first - (top << bits), top, count, 1] : [0, top, 1 << bits, rows];
  };

  /** @type {(transfer: Transfer) => void} */
  const upload = ({ buffer, data }) => {
    const { texture, bits } = surfaces[buffer];
    const source = asWords(/** @type {Uint8Array<ArrayBuffer>} */ (data));
    const rows = source.length >> (bits + 2);
    const rest = source.length / 4 - (rows << bits);
    gl.bindTexture(TEXTURE_2D, texture);
    if (rows) gl.texSubImage2D(TEXTURE_2D, 0, 0, 0, 1 << bits, rows, RGBA_INTEGER, UNSIGNED_INT, source, 0);
    if (rest) gl.texSubImage2D(TEXTURE_2D, 0, 0, rows, rest, 1, RGBA_INTEGER, UNSIGNED_INT, source, rows << (bits + 2));
  };

  /** @type {(type: number, source: string) => WebGLShader} */
  const compile = (type, source) => {
    const shader = gl.createShader(type) ?? fail("the WebGL context was lost");
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    return shader;
  };

  /** @type {(size: number, side: number) => Surface} */
  const allocate = (size, side) => {
    // Caches hold squares of texels, so the narrower the rows, the closer those lie in the array.
    const texels = Math.ceil(size / TEXEL);
    const bits = Math.max(8, Math.ceil(Math.log2(texels / side)));
    if (1 << bits > side) fail(`an array of ${size} bytes does not fit in this GPU's textures of ${side} by ${side}`);
    const surface = { texture: gl.createTexture(), frame: gl.createFramebuffer(), bits };
    gl.bindTexture(TEXTURE_2D, surface.texture);
    gl.texStorage2D(TEXTURE_2D, 1, gl.RGBA32UI, Math.min(texels, 1 << bits), Math.ceil(texels / (1 << bits)));
    // With the default filters an integer texture reads as zeros.
    gl.texParameteri(TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    gl.bindFramebuffer(FRAMEBUFFER, surface.frame);
    gl.framebufferTexture2D(FRAMEBUFFER, gl.COLOR_ATTACHMENT0, TEXTURE_2D, surface.texture, 0);
    return surface;
  };

  return {
    backend: "webgl",
    upload,
    async prepare(plan) {
      const parallel = gl.getExtension("KHR_parallel_shader_compile");
      const vertex = compile(gl.VERTEX_SHADER, plan.vertex ?? "");
      const shaders = plan.shaders.map(({ source }) => compile(gl.FRAGMENT_SHADER, named(source)));
      const linked = shaders.map((shader) => {
        const program = gl.createProgram();
        gl.attachShader(program, vertex);
        gl.attachShader(program, shader);
        gl.linkProgram(program);
        return program;
      });
      await until(
        () => !parallel || linked.every((each) => gl.getProgramParameter(each, parallel.COMPLETION_STATUS_KHR)),
      );
      programs = linked.map((program, k) => {
        if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
          requireContext();
          fail(`a shader was refused: ${gl.getShaderInfoLog(shaders[k]) || gl.getProgramInfoLog(program)}`);
        }
        gl.useProgram(program);
        for (const [unit, name] of plan.shaders[k].names.slice(1).entries()) {
          gl.uniform1i(gl.getUniformLocation(program, name), unit);
        }
        return { program, rowBits: gl.getUniformLocation(program, "row_bits") };
      });
      const side = gl.getParameter(gl.MAX_TEXTURE_SIZE);
      requireContext();
      surfaces = plan.sizes.map((size) => allocate(size, side));
      const { offsets, words } = packParameters(plan);
      steps = plan.launches.map((launch, k) => ({ ...launch, offset: offsets[k], isBreak: plan.breaks.includes(k) }));
      gl.bindBuffer(UNIFORM_BUFFER, parameters);
      gl.bufferData(UNIFORM_BUFFER, words, gl.STATIC_DRAW);
      requireNoError();
    },
    async run(uploads, downloads) {
      requireContext();
      uploads.forEach(upload);
      for (const { shader, buffers, words, offset, isBreak } of steps) {
        if (isBreak) gl.flush();
        const [output, ...inputs] = buffers.map((number) => surfaces[number]);
        gl.useProgram(programs[shader].program);
        gl.bindFramebuffer(FRAMEBUFFER, output.frame);
        gl.viewport(...rectangle(buffers[0], words[1], words[2]));
        for (const [unit, { texture }] of inputs.entries()) {
          gl.activeTexture(gl.TEXTURE0 + unit);
          gl.bindTexture(TEXTURE_2D, texture);
        }
        gl.uniform1uiv(programs[shader].rowBits, [output.bits, ...inputs.map(({ bits }) => bits)]);
        gl.bindBufferRange(UNIFORM_BUFFER, 0, parameters, offset, WINDOW);
        gl.drawArrays(gl.TRIANGLES, 0, 3);
      }
      // Reading into a buffer, and from that only after a fence, keeps the page from waiting for the GPU.
      const areas = downloads.map(({ buffer, bytes }) => rectangle(buffer, 0, Math.ceil(bytes / TEXEL)));
      const lengths = areas.map(([, , width, height]) => width * height * TEXEL);
      const starts = layOut(lengths, TEXEL);
      const kept = idle.pop();
      const staging = kept ?? gl.createBuffer();
      gl.bindBuffer(PIXEL_PACK_BUFFER, staging);
      if (!kept) gl.bufferData(PIXEL_PACK_BUFFER, starts[areas.length], gl.STREAM_READ);
      for (const [k, { buffer }] of downloads.entries()) {
        gl.bindFramebuffer(FRAMEBUFFER, surfaces[buffer].frame);
        gl.readPixels(...areas[k], RGBA_INTEGER, UNSIGNED_INT, starts[k]);
      }
      const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
      gl.flush();
      await until(() => !fence || gl.clientWaitSync(fence, 0, 0) !== gl.TIMEOUT_EXPIRED);
      gl.deleteSync(fence);
      gl.bindBuffer(PIXEL_PACK_BUFFER, staging);
      for (const [k, { data }] of downloads.entries()) {
        if (onHost(data)) gl.getBufferSubData(PIXEL_PACK_BUFFER, starts[k], data);
      }
      idle.push(staging);
      requireContext();
      if (!isProven) requireNoError();
      isProven = true;
    },
    dispose: () => gl.isContextLost() || gl.getExtension("WEBGL_lose_context")?.loseContext(),
  };
}

/** @param {keyof typeof URLS} name */
async function fetchFile(name) {
  const url = URLS[name];
  /** @type {(error: Error) => never} */
  const unreachable = (error) => fail(`cannot fetch ${url}: ${error.message}`);
  const response = await fetch(url).catch(unreachable);
  if (!response.ok) fail(`cannot fetch ${url}: status ${response.status}`);
  const file = new Uint8Array(await response.arrayBuffer().catch(unreachable));
  const { header, bytes } = EXPORTED.files[name];
  if (!header.startsWith(String.fromCharCode(...file.subarray(0, header.length)))) {
    fail(`${url} does not belong to this index.js; one of them may be left from another export, or in a cache`);
  }
  if (file.length !== bytes) fail(`${url} is truncated or damaged: it has ${file.length} bytes, not ${bytes}`);
  return file;
}

/** @type {(value: GPUBuffer, port: Port, label: string, usages: ("COPY_SRC" | "COPY_DST")[]) => GPUBuffer} */
function checkedBuffer(value, port, label, usages) {
  const bytes = roundUp(port.bytes, 4);
  if (kindOf(value) !== "GPUBuffer") fail(`${label} must be a GPUBuffer, not ${kindOf(value)}`, TypeError);
  if (value.size < bytes) fail(`${label} needs ${bytes} bytes, but its GPUBuffer has ${value.size}`, RangeError);
  for (const usage of usages) {
    if (!(value.usage & GPUBufferUsage[usage])) fail(`${label} needs a GPUBuffer with the usage ${usage}`, TypeError);
  }
  return value;
}

/** @type {(value: any, port: Port, label: string) => Uint8Array<ArrayBuffer>} */
function checkedBytes(value, port, label) {
  const type = arrayType(port);
  const length = port.bytes / type.BYTES_PER_ELEMENT;
  if (!port.shape.length && ["number", "bigint", "boolean"].includes(typeof value)) {
    const number = value;
    const isWhole = !/float|complex/.test(port.dtype);
    value = new type(length);
    value[0] = type.name.startsWith("Big") ? BigInt(Number.isInteger(Number(number)) ? number : 0) : Number(number);
    // biome-ignore lint/suspicious/noDoubleEquals: this compares numbers, bigints and booleans by value
    if (isWhole && value[0] != number) fail(`${label} is ${port.dtype}, which cannot hold ${number}`, RangeError);
  }
  const kind = kindOf(value);
  const wanted = `${label} must be a ${type.name} of length ${length}, for ${port.dtype} of shape [${port.shape}]`;
  if (kind.replace("Clamped", "") !== type.name) fail(`${wanted}; got ${kind}`, TypeError);
  if (value.length !== length) fail(`${wanted}; got length ${value.length}`, RangeError);
  const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  if (port.dtype === "bool" && bytes.some((byte) => byte > 1)) fail(`${label} must hold only 0 and 1`, RangeError);
  return bytes;
}

/** @type {(a: Transfer["data"], b: Transfer["data"]) => boolean} */
const overlap = (a, b) =>
  onHost(a) && onHost(b)
    ? a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.length && b.byteOffset < a.byteOffset + a.length
    : a === b;

/** @type {(options: object, known: string[]) => void} */
function requireKnown(options, known) {
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray !== undefined) fail(`unknown option ${stray}; there is only ${known.join(" and ")}`, TypeError);
}

/** @type {(engine: Engine, plan: Plan, args: any[]) => Promise<object[]>} */
async function call(engine, plan, args) {
  const { inputs, outputs } = EXPORTED;
  const options = args.length === inputs.length + 1 && kindOf(args.at(-1)) === "Object" ? args.pop() : {};
  if (args.length !== inputs.length) fail(`takes ${inputs.length} inputs, not ${args.length}`, TypeError);
  requireKnown(options, ["out"]);
  const { out = outputs.map(() => null) } = options;
  if (out?.length !== outputs.length) fail(`out must list ${outputs.length} GPUBuffers or nulls`, TypeError);
  if (!engine.device && [...args, ...out].some((value) => kindOf(value) === "GPUBuffer")) {
    fail("a GPUBuffer needs the webgpu backend", TypeError);
  }
  const sources = inputs.map((port, k) => {
    const label = `input ${k} (${port.name})`;
    if (kindOf(args[k]) !== "GPUBuffer") return checkedBytes(args[k], port, label);
    return checkedBuffer(args[k], port, label, plan.updates[k] === null ? ["COPY_SRC"] : ["COPY_SRC", "COPY_DST"]);
  });
  const updated = sources.map((source, k) => {
    if (plan.updates[k] === null) return source;
    const other = sources.findIndex((each, n) => n !== k && overlap(each, source));
    if (other >= 0) fail(`input ${k} is written to, so it must not overlap input ${other}`, TypeError);
    return onHost(source) ? new Uint8Array(source.length) : source;
  });
  const targets = outputs.map((port, k) =>
    out[k] ? checkedBuffer(out[k], port, `out[${k}]`, ["COPY_DST"]) : new Uint8Array(port.bytes),
  );
  /** @type {(buffers: (number | null)[], ports: Port[], data: Transfer["data"][]) => Transfer[]} */
  const transfers = (buffers, ports, data) =>
    buffers.flatMap((first, k) => {
      const found = [];
      for (let at = 0; first !== null && at < ports[k].bytes; at += plan.part) {
        const bytes = Math.min(plan.part, ports[k].bytes - at);
        found.push({ buffer: first++, bytes, at, data: onHost(data[k]) ? data[k].subarray(at, at + bytes) : data[k] });
      }
      return found;
    });
  const flags = plan.checks.map((check) => ({ ...check, data: new Uint8Array(new ArrayBuffer(8), 0, check.bytes) }));
  const downloads = [
    ...transfers(plan.outputs, outputs, targets),
    ...transfers(plan.updates, inputs, updated),
    ...flags,
  ];

  await engine.run(transfers(plan.inputs, inputs, sources), downloads);

  for (const { data, limit, message } of flags) {
    const [code] = new BigUint64Array(data.buffer);
    // Indices are coded in the order 0, -1, 1, -2 ...
    if (code >= limit) fail(message.join(`${(code >> 1n) ^ -(code & 1n)}`), RangeError);
  }
  for (const [k, source] of sources.entries()) {
    const data = updated[k];
    if (data !== source && onHost(source) && onHost(data)) source.set(data);
  }
  return outputs.map((port, k) => {
    const data = targets[k];
    return {
      data: onHost(data) ? new (arrayType(port))(data.buffer) : data,
      shape: [...port.shape],
      dtype: port.dtype,
    };
  });
}

/** @param {{ backend?: string, device?: GPUDevice }} options */
export async function load(options = {}) {
  if (kindOf(options) !== "Object") fail(`load takes an object of options, not ${kindOf(options)}`, TypeError);
  requireKnown(options, ["backend", "device"]);
  const { backend, device } = options;
  if (![undefined, "webgpu", "webgl"].includes(backend))
    fail(`backend is "webgpu" or "webgl", not ${backend}`, TypeError);
  if (device !== undefined && (kindOf(device) !== "GPUDevice" || backend === "webgl")) {
    fail("device must be a GPUDevice, and needs the webgpu backend", TypeError);
  }
  [...EXPORTED.inputs, ...EXPORTED.outputs].forEach(arrayType);
  const engine =
    (backend === "webgl" ? undefined : await openWebGpu(device)) ??
    (backend === "webgpu" ? undefined : openWebGl()) ??
    fail(`this browser has ${backend ? `no ${backend} backend` : "neither WebGPU nor WebGL2"}`);

  const prepare = async () => {
    const plan = /** @type {Plan} */ (JSON.parse(new TextDecoder().decode(await fetchFile(engine.backend))));
    await engine.prepare(plan);
    return plan;
  };
  const preparing = prepare();
  try {
    const [weights, plan] = await Promise.all([fetchFile("weights"), preparing]);
    for (const { buffer, start, bytes } of plan.weights) {
      engine.upload({ buffer, bytes, data: weights.subarray(start, start + bytes) });
    }
    return callable(engine, plan);
  } catch (error) {
    preparing.then(engine.dispose, engine.dispose);
    throw error;
  }
}

/** @type {(engine: Engine, plan: Plan) => object} */
function callable(engine, plan) {
  let isDisposed = false;
  const requireAlive = () => isDisposed && fail("it has been disposed");
  /** @param {any[]} args */
  const fn = async (...args) => {
    requireAlive();
    return call(engine, plan, args).finally(requireAlive);
  };
  const dispose = () => {
    isDisposed = true;
    engine.dispose();
  };
  const [inputs, outputs] = [EXPORTED.inputs, EXPORTED.outputs].map((ports) =>
    ports.map(({ name, shape, dtype }) => ({ name, shape: [...shape], dtype })),
  );
  Object.defineProperty(fn, "name", { value: EXPORTED.name });
  return Object.assign(fn, { inputs, outputs, backend: engine.backend, device: engine.device, dispose });
}
