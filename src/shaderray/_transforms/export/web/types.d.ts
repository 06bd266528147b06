// What description.py writes, and what runtime.js passes around. Only the type checker reads this file.

interface Port {
  name: string;
  shape: number[];
  dtype: string;
  /** The name of its typed array. */
  array: string;
  bytes: number;
}

/** Buffers are numbers in `sizes`. An array of over `part` bytes takes several in a row. An array that is empty or unused has null. */
interface Plan {
  sizes: number[];
  part: number;
  vertex?: string;
  shaders: Shader[];
  launches: { shader: number; buffers: number[]; words: number[]; grid: [number, number, number] }[];
  /** The launches that begin a new submission, so that none is long enough for a driver's watchdog. */
  breaks: number[];
  weights: { buffer: number; start: number; bytes: number }[];
  inputs: (number | null)[];
  /** For each input that the function writes to, where its new value ends up. */
  updates: (number | null)[];
  outputs: (number | null)[];
  /** Unsigned integers that must be below their limits. An index goes between the parts of a message. */
  checks: { buffer: number; bytes: number; limit: number; message: string[] }[];
}

interface Description {
  name: string;
  inputs: Port[];
  outputs: Port[];
  /** How each file begins, which holds a digest of it, and its length. */
  files: Record<"weights" | "webgpu" | "webgl", { header: string; bytes: number }>;
}

interface Transfer {
  buffer: number;
  bytes: number;
  data: Uint8Array<ArrayBuffer> | GPUBuffer;
  /** Where the bytes start in a GPUBuffer. */
  at?: number;
}

/** A plan in an engine. `buffers` has the engine's number for each of the plan's. */
type Prepared = { plan: Plan; buffers: number[]; batch: Batch };
type AnyEngine = WebGpuEngine | WebGlEngine;
