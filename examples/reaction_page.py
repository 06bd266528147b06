"""Exports a reaction of two chemicals (the Gray-Scott model) as a web page that animates it.

The grid stays on the GPU from frame to frame, and each picture goes from there to a canvas.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

import shaderray as sr

SIDE, SPOT, STEPS_A_FRAME = 192, 6, 12
DARK, BRIGHT = np.float32([12, 20, 48]), np.float32([255, 214, 120])


def laplacian(xp, x):
    return xp.roll(x, 1, 0) + xp.roll(x, -1, 0) + xp.roll(x, 1, 1) + xp.roll(x, -1, 1) - 4 * x


def simulation(xp):
    """Return the page's functions. They write to `food` and `growth`, which makes those the module's state."""
    food, growth = xp.ones((SIDE, SIDE), "f4"), xp.zeros((SIDE, SIDE), "f4")

    def restart(chances):
        spots = (chances < 0.03).repeat(SPOT, 0).repeat(SPOT, 1)
        food[...], growth[...] = 1, spots.astype("f4") / 2

    def touch(x, y):
        places = xp.arange(SIDE, dtype="f4")
        is_near = (places - x) ** 2 + (places[:, None] - y) ** 2 < SPOT**2
        growth[...] = xp.where(is_near, 0.5, growth)

    def advance(feed, decay):
        for _ in range(STEPS_A_FRAME):
            eaten = food * growth * growth
            food[...] += 0.2 * laplacian(xp, food) - eaten + feed * (1 - food)
            growth[...] += 0.1 * laplacian(xp, growth) + eaten - (feed + decay) * growth
        return (DARK + xp.clip(2.5 * growth, 0, 1)[..., None] * (BRIGHT - DARK)).astype("u1")

    return restart, touch, advance


def export_page(folder):
    restart, touch, advance = simulation(sr)
    rng, number = sr.random.default_rng(), np.float32(0)
    functions = {
        "restart": lambda: restart(rng.random((SIDE // SPOT, SIDE // SPOT), "f4")),
        "touch": (touch, number, number),
        "advance": (advance, number, number),
    }
    sr.export(functions, path=folder)
    shutil.copyfile(Path(__file__).with_name("reaction.html"), folder / "reaction.html")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("reaction-page"), help="the folder to write")
    options = parser.parse_args()
    try:
        with sr.default_device("cpu"):
            export_page(options.output)
    except OSError as error:
        parser.error(str(error))
    print(f"Wrote {options.output}. In that folder, run `python -m http.server --bind 127.0.0.1`,")
    print("and open http://127.0.0.1:8000/reaction.html")


if __name__ == "__main__":
    main()
