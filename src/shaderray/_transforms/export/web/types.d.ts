// What description.py and contents.py write, and what the runtime passes around. Only the type checker reads this file.

interface Port {
  name: string;
  shape: number[];
  dtype: string;
  /** The name of its typed array. */
  array: string;
  bytes: number;
  isPicture?: boolean;
}

/** Buffers are numbers in `sizes`. An array of over `part` bytes takes several in a row. */
interface Plan {
  sizes: number[];
  part: number;
  vertex?: string;
  shaders: Shader[];
  /** The buffers that do not begin as zeros, with the place of their bytes in the file. */
  weights: [buffer: number, start: number, bytes: number][];
  /** For each size of each function. */
  programs: Program[][];
}

/** An array that is empty or unused has null for its buffer. */
interface Program {
  launches: [shader: number, buffers: number[], words: number[], grid: Launch["grid"], sizes?: number[]][];
  /** The launches that begin a new submission, so that none is long enough for a driver's watchdog. */
  breaks: number[];
  inputs: (number | null)[];
  /** For each input that the function writes to, where its new value ends up. */
  updates: (number | null)[];
  outputs: (number | null)[];
  /** Buffers that change places afterwards: one had some state, and the other has its new value. */
  swaps: [number, number][];
  /** Unsigned integers that must be below their limits. An index goes between the parts of a message. */
  checks: { buffer: number; bytes: number; limit: number; message: string[] }[];
}

type Size = { inputs: Port[]; outputs: Port[] };
/** How a file begins, which holds a digest of it, and its length. */
type Seal = { header: string; bytes: number };

interface Description {
  name: string;
  functions: { name: string; sizes: Size[] }[];
  /** `load` gives the one function, and not an object of them. */
  isSingle: boolean;
  hasPictures: boolean;
  /** It restarts the random generators. Its program follows those of `functions`. */
  seeding: { sizes: Size[] } | null;
  /** A back end that was left out has none. */
  files: Record<"weights" | "webgpu" | "webgl", Seal>;
}

interface Options {
  backend?: "webgpu" | "webgl";
  device?: GPUDevice;
  weights?: string | URL;
  onProgress?: (loaded: number, total: number) => void;
  seed?: number | bigint;
}

type Refuse = (message: string, kind?: ErrorConstructor) => never;
type Usage = "COPY_SRC" | "COPY_DST";
type Canvas = HTMLCanvasElement | OffscreenCanvas;
/** An argument, with the shape that the caller has stated, if any. */
type Given = { data: unknown; shape: unknown; label: string };
/** Where an input comes from, or where an output goes. */
type Place = Bytes | GPUBuffer | TexImageSource;

interface Transfer {
  buffer: number;
  bytes: number;
  data: Place;
  /** Where the bytes start in a GPUBuffer. */
  at?: number;
  /** Of a picture: its height, width and channels. */
  shape: number[];
}

/** Buffers are the engine's numbers. Shapes are a height, a width and 3 or 4 channels. */
interface Pictures {
  /** The most pixels in a row or a column. */
  side: number;
  take(source: TexImageSource, buffer: number, shape: number[]): void;
  /** Returns a canvas of its own, which holds the picture until the next is drawn or the task ends. */
  draw(buffer: number, shape: number[]): Canvas;
  /** If not, pictures have to be read back. */
  canDraw(): boolean;
  dispose(): void;
}

type Ready = Size & { program: Program; batch: Batch };

/** A plan in an engine. */
interface Prepared extends Pick<Plan, "part" | "weights"> {
  engine: AnyEngine;
  /** The engine's number for each of the plan's buffers. */
  buffers: number[];
  functions: Ready[][];
  pictures?: Pictures;
}

type AnyEngine = WebGpuEngine | WebGlEngine;
