"""Renders terrain as a shaded relief map, on the GPU, and compares it with the same code on NumPy.

By default it draws the Jacksboro fault in Tennessee, from the elevation grid that matplotlib ships.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import cbook
from PIL import Image

import shaderray as sr

LEVELS = 256
# From the lowest ground to the highest.
TINTS = [(74, 124, 89), (140, 170, 100), (222, 210, 150), (190, 150, 105), (165, 125, 110), (250, 248, 245)]


def hillshade(xp, heights, palette, low, high, cell, azimuth, altitude):
    """Return an RGB picture of `heights`, and its thumbnail. `xp` is NumPy or shaderray."""
    padded = xp.pad(heights, 1, mode="edge")
    east = padded[1:-1, 2:] - padded[1:-1, :-2]
    north = padded[:-2, 1:-1] - padded[2:, 1:-1]
    slope = (north + 1j * east) * (0.5 / cell)

    # Turned by the sun's bearing, the real part of the slope is the rise toward the sun.
    rise = (slope * np.exp(-1j * azimuth)).real
    steepness = (slope * slope.conj()).real
    light = (np.sin(altitude) - np.cos(altitude) * rise) / xp.sqrt(1 + steepness)
    light = 0.25 + 0.9 * xp.clip(light, 0, 1)

    level = ((heights - low) * ((LEVELS - 1) / (high - low))).astype(xp.int32)
    picture = xp.clip(palette[level] * light[..., None], 0, 255).astype(xp.uint8)
    return picture, picture[::4, ::4].copy()


def read_heights(path):
    """Return the grid of a .npy or image file as float32. Cells without data get the lowest height."""
    if path is None:
        grid = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"]
    elif path.suffix.lower() == ".npy":
        grid = np.load(path)
    else:
        with Image.open(path) as image:
            grid = np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("F"))
    if grid.ndim != 2 or grid.dtype.kind not in "biuf" or not np.isfinite(grid).any():
        raise ValueError(f"expected a 2-d grid of heights, not {grid.dtype} of shape {grid.shape}")
    has_data = np.isfinite(grid)
    return np.where(has_data, grid, grid[has_data].min()).astype(np.float32)


def scene(xp, heights, cell=None):
    """Return the arguments of `hillshade` that do not depend on the sun."""
    low, high = float(heights.min()), float(heights.max())
    high = high if high > low else low + 1
    places = np.linspace(0, len(TINTS) - 1, LEVELS)
    palette = np.stack([np.interp(places, range(len(TINTS)), channel) for channel in zip(*TINTS)], axis=1)
    cell = cell or 20 * (high - low) / max(heights.shape)
    return xp.asarray(heights), xp.asarray(palette.astype(np.float32)), low, high, cell


def render(xp, heights, cell=None, azimuth=315.0, altitude=45.0):
    return hillshade(xp, *scene(xp, heights, cell), *np.radians(np.float32([azimuth, altitude])))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terrain", nargs="?", type=Path, help="heights, as a .npy file or a greyscale image")
    parser.add_argument("-o", "--output", type=Path, default=Path("hillshade.png"))
    parser.add_argument("--azimuth", type=float, default=315, help="the sun's bearing, in degrees from north")
    parser.add_argument("--altitude", type=float, default=45, help="the sun's height, in degrees")
    parser.add_argument("--cell", type=float, help="a cell's width in units of height; by default, for good relief")
    options = parser.parse_args()
    try:
        heights = read_heights(options.terrain)
    except (OSError, ValueError, EOFError) as error:
        parser.error(f"cannot read {options.terrain}: {error}")
    light = options.cell, options.azimuth, options.altitude

    results = render(sr, heights, *light)
    print(f"device: {results[0].device!r}\n{sr.explain(*results)}")
    sr.compute(*results)
    picture, thumbnail = map(np.asarray, results)
    print(f"kernels launched: {sr.stats().launches}")

    gaps = np.abs(picture.astype(int) - render(np, heights, *light)[0])
    print(f"against NumPy: {np.count_nonzero(gaps)} of {gaps.size:,} values differ, by at most {gaps.max()} of 255")
    small = options.output.with_stem(f"{options.output.stem}-thumbnail")
    try:
        Image.fromarray(picture).save(options.output)
        Image.fromarray(thumbnail).save(small)
    except (OSError, ValueError) as error:
        parser.error(f"cannot write {options.output}: {error}")
    print(f"wrote {options.output} and {small}")


if __name__ == "__main__":
    main()
