// The engine for WebGPU: compute shaders on storage buffers.

import { inTexels, roundUp, stagingSize, Table, TEXEL, WINDOW } from "./shared.js";

const FIRST_PARAMETER_BYTES = 1 << 18;
const MOST_BIND_GROUPS = 1 << 14;

/** @type {(fail: Fail, given?: GPUDevice) => Promise<WebGpuEngine | undefined>} */
export async function openWebGpu(fail, given) {
  const device = given ?? (await (await globalThis.navigator?.gpu?.requestAdapter())?.requestDevice());
  if (!device) return;
  const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  /** @type {Table<GPUBuffer>} */
  const buffers = new Table();
  /** @type {Table<{ pipeline: GPUComputePipeline, layout: GPUBindGroupLayout, written: number }>} */
  const shaders = new Table();
  /** @type {Map<string, GPUBindGroup>} */
  const groups = new Map();
  /** @type {Set<GPUBuffer>} */
  const stagings = new Set();
  /** @type {GPUBuffer[]} Those that no read is using. */
  const idle = [];
  let parameters = device.createBuffer({ size: FIRST_PARAMETER_BYTES, usage: UNIFORM | COPY_DST });
  /** @type {GPUCommandEncoder | undefined} */
  let unsent;
  let hasUnsentLaunches = false;
  let isLost = false;
  device.lost.then(() => {
    isLost = true;
  });
  /** @type {() => never} */
  const lost = () => fail("the WebGPU device was lost", "lost");

  const encoder = () => (unsent ??= device.createCommandEncoder());
  const flush = () => {
    if (unsent) device.queue.submit([unsent.finish()]);
    [unsent, hasUnsentLaunches] = [undefined, false];
  };
  /** @type {(buffer: number | GPUBuffer) => GPUBuffer} */
  const raw = (buffer) => (typeof buffer === "number" ? buffers.get(buffer) : buffer);
  /** @type {WebGpuEngine["copy"]} */
  const copy = (from, to, bytes, fromAt = 0, toAt = 0) =>
    encoder().copyBufferToBuffer(raw(from), fromAt, raw(to), toAt, roundUp(bytes, 4));

  /** @param {Shader} shader */
  const build = async ({ source, names, written }) => {
    /** @type {GPUBufferBindingType[]} */
    const types = ["uniform", ...names.map((_, k) => (k < written ? "storage" : "read-only-storage"))];
    const entries = types.map((type, binding) => ({
      binding,
      visibility: GPUShaderStage.COMPUTE,
      buffer: { type, hasDynamicOffset: !binding },
    }));
    device.pushErrorScope("validation");
    const layout = device.createBindGroupLayout({ entries });
    const building = device.createComputePipelineAsync({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ code: source }), entryPoint: "main" },
    });
    // The scope has the compiler's own words; the pipeline says only that its module is invalid.
    const complaint = device.popErrorScope().catch(() => null);
    const pipeline = await building.catch(async (error) => {
      const { message } = (await complaint) ?? error;
      return isLost ? lost() : fail(`a shader was refused: ${message}`, "shader");
    });
    return { pipeline, layout, written };
  };

  /** @type {(launch: Launch) => GPUBindGroup} */
  const groupOf = ({ shader, buffers: bound, sizes }) => {
    const { layout, written } = shaders.get(shader);
    const key = `${written} ${bound} ${sizes}`;
    let group = groups.get(key);
    if (!group) {
      const arrays = bound.map((number, k) => ({ buffer: raw(number), size: sizes?.[k] }));
      const resources = [{ buffer: parameters, size: WINDOW }, ...arrays];
      group = device.createBindGroup({
        layout,
        entries: resources.map((resource, binding) => ({ binding, resource })),
      });
      if (groups.size === MOST_BIND_GROUPS) groups.clear();
      groups.set(key, group);
    }
    return group;
  };

  /** @param {number} bytes */
  const stagingFor = (bytes) => {
    const size = stagingSize(bytes);
    const fitting = idle.findIndex((each) => each.size === size);
    if (fitting >= 0) return idle.splice(fitting, 1)[0];
    const staging = device.createBuffer({ size, usage: MAP_READ | COPY_DST });
    stagings.add(staging);
    return staging;
  };
  /** @param {GPUBuffer} staging */
  const drop = (staging) => stagings.delete(staging) && staging.destroy();

  return {
    backend: "webgpu",
    device,
    raw,
    copy,
    flush,
    create: (bytes) =>
      buffers.add(device.createBuffer({ size: roundUp(bytes, TEXEL), usage: STORAGE | COPY_SRC | COPY_DST })),
    free(buffer) {
      flush();
      groups.clear();
      buffers.take(buffer).destroy();
    },
    compile: async (sources) => (await Promise.all(sources.map(build))).map((built) => shaders.add(built)),
    forget: (shader) => shaders.take(shader),
    write(buffer, data, at = 0) {
      flush();
      inTexels(data, (words, start) => device.queue.writeBuffer(raw(buffer), at + start, words));
    },
    run({ launches, words }) {
      if (hasUnsentLaunches) flush();
      const size = Math.max(words.byteLength, (launches.at(-1)?.offset ?? 0) + WINDOW);
      if (size > parameters.size) {
        parameters.destroy();
        groups.clear();
        parameters = device.createBuffer({ size, usage: UNIFORM | COPY_DST });
      }
      device.queue.writeBuffer(parameters, 0, words);
      let pass = encoder().beginComputePass();
      for (const launch of launches) {
        if (launch.isBreak) {
          pass.end();
          flush();
          pass = encoder().beginComputePass();
        }
        pass.setPipeline(shaders.get(launch.shader).pipeline);
        pass.setBindGroup(0, groupOf(launch), [launch.offset]);
        pass.dispatchWorkgroups(...launch.grid);
      }
      pass.end();
      hasUnsentLaunches = true;
    },
    async read(reads) {
      const taken = reads.map(({ bytes }) => stagingFor(bytes));
      for (const [k, { buffer, bytes, at }] of reads.entries()) copy(buffer, taken[k], bytes, at);
      flush();
      const reading = taken.map(async (staging, k) => {
        const size = roundUp(reads[k].bytes, 4);
        await staging.mapAsync(GPUMapMode.READ, 0, size).catch(() => {
          drop(staging);
          lost();
        });
        reads[k].data.set(new Uint8Array(staging.getMappedRange(0, size), 0, reads[k].bytes));
        staging.unmap();
        idle.push(staging);
      });
      await Promise.all(reading);
    },
    // WebGPU throws nothing: a refused command just does not run.
    /** @type {(work: () => any) => Promise<any>} */
    async watch(work) {
      device.pushErrorScope("out-of-memory");
      device.pushErrorScope("validation");
      const working = (async () => work())();
      flush();
      const scopes = Promise.all([device.popErrorScope(), device.popErrorScope()]);
      await Promise.allSettled([working, scopes]);
      const [invalid, full] = await scopes.catch(lost);
      if (isLost) lost();
      if (full) fail("the GPU is out of memory", "memory");
      if (invalid) fail(`WebGPU refused the work: ${invalid.message}`, "refused");
      return working;
    },
    trim: () => idle.splice(0).forEach(drop),
    dispose() {
      for (const buffer of [...buffers.things.values(), ...stagings, parameters]) buffer.destroy();
      for (const kept of [buffers.things, shaders.things, groups, stagings]) kept.clear();
      if (!given) device.destroy();
    },
  };
}
