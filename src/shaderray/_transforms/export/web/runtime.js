// Fetches an export's files, and loads its plan into an engine.

import { openWebGl } from "../../../_devices/browser/web/webgl.js";
import { openWebGpu } from "../../../_devices/browser/web/webgpu.js";
import { arrayType, kindOf, refusing, requireKnown } from "./arguments.js";
import { batchOf, call } from "./call.js";
import { webGlPictures } from "./webgl-pictures.js";
import { webGpuPictures } from "./webgpu-pictures.js";

const EXPORTED = /** @type {Description} */ ({});

// Bundlers find files by this very form.
const URLS = {
  weights: new URL("weights.bin", import.meta.url),
  webgpu: new URL("webgpu.json", import.meta.url),
  webgl: new URL("webgl.json", import.meta.url),
};

/** @type {Refuse} */
const fail = refusing(EXPORTED.name);
/** @type {Fail} */
const onFault = (message, fault) => fail(fault === "lost" ? `${message}; load the module again` : message);

/** @param {string} source Each `$` is a new variable, and `$3` the one three before the newest. */
function named(source) {
  let newest = 0;
  return source.replace(/\$(\d*)/g, (_, back) => `v${back ? newest - back : ++newest}`);
}

/** @type {(file: Bytes) => Promise<Plan>} A long one is deflated, and in base64. */
async function planIn(file) {
  const found = JSON.parse(new TextDecoder().decode(file));
  if (!found.deflated) return found;
  const bytes = Uint8Array.from(atob(found.deflated), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/** @type {(engine: AnyEngine, plan: Plan) => Promise<Prepared>} Compiles the shaders and allocates the buffers. */
async function prepare(engine, plan) {
  const sources = plan.shaders.map((shader) => ({ ...shader, source: named(shader.source) }));
  const shaders = await engine.compile(sources, plan.vertex);
  const buffers = await engine.watch(() => plan.sizes.map((size) => engine.create(size)));
  const functions = [...EXPORTED.functions, ...(EXPORTED.seeding ? [EXPORTED.seeding] : [])].map(({ sizes }, k) =>
    plan.programs[k].map((program, n) => ({ ...sizes[n], program, batch: batchOf(program, shaders) })),
  );
  const prepared = { engine, buffers, functions, part: plan.part, weights: plan.weights };
  if (!EXPORTED.hasPictures) return prepared;
  const pictures = await engine.watch(() =>
    engine.backend === "webgpu" ? webGpuPictures(engine) : webGlPictures(engine, plan.vertex ?? ""),
  );
  return { ...prepared, pictures };
}

/** @type {(url: URL | string, seal: Seal, signal: AbortSignal, onBytes: (count: number) => void) => Promise<Bytes>} */
async function fetchFile(url, { header, bytes }, signal, onBytes) {
  /** @type {(error: Error) => never} */
  const unreachable = (error) => fail(`cannot fetch ${url}: ${error.message}`);
  const response = await fetch(url, { signal }).catch(unreachable);
  if (!response.ok) fail(`cannot fetch ${url}: status ${response.status}`);
  const [file, reader] = [new Uint8Array(bytes), response.body?.getReader()];
  let length = 0;
  for (let chunk = await reader?.read().catch(unreachable); chunk?.value; ) {
    const [start, fitting] = [Math.min(length, bytes), chunk.value.subarray(0, Math.max(bytes - length, 0))];
    file.set(fitting, start);
    length += chunk.value.length;
    if (!header.startsWith(String.fromCharCode(...file.subarray(0, Math.min(length, header.length))))) {
      fail(`${url} does not belong to this index.js; one of them may be left from another export, or in a cache`);
    }
    onBytes(fitting.length);
    chunk = await reader?.read().catch(unreachable);
  }
  if (length !== bytes) fail(`${url} is truncated or damaged: it has ${length} bytes, not ${bytes}`);
  return file;
}

/** @type {(options: Options) => void} */
function requireOptions(options) {
  if (kindOf(options) !== "Object") fail(`load takes an object of options, not ${kindOf(options)}`, TypeError);
  requireKnown(options, ["backend", "device", "weights", "onProgress", "seed"], fail);
  const { backend, device, weights = "", onProgress, seed } = options;
  if (![undefined, "webgpu", "webgl"].includes(backend))
    fail(`backend is "webgpu" or "webgl", not ${backend}`, TypeError);
  if (device !== undefined && (kindOf(device) !== "GPUDevice" || backend === "webgl")) {
    fail("device must be a GPUDevice, and needs the webgpu backend", TypeError);
  }
  const wanted = device ? "webgpu" : backend;
  if (wanted && !EXPORTED.files[wanted]) fail(`it was exported without the ${wanted} backend`);
  if (!["String", "URL"].includes(kindOf(weights))) fail(`weights is a URL, not ${kindOf(weights)}`, TypeError);
  if (onProgress !== undefined && typeof onProgress !== "function") fail("onProgress must be a function", TypeError);
  if (seed === undefined) return;
  if (!EXPORTED.seeding) fail("it closes over no random generator, so it takes no seed", TypeError);
  if (!(Number.isInteger(seed) || typeof seed === "bigint") || seed < 0 || seed >= 2n ** 64n) {
    fail(`seed is a whole number from 0 to 2 ** 64 - 1, not the ${typeof seed} ${seed}`, RangeError);
  }
}

/** @param {Options} options */
export async function load(options = {}) {
  requireOptions(options);
  const { files, functions } = EXPORTED;
  const { device, onProgress, seed } = options;
  const { backend = files.webgl ? (files.webgpu ? undefined : "webgl") : "webgpu" } = options;
  for (const [{ inputs, outputs }] of functions.map(({ sizes }) => sizes)) {
    for (const port of [...inputs, ...outputs]) arrayType(port, fail);
  }
  const engine =
    (backend === "webgl" ? undefined : await openWebGpu(onFault, device)) ??
    (backend === "webgpu" ? undefined : openWebGl(onFault)) ??
    fail(`this browser has ${backend ? `no ${backend} backend` : "neither WebGPU nor WebGL2"}`);

  const [stop, total] = [new AbortController(), files.weights.bytes + files[engine.backend].bytes];
  let loaded = 0;
  /** @param {number} count */
  const onBytes = (count) => {
    loaded += count;
    onProgress?.(loaded, total);
  };
  const preparing = fetchFile(URLS[engine.backend], files[engine.backend], stop.signal, onBytes)
    .then(planIn)
    .then((plan) => prepare(engine, plan));
  try {
    const fetching = fetchFile(options.weights ?? URLS.weights, files.weights, stop.signal, onBytes);
    const [weights, prepared] = await Promise.all([fetching, preparing]);
    for (const [buffer, start, bytes] of prepared.weights) {
      engine.write(prepared.buffers[buffer], weights.subarray(start, start + bytes));
    }
    if (seed !== undefined) await call(prepared, EXPORTED.name, prepared.functions[functions.length], [seed]);
    return offered(prepared);
  } catch (error) {
    stop.abort();
    preparing.then(release, engine.dispose);
    throw error;
  }
}

/** @param {Prepared} prepared */
function release({ engine, pictures }) {
  pictures?.dispose();
  engine.dispose();
}

/** @type {(prepared: Prepared) => object} */
function offered(prepared) {
  const { engine } = prepared;
  let isDisposed = false;
  const dispose = () => {
    isDisposed = true;
    release(prepared);
  };
  const functions = EXPORTED.functions.map(({ name }, k) => {
    const requireAlive = () => isDisposed && refusing(name)("it has been disposed");
    /** @param {any[]} args */
    const fn = async (...args) => {
      requireAlive();
      return call(prepared, name, prepared.functions[k], args).finally(requireAlive);
    };
    /** @param {Port[]} ports */
    const shown = (ports) => ports.map(({ name, shape, dtype }) => ({ name, shape: [...shape], dtype }));
    const sizes = prepared.functions[k].map((size) => ({ inputs: shown(size.inputs), outputs: shown(size.outputs) }));
    return Object.assign(Object.defineProperty(fn, "name", { value: name }), { ...sizes[0], sizes });
  });
  const device = engine.backend === "webgpu" ? engine.device : undefined;
  const module = EXPORTED.isSingle ? functions[0] : Object.fromEntries(functions.map((fn) => [fn.name, fn]));
  return Object.assign(module, { backend: engine.backend, device, dispose });
}
