// What Python calls under Pyodide. Only numbers, strings and views of its memory cross, so no proxy outlives a call.

import { TEXEL, wordsOf } from "./shared.js";
import { openWebGl } from "./webgl.js";
import { openWebGpu } from "./webgpu.js";

const LIMITS = /** @type {const} */ ([
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
  "maxComputeWorkgroupStorageSize",
]);
const SCOPES = /** @type {const} */ (["validation", "out-of-memory", "internal"]);

/** @type {Fail} */
const raise = (message, fault) => {
  throw Object.assign(new Error(message), { fault });
};
/** @type {(error: Error & { fault?: Fault }) => string} */
const reportOf = ({ fault = "refused", message }) => `${fault} ${message}`;
/** @type {(error: Error) => never} Arrays count on work that was not done. */
const asLoss = ({ message }) => raise(message, "lost");

/** @type {(methods: Record<string, (...args: any[]) => unknown>) => object} Each returns its fault, as a string. */
function reporting(methods) {
  /** @type {(method: (...args: any[]) => unknown) => (...args: any[]) => unknown} */
  const guarded =
    (method) =>
    (...args) => {
      try {
        const result = method(...args);
        return result instanceof Promise ? result.catch(reportOf) : result;
      } catch (error) {
        return reportOf(/** @type {Error} */ (error));
      }
    };
  return Object.fromEntries(Object.entries(methods).map(([name, method]) => [name, guarded(method)]));
}

/** @type {(object: PythonBuffer) => Bytes} Its very memory. The view is void once Python runs, and its heap may grow. */
function viewOf(object) {
  const held = object.getBuffer("u8");
  const { data } = held;
  held.release();
  return data;
}

/** @type {(words: Uint32Array) => Launch[]} */
function launchesOf(words) {
  const launches = [];
  for (let at = 0; at < words.length; ) {
    const [shader, offset, x, y, z, bound, sized] = words.subarray(at, at + 7);
    const buffers = [...words.subarray(at + 7, at + 7 + bound)];
    at += 7 + bound + sized;
    const sizes = sized ? [...words.subarray(at - sized, at)] : undefined;
    launches.push({ shader, offset, grid: /** @type {Launch["grid"]} */ ([x, y, z]), buffers, sizes });
  }
  return launches;
}

/** @param {Engine} engine Its first buffer is made here. To read that is to wait for all the work before. */
function commonMethods(engine) {
  engine.create(TEXEL);
  return {
    create: engine.create,
    trim: engine.trim,
    /** @type {(buffers: PythonBuffer, shaders: PythonBuffer) => void} */
    free(buffers, shaders) {
      for (const buffer of wordsOf(viewOf(buffers))) engine.free(buffer);
      for (const shader of wordsOf(viewOf(shaders))) engine.forget(shader);
    },
    /** @type {(buffer: number, data: PythonBuffer) => void} */
    write: (buffer, data) => engine.write(buffer, viewOf(data)),
    /** @type {(launches: PythonBuffer, parameters: PythonBuffer) => void} */
    run(launches, parameters) {
      engine.run({ launches: launchesOf(wordsOf(viewOf(launches))), words: wordsOf(viewOf(parameters)) });
      engine.flush();
    },
  };
}

const bestAdapter = async () => globalThis.navigator?.gpu?.requestAdapter({ powerPreference: "high-performance" });
const newCanvas = () => {
  const canvas = globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1);
  return canvas?.getContext("webgl2", { antialias: false, depth: false, powerPreference: "high-performance" });
};
/** @type {WebGL2RenderingContext | null | undefined} The one that was described, until it is opened. */
let described;

/** @param {string} request */
async function webgpu(request) {
  const adapter = (await bestAdapter()) ?? raise("it has no adapter", "refused");
  const device = await adapter.requestDevice(JSON.parse(request));
  const engine = /** @type {WebGpuEngine} */ (await openWebGpu(raise, device));
  // These scopes stay open, and so hold the errors of all the calls that do not wait.
  const openScopes = () => SCOPES.map((scope) => device.pushErrorScope(scope));
  const verify = async () => {
    const closing = SCOPES.map(() => device.popErrorScope());
    openScopes();
    const error = (await Promise.all(closing).catch(asLoss)).find(Boolean);
    if (error) raise(`WebGPU left work undone: ${error.message}`, "lost");
  };
  openScopes();
  let earlier = Promise.resolve();
  return reporting({
    ...commonMethods(engine),
    /** @param {number} bytes */
    async createChecked(bytes) {
      let buffer = -1;
      return engine
        .watch(() => (buffer = engine.create(bytes)))
        .catch((error) => {
          if (buffer >= 0) engine.free(buffer);
          throw error;
        });
    },
    /** @type {(source: string, names: string, written: number) => Promise<number>} */
    compile: async (source, names, written) =>
      (await engine.compile([{ source, names: names.split(" "), written }]))[0],
    /** @type {(buffer: number, at: number, target: PythonBuffer) => Promise<void>} */
    async read(buffer, at, target) {
      const read = {
        buffer,
        at,
        bytes: viewOf(target).length,
        get data() {
          return viewOf(target);
        },
      };
      for (const outcome of await Promise.allSettled([verify(), engine.watch(() => engine.read([read]))])) {
        if (outcome.status === "rejected") throw outcome.reason;
      }
    },
    /** Waits for the work that had been sent at its last call. */
    async catchUp() {
      const waited = earlier;
      earlier = device.queue.onSubmittedWorkDone().catch(() => {});
      await waited;
    },
    dispose: () => device.destroy(),
  });
}

/** @param {string} vertex */
function webgl(vertex) {
  const gl = (described?.isContextLost() === false ? described : newCanvas()) ?? raise("it has no context", "refused");
  described = undefined;
  const engine = /** @type {WebGlEngine} */ (openWebGl(raise, gl.canvas));
  return reporting({
    ...commonMethods(engine),
    /** @param {number} bytes */
    createChecked(bytes) {
      try {
        engine.check();
      } catch (error) {
        asLoss(/** @type {Error} */ (error));
      }
      const buffer = engine.create(bytes);
      try {
        engine.check();
      } catch (error) {
        engine.free(buffer);
        throw error;
      }
      return buffer;
    },
    /** @type {(source: string, names: string, written: number) => number} */
    compile: (source, names, written) => engine.compileNow({ source, names: names.split(" "), written }, vertex),
    /** @type {(buffer: number, at: number, target: PythonBuffer) => void} */
    read(buffer, at, target) {
      try {
        engine.readNow(buffer, viewOf(target), at);
      } catch (error) {
        asLoss(/** @type {Error} */ (error));
      }
    },
    dispose: engine.dispose,
  });
}

export const pyodideClient = {
  ...reporting({ webgpu, webgl }),
  /** Both return JSON, which is null if the browser has no such device. */
  async describeWebGpu() {
    const adapter = await bestAdapter();
    if (!adapter) return "null";
    const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
    const limits = Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]]));
    const subgroups = adapter.features.has("subgroups") && navigator.gpu.wgslLanguageFeatures.has("subgroup_id");
    return JSON.stringify({ vendor, architecture, description, isSoftware: !!isFallbackAdapter, limits, subgroups });
  },
  describeWebGl() {
    described = newCanvas();
    const gl = described;
    if (!gl) return "null";
    const renderer = gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER;
    const [name, version, side] = [renderer, gl.VERSION, gl.MAX_TEXTURE_SIZE].map((fact) => gl.getParameter(fact));
    return JSON.stringify({ name, version, side });
  },
};
