// Moves pictures between the browser and WebGL2's textures of bytes, on the GPU.

const PICTURE_GLSL = `#version 300 es
precision highp float;
precision highp int;
uniform uvec3 shape;
uniform uint bits;
`;
const PACK_GLSL = `
uniform highp sampler2D picture;
out uvec4 texel;
void main() {
  uint first = 16u * ((uint(gl_FragCoord.y) << bits) + uint(gl_FragCoord.x));
  uvec4 words = uvec4(0u);
  for (uint k = 0u; k < 16u; k++) {
    uint pixel = (first + k) / shape.z;
    vec4 colour = texelFetch(picture, ivec2(pixel % shape.y, min(pixel / shape.y, shape.x - 1u)), 0);
    words[k / 4u] |= uint(colour[(first + k) % shape.z] * 255.0 + 0.5) << (k % 4u * 8u);
  }
  texel = words;
}`;
const SHOW_GLSL = `
uniform highp usampler2D texels;
out vec4 shown;
void main() {
  uint first = ((shape.x - 1u - uint(gl_FragCoord.y)) * shape.y + uint(gl_FragCoord.x)) * shape.z;
  vec4 colour = vec4(1.0);
  for (uint k = 0u; k < shape.z; k++) {
    uint at = first + k;
    uvec4 words = texelFetch(texels, ivec2((at / 16u) & ((1u << bits) - 1u), (at / 16u) >> bits), 0);
    colour[k] = float((words[at / 4u % 4u] >> (at % 4u * 8u)) & 255u) / 255.0;
  }
  shown = vec4(colour.rgb * colour.a, colour.a);
}`;

/** @type {(engine: WebGlEngine, vertex: string) => Pictures} */
export function webGlPictures({ gl, raw }, vertex) {
  const { TEXTURE_2D, RGBA, FRAMEBUFFER } = gl;
  const [packing, showing] = [PACK_GLSL, SHOW_GLSL].map((body) => {
    const program = gl.createProgram();
    for (const [k, source] of [vertex, PICTURE_GLSL + body].entries()) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(k ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER));
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    return { program, shape: gl.getUniformLocation(program, "shape"), bits: gl.getUniformLocation(program, "bits") };
  });
  const texture = gl.createTexture();
  gl.bindTexture(TEXTURE_2D, texture);
  gl.texParameteri(TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);

  /** @type {(shader: typeof packing, shape: number[], bits: number, input: WebGLTexture) => void} */
  const use = (shader, shape, bits, input) => {
    gl.useProgram(shader.program);
    gl.uniform3uiv(shader.shape, shape);
    gl.uniform1ui(shader.bits, bits);
    gl.activeTexture(gl.TEXTURE0);
    gl.bindTexture(TEXTURE_2D, input);
  };

  return {
    side: Math.min(gl.getParameter(gl.MAX_TEXTURE_SIZE), gl.getParameter(gl.MAX_RENDERBUFFER_SIZE)),
    canDraw: () => true,
    take(source, buffer, shape) {
      const { frame, bits } = raw(buffer);
      use(packing, shape, bits, texture);
      gl.texImage2D(TEXTURE_2D, 0, RGBA, RGBA, gl.UNSIGNED_BYTE, source);
      gl.bindFramebuffer(FRAMEBUFFER, frame);
      gl.viewport(0, 0, 1 << bits, Math.ceil((shape[0] * shape[1] * shape[2]) / (16 << bits)));
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    },
    draw(buffer, shape) {
      const [{ texture: texels, bits }, { canvas }] = [raw(buffer), gl];
      if (canvas.height !== shape[0] || canvas.width !== shape[1]) [canvas.height, canvas.width] = shape;
      if (gl.drawingBufferWidth * gl.drawingBufferHeight < shape[0] * shape[1]) {
        throw new RangeError(`WebGL has no room to draw a picture of the shape [${shape}]`);
      }
      use(showing, shape, bits, texels);
      gl.bindFramebuffer(FRAMEBUFFER, null);
      gl.viewport(0, 0, shape[1], shape[0]);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
      return canvas;
    },
    dispose() {}, // all goes with the engine's context
  };
}
