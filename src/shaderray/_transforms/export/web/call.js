// One call of a function: its data goes to the GPU, its launches are queued, and its results come back or stay.

import { ALIGNMENT, roundUp } from "../../../_devices/browser/web/shared.js";
import {
  arrayType,
  checkedInput,
  checkedOutput,
  fittingSize,
  isGpuBuffer,
  isPicture,
  kindOf,
  refusing,
  requireKnown,
  unwrapped,
} from "./arguments.js";

/** @type {(data: Place) => data is Bytes} */
const onHost = (data) => data instanceof Uint8Array;

/** @type {(a: Place, b: Place) => boolean} */
const overlap = (a, b) =>
  onHost(a) && onHost(b)
    ? a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.length && b.byteOffset < a.byteOffset + a.length
    : a === b;

/** @type {(program: Program, shaders: number[]) => Batch} Its buffers are still the plan's numbers. */
export function batchOf(program, shaders) {
  const breaks = new Set(program.breaks);
  let end = 0;
  const launches = program.launches.map(([shader, buffers, words, grid, sizes], k) => {
    const offset = end;
    end += roundUp(4 * words.length, ALIGNMENT);
    return { shader: shaders[shader], buffers, grid, sizes, offset, isBreak: breaks.has(k) };
  });
  const words = new Uint32Array(end / 4);
  for (const [k, { offset }] of launches.entries()) words.set(program.launches[k][2], offset / 4);
  return { launches, words };
}

/** @type {(bytes: Bytes, shape: number[]) => Canvas} */
function canvasOf(bytes, [height, width, channels]) {
  const [canvas, image] = [new OffscreenCanvas(width, height), new ImageData(width, height)];
  for (let k = 0; k < image.data.length; k++)
    image.data[k] = k % 4 < channels ? bytes[(k >> 2) * channels + (k % 4)] : 255;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** @type {(canvas: Canvas, picture: Canvas) => void} The page's own settings of the context stay as they are. */
function paint(canvas, picture) {
  for (const side of /** @type {const} */ (["width", "height"])) {
    if (canvas[side] !== picture[side]) canvas[side] = picture[side];
  }
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.save();
  context.resetTransform();
  Object.assign(context, { globalAlpha: 1, globalCompositeOperation: "copy", filter: "none", shadowColor: "#0000" });
  context.drawImage(picture, 0, 0);
  context.restore();
}

/** @type {(module: Prepared, size: Ready, uploads: Transfer[], downloads: Transfer[]) => Promise<void>} */
const run = ({ engine, buffers, pictures }, { program, batch }, uploads, downloads) =>
  engine.watch(() => {
    const { copy } = /** @type {WebGpuEngine} */ (engine);
    for (const { buffer, data, bytes, at, shape } of uploads) {
      if (onHost(data)) engine.write(buffers[buffer], data);
      else if (isGpuBuffer(data)) copy(data, buffers[buffer], bytes, at);
      else pictures?.take(data, buffers[buffer], shape);
    }
    const bound = [...buffers];
    const launches = batch.launches.map((launch) => ({ ...launch, buffers: launch.buffers.map((n) => bound[n]) }));
    engine.run({ launches, words: batch.words });
    for (const [a, b] of program.swaps) [buffers[a], buffers[b]] = [bound[b], bound[a]];
    /** @type {[Read[], (() => void)[]]} */
    const [reads, afterwards] = [[], []];
    for (const { buffer, data, bytes, at, shape } of downloads) {
      if (onHost(data)) reads.push({ buffer: bound[buffer], bytes, data });
      else if (isGpuBuffer(data)) copy(bound[buffer], data, bytes, 0, at);
      else if (pictures?.canDraw()) paint(/** @type {Canvas} */ (data), pictures.draw(bound[buffer], shape));
      else {
        const pixels = new Uint8Array(bytes);
        reads.push({ buffer: bound[buffer], bytes, data: pixels });
        afterwards.push(() => paint(/** @type {Canvas} */ (data), canvasOf(pixels, shape)));
      }
    }
    return engine.read(reads).then(() => {
      for (const action of afterwards) action();
    });
  });

/** @type {(module: Prepared, name: string, sizes: Ready[], args: any[]) => Promise<object[]>} */
export async function call(module, name, sizes, args) {
  const fail = refusing(name);
  const [count, results] = [sizes[0].inputs.length, sizes[0].outputs.length];
  const options = args.length === count + 1 && kindOf(args.at(-1)) === "Object" ? args.pop() : {};
  if (args.length !== count) fail(`takes ${count} inputs, not ${args.length}`, TypeError);
  requireKnown(options, ["out"], fail);
  const { out = Array(results).fill(null) } = options;
  if (out?.length !== results) fail(`out must list ${results} GPUBuffers or nulls`, TypeError);
  const given = sizes[0].inputs.map((port, k) => unwrapped(args[k], `input ${k} (${port.name})`, fail));
  if (module.engine.backend === "webgl" && [...given.map(({ data }) => data), ...out].some(isGpuBuffer)) {
    fail("a GPUBuffer needs the webgpu backend", TypeError);
  }
  const size = /** @type {Ready} */ (fittingSize(given, sizes, fail));
  const { inputs, outputs, program } = size;

  // What a function writes to a picture is dropped.
  const updates = program.updates.map((buffer, k) => (isPicture(given[k].data) ? null : buffer));
  const sources = inputs.map((port, k) =>
    checkedInput(given[k], port, updates[k] === null ? ["COPY_SRC"] : ["COPY_SRC", "COPY_DST"], fail),
  );
  const updated = sources.map((source, k) => {
    if (updates[k] === null) return source;
    const other = sources.findIndex((each, n) => n !== k && overlap(each, source));
    if (other >= 0) fail(`input ${k} is written to, so it must not overlap input ${other}`, TypeError);
    return onHost(source) ? new Uint8Array(source.length) : source;
  });
  const targets = outputs.map((port, k) => checkedOutput(out[k], port, `out[${k}]`, fail));
  /** @type {(buffers: (number | null)[], ports: Port[], places: Place[]) => Transfer[]} */
  const transfers = (buffers, ports, places) =>
    buffers.flatMap((first, k) => {
      const [place, { part }] = [places[k], module];
      const { bytes: total, shape } = ports[k];
      const side = module.pictures?.side ?? 0;
      if (isPicture(place) && (total > part || shape.slice(-3, -1).some((length) => length > side))) {
        fail(`a picture has at most ${part} bytes and ${side} pixels a side, not the shape [${shape}]`, RangeError);
      }
      const found = [];
      for (let at = 0; first !== null && at < total; at += part) {
        const bytes = Math.min(part, total - at);
        const data = onHost(place) ? place.subarray(at, at + bytes) : place;
        found.push({ buffer: first++, bytes, at, data, shape: shape.slice(-3) });
      }
      return found;
    });
  const flags = program.checks.map((check) => ({
    ...check,
    data: new Uint8Array(new ArrayBuffer(8), 0, check.bytes),
    shape: [],
  }));
  const downloads = [...transfers(program.outputs, outputs, targets), ...transfers(updates, inputs, updated), ...flags];

  await run(module, size, transfers(program.inputs, inputs, sources), downloads);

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
      data: onHost(data) ? new (arrayType(port, fail))(data.buffer) : data,
      shape: [...port.shape],
      dtype: port.dtype,
    };
  });
}
