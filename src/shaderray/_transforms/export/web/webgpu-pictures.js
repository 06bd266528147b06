// Moves pictures between the browser and WebGPU's buffers of bytes, on the GPU.

import { kindOf } from "./arguments.js";

const GROUPS_A_ROW = 32768;
const PICTURE_WGSL = `
@group(0) @binding(0) var<uniform> shape: vec4u;
@group(0) @binding(1) var<storage, read_write> packed: array<u32>;
@group(0) @binding(2) var picture: texture_2d<f32>;
@group(0) @binding(3) var<storage, read> words: array<u32>;

@compute @workgroup_size(256)
fn pack(@builtin(global_invocation_id) id: vec3u) {
  let word = id.y * ${256 * GROUPS_A_ROW}u + id.x;
  if (4u * word >= shape.x * shape.y * shape.z) { return; }
  var levels: vec4f;
  for (var k = 0u; k < 4u; k++) {
    let pixel = (4u * word + k) / shape.z;
    let place = vec2u(pixel % shape.y, min(pixel / shape.y, shape.x - 1u));
    levels[k] = textureLoad(picture, place, 0)[(4u * word + k) % shape.z];
  }
  packed[word] = pack4x8unorm(levels);
}

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

@fragment
fn show(@builtin(position) place: vec4f) -> @location(0) vec4f {
  let first = (u32(place.y) * shape.y + u32(place.x)) * shape.z;
  var colour = vec4f(1.0);
  for (var k = 0u; k < shape.z; k++) {
    colour[k] = unpack4x8unorm(words[(first + k) / 4u])[(first + k) % 4u];
  }
  return vec4f(colour.rgb * colour.a, colour.a);
}`;

/**
 * Chromium's software WebGPU shares textures with the page only if that is drawn by Vulkan. If it is not, a use of a
 * canvas ends the GPU's process, but a copy of a video frame merely throws.
 * @type {(device: GPUDevice) => boolean}
 */
function sharesTextures(device) {
  if (!device.adapterInfo?.isFallbackAdapter || !globalThis.VideoFrame) return true;
  const source = new VideoFrame(new Uint8Array(4), { format: "RGBA", codedWidth: 1, codedHeight: 1, timestamp: 0 });
  const texture = textureOf(device, 1, 1);
  try {
    device.queue.copyExternalImageToTexture({ source }, { texture }, [1, 1]);
    return true;
  } catch {
    return false;
  } finally {
    source.close();
    texture.destroy();
  }
}

/** @type {(device: GPUDevice, width: number, height: number) => GPUTexture} */
function textureOf(device, width, height) {
  const { TEXTURE_BINDING, COPY_DST, RENDER_ATTACHMENT } = GPUTextureUsage;
  const usage = TEXTURE_BINDING | COPY_DST | RENDER_ATTACHMENT;
  return device.createTexture({ size: [width, height], format: "rgba8unorm", usage });
}

/** @type {(engine: WebGpuEngine) => Promise<Pictures>} */
export async function webGpuPictures({ device, raw, flush }) {
  const [module, format] = [
    device.createShaderModule({ code: PICTURE_WGSL }),
    navigator.gpu.getPreferredCanvasFormat(),
  ];
  const [packing, showing] = await Promise.all([
    device.createComputePipelineAsync({ layout: "auto", compute: { module } }),
    device.createRenderPipelineAsync({
      layout: "auto",
      vertex: { module },
      fragment: { module, targets: [{ format }] },
    }),
  ]);
  const uniform = device.createBuffer({ size: 16, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
  const canvas = new OffscreenCanvas(1, 1);
  /** @type {GPUCanvasContext | undefined} */
  let context;
  /** @type {GPUTexture | undefined} */
  let texture;
  /** @type {boolean | undefined} */
  let isSharing;
  const canDraw = () => (isSharing ??= sharesTextures(device));

  /** @type {(pipeline: GPUPipelineBase, shape: number[], resources: Record<number, GPUBindingResource>) => GPUBindGroup} */
  const groupFor = (pipeline, shape, resources) => {
    flush();
    device.queue.writeBuffer(uniform, 0, Uint32Array.from(shape));
    const bound = Object.entries({ 0: { buffer: uniform }, ...resources });
    const entries = bound.map(([binding, resource]) => ({ binding: Number(binding), resource }));
    return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  };

  return {
    side: device.limits.maxTextureDimension2D,
    canDraw,
    take(source, buffer, shape) {
      const [height, width, channels] = shape;
      if (texture?.width !== width || texture.height !== height) {
        texture?.destroy();
        texture = textureOf(device, width, height);
      }
      if (/Video/.test(kindOf(source)) && !canDraw()) {
        const still = new OffscreenCanvas(width, height);
        still.getContext("2d")?.drawImage(/** @type {CanvasImageSource} */ (source), 0, 0);
        source = still;
      }
      device.queue.copyExternalImageToTexture({ source }, { texture }, [width, height]);
      const [encoder, groups] = [device.createCommandEncoder(), Math.ceil((height * width * channels) / 1024)];
      const pass = encoder.beginComputePass();
      pass.setPipeline(packing);
      pass.setBindGroup(0, groupFor(packing, shape, { 1: { buffer: raw(buffer) }, 2: texture.createView() }));
      pass.dispatchWorkgroups(Math.min(groups, GROUPS_A_ROW), Math.ceil(groups / GROUPS_A_ROW));
      pass.end();
      device.queue.submit([encoder.finish()]);
    },
    draw(buffer, shape) {
      if (canvas.height !== shape[0] || canvas.width !== shape[1]) [canvas.height, canvas.width] = shape;
      if (!context) {
        context = /** @type {GPUCanvasContext} */ (canvas.getContext("webgpu"));
        context.configure({ device, format, alphaMode: "premultiplied" });
      }
      const [encoder, view] = [device.createCommandEncoder(), context.getCurrentTexture().createView()];
      const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
      pass.setPipeline(showing);
      pass.setBindGroup(0, groupFor(showing, shape, { 3: { buffer: raw(buffer) } }));
      pass.draw(3);
      pass.end();
      device.queue.submit([encoder.finish()]);
      return canvas;
    },
    dispose() {
      uniform.destroy();
      texture?.destroy();
      context?.unconfigure();
    },
  };
}
