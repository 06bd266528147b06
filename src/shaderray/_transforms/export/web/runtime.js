// Loads an export's plan into an engine, and checks and moves the data of each call.

import { ALIGNMENT, roundUp } from "../../../_devices/browser/web/shared.js";
import { openWebGl } from "../../../_devices/browser/web/webgl.js";
import { openWebGpu } from "../../../_devices/browser/web/webgpu.js";

const EXPORTED = /** @type {Description} */ ({});

// Bundlers find files by this very form.
const URLS = {
  weights: new URL("weights.bin", import.meta.url),
  webgpu: new URL("webgpu.json", import.meta.url),
  webgl: new URL("webgl.json", import.meta.url),
};

/** @type {(message: string, kind?: ErrorConstructor) => never} */
const fail = (message, kind = Error) => {
  throw new kind(`${EXPORTED.name}: ${message}`);
};
/** @type {Fail} */
const onFault = (message, fault) => fail(fault === "lost" ? `${message}; load the module again` : message);
/** @type {(value: unknown) => string} Unlike instanceof, this knows the arrays of other frames. */
const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
/** @type {(port: Port) => any} */
const arrayType = ({ dtype, array }) =>
  Reflect.get(globalThis, array) ?? fail(`${dtype} needs ${array}, which this browser lacks`);
/** @type {(data: Transfer["data"]) => data is Uint8Array<ArrayBuffer>} */
const onHost = (data) => data instanceof Uint8Array;

/** @param {string} source Each `$` is a new variable, and `$3` the one three before the newest. */
function named(source) {
  let newest = 0;
  return source.replace(/\$(\d*)/g, (_, back) => `v${back ? newest - back : ++newest}`);
}

/** @type {(engine: AnyEngine, plan: Plan) => Promise<Prepared>} Compiles the shaders and allocates the buffers. */
async function prepare(engine, plan) {
  const sources = plan.shaders.map((shader) => ({ ...shader, source: named(shader.source) }));
  const shaders = await engine.compile(sources, plan.vertex);
  const buffers = await engine.watch(() => plan.sizes.map((size) => engine.create(size)));
  const breaks = new Set(plan.breaks);
  let end = 0;
  const launches = plan.launches.map(({ shader, buffers: bound, words, grid }, k) => {
    const offset = end;
    end += roundUp(4 * words.length, ALIGNMENT);
    return { shader: shaders[shader], buffers: bound.map((n) => buffers[n]), grid, offset, isBreak: breaks.has(k) };
  });
  const words = new Uint32Array(end / 4);
  for (const [k, { offset }] of launches.entries()) words.set(plan.launches[k].words, offset / 4);
  return { plan, buffers, batch: { launches, words } };
}

/** @type {(engine: AnyEngine, prepared: Prepared, uploads: Transfer[], downloads: Transfer[]) => Promise<void>} */
const run = (engine, { buffers, batch }, uploads, downloads) =>
  engine.watch(() => {
    const { copy } = /** @type {WebGpuEngine} */ (engine);
    for (const { buffer, data } of uploads) if (onHost(data)) engine.write(buffers[buffer], data);
    for (const { buffer, data, bytes, at } of uploads) if (!onHost(data)) copy(data, buffers[buffer], bytes, at);
    engine.run(batch);
    const reads = [];
    for (const { buffer, data, bytes, at } of downloads) {
      if (onHost(data)) reads.push({ buffer: buffers[buffer], bytes, data });
      else copy(buffers[buffer], data, bytes, 0, at);
    }
    return engine.read(reads);
  });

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

/** @type {(engine: AnyEngine, prepared: Prepared, args: any[]) => Promise<object[]>} */
async function call(engine, prepared, args) {
  const { plan } = prepared;
  const { inputs, outputs } = EXPORTED;
  const options = args.length === inputs.length + 1 && kindOf(args.at(-1)) === "Object" ? args.pop() : {};
  if (args.length !== inputs.length) fail(`takes ${inputs.length} inputs, not ${args.length}`, TypeError);
  requireKnown(options, ["out"]);
  const { out = outputs.map(() => null) } = options;
  if (out?.length !== outputs.length) fail(`out must list ${outputs.length} GPUBuffers or nulls`, TypeError);
  if (engine.backend === "webgl" && [...args, ...out].some((value) => kindOf(value) === "GPUBuffer")) {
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

  await run(engine, prepared, transfers(plan.inputs, inputs, sources), downloads);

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
    (backend === "webgl" ? undefined : await openWebGpu(onFault, device)) ??
    (backend === "webgpu" ? undefined : openWebGl(onFault)) ??
    fail(`this browser has ${backend ? `no ${backend} backend` : "neither WebGPU nor WebGL2"}`);

  const preparing = fetchFile(engine.backend).then((file) =>
    prepare(engine, JSON.parse(new TextDecoder().decode(file))),
  );
  try {
    const [weights, prepared] = await Promise.all([fetchFile("weights"), preparing]);
    for (const { buffer, start, bytes } of prepared.plan.weights) {
      engine.write(prepared.buffers[buffer], weights.subarray(start, start + bytes));
    }
    return callable(engine, prepared);
  } catch (error) {
    preparing.then(engine.dispose, engine.dispose);
    throw error;
  }
}

/** @type {(engine: AnyEngine, prepared: Prepared) => object} */
function callable(engine, prepared) {
  let isDisposed = false;
  const requireAlive = () => isDisposed && fail("it has been disposed");
  /** @param {any[]} args */
  const fn = async (...args) => {
    requireAlive();
    return call(engine, prepared, args).finally(requireAlive);
  };
  const dispose = () => {
    isDisposed = true;
    engine.dispose();
  };
  const [inputs, outputs] = [EXPORTED.inputs, EXPORTED.outputs].map((ports) =>
    ports.map(({ name, shape, dtype }) => ({ name, shape: [...shape], dtype })),
  );
  Object.defineProperty(fn, "name", { value: EXPORTED.name });
  const device = engine.backend === "webgpu" ? engine.device : undefined;
  return Object.assign(fn, { inputs, outputs, backend: engine.backend, device, dispose });
}
