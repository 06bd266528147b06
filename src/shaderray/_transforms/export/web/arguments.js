// Checks what a page passes to a function, and finds the size that it fits.

import { roundUp } from "../../../_devices/browser/web/shared.js";

/** @type {(name: string) => Refuse} */
export const refusing =
  (name) =>
  (message, kind = Error) => {
    throw new kind(`${name}: ${message}`);
  };
/** @type {(value: unknown) => string} Unlike instanceof, this knows the arrays of other frames. */
export const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
/** @param {unknown} value @returns {value is GPUBuffer} */
export const isGpuBuffer = (value) => kindOf(value) === "GPUBuffer";
/** @param {unknown} value @returns {value is Canvas} */
export const isCanvas = (value) => /^(HTMLCanvasElement|OffscreenCanvas)$/.test(kindOf(value));
/** @param {unknown} value @returns {value is TexImageSource} */
export const isPicture = (value) =>
  isCanvas(value) || /^(HTML(Image|Video)Element|Image(Bitmap|Data)|VideoFrame)$/.test(kindOf(value));
/** @type {(value: unknown) => boolean} */
const isNumber = (value) => ["number", "bigint", "boolean"].includes(typeof value);
/** @type {(picture: any) => number[]} Its height and width in pixels, whatever its size on the page. */
const sidesOf = (picture) => [
  picture.naturalHeight ?? picture.videoHeight ?? picture.displayHeight ?? picture.height,
  picture.naturalWidth ?? picture.videoWidth ?? picture.displayWidth ?? picture.width,
];

/** @type {(port: Port, fail: Refuse) => any} */
export const arrayType = ({ dtype, array }, fail) =>
  Reflect.get(globalThis, array) ?? fail(`${dtype} needs ${array}, which this browser lacks`);

/** @type {(options: object, known: string[], fail: Refuse) => void} */
export function requireKnown(options, known, fail) {
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray !== undefined) fail(`unknown option ${stray}; there is only ${known.join(", ")}`, TypeError);
}

/** @type {(value: any, label: string, fail: Refuse) => Given} */
export function unwrapped(value, label, fail) {
  const { data, shape } = kindOf(value) === "Object" && "data" in value ? value : { data: value, shape: undefined };
  const { complete, readyState } = isPicture(data) ? /** @type {any} */ (data) : { complete: true, readyState: 2 };
  if (complete === false || readyState < 2) fail(`${label} has not loaded yet`);
  return { data, shape, label };
}

/** @type {(given: Given, port: Port, fail: Refuse) => boolean} What has the wrong type fits all, and is refused later. */
function fits({ data, shape }, port, fail) {
  if (shape !== undefined) return `${shape}` === `${port.shape}`;
  if (isPicture(data)) return `${sidesOf(data)}` === `${port.shape.slice(-3, -1)}`;
  if (isGpuBuffer(data)) return data.size >= port.bytes;
  if (isNumber(data)) return !port.shape.length;
  return !ArrayBuffer.isView(data) || Object(data).length * arrayType(port, fail).BYTES_PER_ELEMENT === port.bytes;
}

/** @type {(given: Given[], sizes: Size[], fail: Refuse) => Size} */
export function fittingSize(given, sizes, fail) {
  if (sizes.length === 1) return sizes[0];
  const loose = sizes.filter(({ inputs }) => inputs.every((port, k) => fits(given[k], port, fail)));
  // A GPUBuffer may be longer than its array, so its length only decides among several.
  const exact = loose.filter(({ inputs }) =>
    given.every(({ data }, k) => !isGpuBuffer(data) || data.size === roundUp(inputs[k].bytes, 4)),
  );
  const [size, ...others] = exact.length ? exact : loose;
  if (size && !others.length) return size;
  /** @type {(some: Size[]) => string} */
  const listed = (some) => some.map(({ inputs }) => inputs.map(({ shape }) => `[${shape}]`).join(", ")).join(" or ");
  if (size) {
    for (const [k, port] of size.inputs.entries()) checkedInput(given[k], port, ["COPY_SRC"], fail);
    fail(`the inputs fit the shapes ${listed([size, ...others])}; pass { data, shape } to choose`, TypeError);
  }
  const found = given.map(({ data, shape }) => {
    if (shape !== undefined) return `shape [${shape}]`;
    if (isPicture(data)) return `a picture of [${sidesOf(data)}]`;
    return isGpuBuffer(data)
      ? `${data.size} bytes`
      : ArrayBuffer.isView(data)
        ? `length ${Object(data).length}`
        : "a number";
  });
  return fail(`takes the shapes ${listed(sizes)}; got ${found.join(", ")}`, RangeError);
}

/** @type {(value: GPUBuffer, port: Port, label: string, usages: Usage[], fail: Refuse) => GPUBuffer} */
function checkedBuffer(value, port, label, usages, fail) {
  const bytes = roundUp(port.bytes, 4);
  if (value.size < bytes) fail(`${label} needs ${bytes} bytes, but its GPUBuffer has ${value.size}`, RangeError);
  for (const usage of usages) {
    if (!(value.usage & GPUBufferUsage[usage])) fail(`${label} needs a GPUBuffer with the usage ${usage}`, TypeError);
  }
  return value;
}

/** @type {(port: Port, label: string, fail: Refuse) => void} */
function requirePicture({ isPicture, dtype, shape }, label, fail) {
  if (isPicture) return;
  fail(`${label} is ${dtype} of shape [${shape}]; a picture is uint8 of shape [height,width,3 or 4]`, TypeError);
}

/** @type {(value: any, port: Port, label: string, fail: Refuse) => Bytes} */
function checkedBytes(value, port, label, fail) {
  const type = arrayType(port, fail);
  const length = port.bytes / type.BYTES_PER_ELEMENT;
  if (!port.shape.length && isNumber(value)) {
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

/** @type {(given: Given, port: Port, usages: Usage[], fail: Refuse) => Place} */
export function checkedInput({ data, shape, label }, port, usages, fail) {
  if (shape !== undefined && `${shape}` !== `${port.shape}`) {
    fail(`${label} must have the shape [${port.shape}], not [${shape}]`, RangeError);
  }
  if (isGpuBuffer(data)) return checkedBuffer(data, port, label, usages, fail);
  if (!isPicture(data)) return checkedBytes(data, port, label, fail);
  requirePicture(port, label, fail);
  const [wanted, found] = [port.shape.slice(-3, -1), sidesOf(data)].map(
    ([high, wide]) => `${wide} wide and ${high} high`,
  );
  if (wanted !== found) fail(`${label} must be ${wanted}, not ${found}; createImageBitmap can resize it`, RangeError);
  return data;
}

/** @type {(value: unknown, port: Port, label: string, fail: Refuse) => Place} */
export function checkedOutput(value, port, label, fail) {
  if (!value) return new Uint8Array(port.bytes);
  if (isGpuBuffer(value)) return checkedBuffer(value, port, label, ["COPY_DST"], fail);
  if (!isCanvas(value)) return fail(`${label} must be a GPUBuffer or a canvas, not ${kindOf(value)}`, TypeError);
  requirePicture(port, label, fail);
  if (!value.getContext("2d")) fail(`${label} is a canvas that has another context than "2d"`, TypeError);
  return value;
}
