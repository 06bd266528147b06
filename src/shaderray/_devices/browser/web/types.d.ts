// The engines' interface. Only the type checker reads this file.

/** The device is gone; it has no room; a shader does not compile; or it would not do something else. */
type Fault = "lost" | "memory" | "shader" | "refused";
/** How an engine reports a fault: its client throws what it likes. */
type Fail = (message: string, fault: Fault) => never;

type Bytes = Uint8Array<ArrayBuffer>;

/** With the names of its buffers, of which the first `written` are the output. */
interface Shader {
  source: string;
  names: string[];
  written: number;
}

/** Shaders and buffers are the engine's numbers for them. */
interface Launch {
  shader: number;
  buffers: number[];
  grid: [number, number, number];
  /** Where its parameters start in those of the batch, in bytes. */
  offset: number;
  /** How many bytes it sees of each buffer, if not all. WebGPU only. */
  sizes?: number[];
  /** It begins a new submission, so that none is long enough for a driver's watchdog. */
  isBreak?: boolean;
}

/** Plain data, which may be run any number of times. */
interface Batch {
  launches: Launch[];
  words: Uint32Array<ArrayBuffer>;
}

/** `data` is looked at only once the bytes are there, so it may be a getter. */
interface Read {
  buffer: number;
  bytes: number;
  at?: number;
  data: Bytes;
}

/**
 * Work happens in the order of the calls, and each call queues all its work before it first waits.
 * Places in a buffer are multiples of 16 bytes, and a write or a copy may fill up its last 16.
 */
interface Engine {
  backend: "webgpu" | "webgl";
  /** Returns the number of a new buffer of zeros. No number is used twice. */
  create(bytes: number): number;
  /** Work that is already queued may still use it. */
  free(buffer: number): void;
  /** Compiles them side by side. WebGL needs the vertex shader, which is always the same. */
  compile(shaders: Shader[], vertex?: string): Promise<number[]>;
  forget(shader: number): void;
  write(buffer: number, data: Bytes, at?: number): void;
  /** Between two different buffers. */
  copy(from: number, to: number, bytes: number, fromAt?: number, toAt?: number): void;
  run(batch: Batch): void;
  read(reads: Read[]): Promise<void>;
  /** Hands the queued work to the GPU. Call it before using a raw buffer. */
  flush(): void;
  /** Does `work`, which calls the methods above, and flushes. It rejects if the GPU finds fault with any of that. */
  watch<Result>(work: () => Result): Promise<Awaited<Result>>;
  /** Frees the staging buffers that are kept for reads. */
  trim(): void;
  /** Frees everything. A device or a canvas that the client gave stays usable. */
  dispose(): void;
}

interface WebGpuEngine extends Engine {
  backend: "webgpu";
  device: GPUDevice;
  raw(buffer: number): GPUBuffer;
  /** Either may be a GPUBuffer of the client's, in which places and lengths are multiples of 4 bytes. */
  copy(from: number | GPUBuffer, to: number | GPUBuffer, bytes: number, fromAt?: number, toAt?: number): void;
}

/** An RGBA32UI texture with rows of 2 ** `bits` texels, or one shorter row, and the framebuffer that draws to it. */
type Surface = { texture: WebGLTexture; frame: WebGLFramebuffer; bits: number };

/** It binds what it needs at each use, and counts on all other state of the context being the default. */
interface WebGlEngine extends Engine {
  backend: "webgl";
  gl: WebGL2RenderingContext;
  raw(buffer: number): Surface;
  // These block until the GPU's process answers.
  compileNow(shader: Shader, vertex: string): number;
  /** `data` is whole texels, at a multiple of 4 bytes. */
  readNow(buffer: number, data: Bytes, at: number): void;
  /** Fails if anything has gone wrong since it was last called. */
  check(): void;
}

/** Pyodide's proxy of a Python object that has the buffer protocol. */
interface PythonBuffer {
  getBuffer(type: "u8"): { data: Bytes; release(): void };
}
