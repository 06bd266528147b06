type Inputs = [];
type Data = [];

export interface Port {
  readonly name: string;
  readonly shape: readonly number[];
  readonly dtype: string;
}

/** The elements are in C order; the parts of complex numbers alternate. */
export interface Output<Array> {
  data: Array;
  shape: number[];
  dtype: string;
}

type Outputs<Arrays, Other = never> = { [K in keyof Arrays]: Output<Arrays[K] | Other> };

type Given<Arrays> = { [K in keyof Arrays]: Arrays[K] | { data: Arrays[K]; shape: readonly number[] } };

interface Size {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
}

/** Its own `inputs` and `outputs` are those of its first size. */
interface Callable<Taken extends unknown[], Arrays> extends Size {
  (...inputs: Given<Taken>): Promise<Outputs<Arrays>>;
  /** Each output that has a place in `out` goes there, and stays on the GPU: a GPUBuffer, or for a picture a canvas. */
  <Place extends GPUBuffer | HTMLCanvasElement | OffscreenCanvas | null = GPUBuffer | null>(
    ...inputs: [...Given<Taken>, options: { out: Place[] }]
  ): Promise<Outputs<Arrays, NonNullable<Place>>>;
  /** A call takes the one that its inputs fit. */
  readonly sizes: readonly Size[];
}

interface Loaded {
  readonly backend: "webgpu" | "webgl";
  readonly device: GPUDevice | undefined;
  /** Frees all that `load` made. A device that was passed in stays usable. */
  dispose(): void;
}

export interface Exported extends Loaded, Callable<Inputs, Data> {}

/** Compiles the shaders and uploads the weights: by default on WebGPU where there is one, and otherwise on WebGL2. */
export function load(options?: {
  backend?: "webgpu" | "webgl";
  device?: GPUDevice;
  /** Where weights.bin is, if not beside the module. */
  weights?: string | URL;
  /** Called as the files arrive, with counts of bytes. */
  onProgress?: (loaded: number, total: number) => void;
  /** Restarts the random generators that the functions close over. */
  seed?: number | bigint;
}): Promise<Exported>;

// These merge with WebGPU's own types, and stand in for them where a project has none.
declare global {
  interface GPUBuffer {
    unmap(): void;
  }
  interface GPUDevice {
    destroy(): void;
  }
}
