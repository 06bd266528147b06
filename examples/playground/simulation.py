import shaderray as np  # or: import numpy as np

N = 256  # try 1024 on a GPU
FEED, KILL = 0.037, 0.060  # or 0.030, 0.062 for spots


def laplacian(a):
    up, down = np.roll(a, 1, 0), np.roll(a, -1, 0)
    left, right = np.roll(a, 1, 1), np.roll(a, -1, 1)
    return up + down + left + right - 4 * a


def frames():
    """Gray and Scott's reaction and diffusion."""
    y, x = np.indices((N, N), dtype=np.float32)
    drops = np.sin(x / 7 + np.cos(y / 19)) * np.sin(y / 9)
    v = (drops > 0.85).astype(np.float32) / 4
    u = 1 - 2 * v
    colour = np.array([2.6, 1.9, 0.9], np.float32)
    while True:
        for _ in range(16):
            reaction = u * v * v
            u += 0.2 * laplacian(u) - reaction + FEED * (1 - u)
            v += 0.1 * laplacian(v) + reaction - (FEED + KILL) * v
        yield v[..., None] * colour + 0.08
