"""Exports the hillshade as a web page with sliders for the sun. The page needs no Python, only a web server."""

import argparse
import shutil
from pathlib import Path

import numpy as np
from hillshade import hillshade, read_heights, scene

import shaderray as sr


def export_page(heights, folder):
    fixed = scene(sr, heights)  # the function closes over these, so they become its weights

    def shade(azimuth, altitude):
        picture, _ = hillshade(sr, *fixed, np.radians(azimuth), np.radians(altitude))
        return sr.pad_to(picture, (*heights.shape, 4), 255)  # a canvas wants RGBA

    sr.export(shade, np.float32(315), np.float32(45), path=folder)
    shutil.copyfile(Path(__file__).with_name("hillshade.html"), folder / "hillshade.html")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terrain", nargs="?", type=Path, help="heights, as a .npy file or a greyscale image")
    parser.add_argument("-o", "--output", type=Path, default=Path("hillshade-page"), help="the folder to write")
    options = parser.parse_args()
    try:
        with sr.default_device("cpu"):
            export_page(read_heights(options.terrain), options.output)
    except (OSError, ValueError, EOFError, MemoryError) as error:
        parser.error(str(error))
    print(f"Wrote {options.output}. In that folder, run `python -m http.server --bind 127.0.0.1`,")
    print("and open http://127.0.0.1:8000/hillshade.html")


if __name__ == "__main__":
    main()
