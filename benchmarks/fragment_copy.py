"""A bare fragment-shader copy, which is the floor for the webgl device."""

import sys
from functools import partial

import numpy as np
from runners import Runner

import shaderray as sr

WIDTHS = (1024, 16384)
VERTEX = """#version 300 es
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); }
"""
FRAGMENT = """#version 300 es
uniform highp usampler2D source;
out highp uvec4 texel;
void main() { texel = texelFetch(source, ivec2(gl_FragCoord.xy), 0); }
"""


class FragmentCopy(Runner):
    def __init__(self):
        import moderngl

        self.gl = moderngl.create_context(standalone=True, **({"backend": "egl"} if sys.platform == "linux" else {}))
        self.triangle = self.gl.vertex_array(self.gl.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT), [])

    def wait(self, result):
        self.gl.finish()

    def describe(self):
        return self.gl.info["GL_RENDERER"]

    def time(self, workload):
        """Time a copy of as many bytes as the workload's result has, in the faster of two shapes of texture."""
        inputs = [sr.empty(spec.shape, spec.dtype, device="cpu") for spec in workload.inputs]
        nbytes = workload.function(sr, *inputs).nbytes  # being lazy, this computes nothing
        return min(self.copy((width, -(-nbytes // (16 * width)))) for width in WIDTHS)

    def copy(self, size):
        data = np.random.default_rng(0).bytes(16 * size[0] * size[1])
        source, target = self.gl.texture(size, 4, data, dtype="u4"), self.gl.texture(size, 4, dtype="u4")
        framebuffer = self.gl.framebuffer([target])
        framebuffer.use()
        source.use()
        seconds = self.seconds_of(partial(self.triangle.render, vertices=3))
        if target.read() != data:
            raise AssertionError("the copy differs from its source")
        for resource in (framebuffer, source, target):
            resource.release()
        return seconds
