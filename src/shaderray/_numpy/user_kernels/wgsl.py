"""A user's own WGSL as an array function."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shaderray._numpy.user_kernels.calls import KernelFunction

__all__ = ["kernel"]


def kernel(signature: str, source: str) -> "KernelFunction":
    """Return an array function made of WGSL, for the webgpu devices. Its bounds are always checked.

    With a scalar result in the `signature`, `source` is an expression, or statements that return one, and the
    arguments are broadcast. With an array result it is a whole compute shader whose `main` fills `out`, which
    starts as zeros, and a call also takes the `shape` of that and the number of `workgroups`.

    >>> ease = sr.kernel("(x: f32, top: f32) -> f32", "smoothstep(0.0, top, x)")
    >>> ease(sr.arange(4), 2).tolist()
    [0.0, 0.5, 1.0, 1.0]
    >>> flip = sr.kernel("(x: array<i32>) -> array<i32>", '''
    ...     @compute @workgroup_size(64)
    ...     fn main(@builtin(global_invocation_id) id: vec3u) {
    ...         if (id.x < arrayLength(&x)) { out[id.x] = x[arrayLength(&x) - 1 - id.x]; }
    ...     }''')
    >>> flip(sr.arange(3), shape=3, workgroups=1).tolist()
    [2, 1, 0]
    """
    from shaderray._numpy.user_kernels.calls import KernelFunction  # these bring the shader library with them
    from shaderray._shader.custom import Source

    if not isinstance(signature, str) or not isinstance(source, str):
        raise TypeError(f"kernel: takes two strings, not {type(signature).__name__} and {type(source).__name__}")
    return KernelFunction(Source(signature, source))
