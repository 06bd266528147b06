// What the two engines have in common. They run shaders on buffers, and know nothing of what those compute.

// Each launch sees a window of one uniform buffer, at an aligned offset.
export const WINDOW = 16384;
export const ALIGNMENT = 256;
export const TEXEL = 16;

/** @type {(bytes: number, unit: number) => number} */
export const roundUp = (bytes, unit) => Math.ceil(bytes / unit) * unit;
/** @type {(bytes: number) => number} Few sizes, so that few staging buffers serve all reads. */
export const stagingSize = (bytes) => 2 ** Math.ceil(Math.log2(Math.max(bytes, ALIGNMENT)));
/** @type {(bytes: Bytes) => Uint32Array<ArrayBuffer>} */
export const wordsOf = (bytes) => new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);

/** @type {(bytes: Bytes, write: (words: Uint32Array<ArrayBuffer>, at: number) => void) => void} Copies the least. */
export function inTexels(bytes, write) {
  const whole = bytes.byteOffset % 4 ? 0 : bytes.length - (bytes.length % TEXEL);
  if (whole) write(wordsOf(bytes.subarray(0, whole)), 0);
  if (whole === bytes.length) return;
  const rest = new Uint8Array(roundUp(bytes.length - whole, TEXEL));
  rest.set(bytes.subarray(whole));
  write(wordsOf(rest), whole);
}

/** @template Thing Things by number. */
export class Table {
  /** @type {Map<number, Thing>} */
  things = new Map();
  count = 0;

  /** @param {Thing} thing */
  add(thing) {
    this.things.set(this.count, thing);
    return this.count++;
  }

  /** @param {number} number */
  get(number) {
    return /** @type {Thing} */ (this.things.get(number));
  }

  /** @param {number} number */
  take(number) {
    const thing = this.get(number);
    this.things.delete(number);
    return thing;
  }
}
