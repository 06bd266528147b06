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

export interface Exported {
  (...inputs: Inputs): Promise<Outputs<Data>>;
  /** On WebGPU: each output that has a buffer in `out` goes there, and stays on the GPU. */
  (...inputs: [...Inputs, options: { out: (GPUBuffer | null)[] }]): Promise<Outputs<Data, GPUBuffer>>;
  readonly backend: "webgpu" | "webgl";
  readonly device: GPUDevice | undefined;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** Frees all that `load` made. A device that was passed in stays usable. */
  dispose(): void;
}

/** Compiles the shaders and uploads the weights: by default on WebGPU where there is one, and otherwise on WebGL2. */
export function load(options?: { backend?: "webgpu" | "webgl"; device?: GPUDevice }): Promise<Exported>;

// These merge with WebGPU's own types, and stand in for them where a project has none.
declare global {
  interface GPUBuffer {
    unmap(): void;
  }
  interface GPUDevice {
    destroy(): void;
  }
}
