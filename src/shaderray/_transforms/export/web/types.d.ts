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
  /** Each with the names of its buffers, of which the first `written` are the output. */
  shaders: { source: string; names: string[]; written: number }[];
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

type Dispatch = { pipeline: GPUComputePipeline; group: GPUBindGroup; grid: [number, number, number] };
type Draw = Plan["launches"][0] & { offset: number; isBreak: boolean };
type Surface = { texture: WebGLTexture; frame: WebGLFramebuffer; bits: number };
type Program = { program: WebGLProgram; rowBits: WebGLUniformLocation | null };

interface Engine {
  backend: "webgpu" | "webgl";
  device?: GPUDevice;
  /** Compiles the shaders and allocates the buffers. */
  prepare(plan: Plan): Promise<void>;
  upload(transfer: Transfer): void;
  /** Queues all its work before it first waits, so calls cannot disturb each other. */
  run(uploads: Transfer[], downloads: Transfer[]): Promise<void>;
  dispose(): void;
}
