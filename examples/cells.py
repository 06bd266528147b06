"""Find and measure the nuclei in a stained section of tissue, on the device, and compare the results with SciPy's.

The image is scikit-image's `immunohistochemistry`: colonic glands, from the Center for Microscopy and Molecular
Imaging, with no known copyright restrictions. Haematoxylin has stained the nuclei blue, and DAB a protein brown.
"""

import argparse
from pathlib import Path

import numpy as np
import scipy.ndimage
from PIL import Image
from skimage import data

import shaderray as sr
from shaderray.scipy import ndimage

# How much red, green and blue each stain absorbs (Ruifrok and Johnston, 2001): haematoxylin, eosin and DAB.
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
DENSITIES = -np.log((np.arange(256) + 1) / 256)
CONTRAST, LEAST_RADIUS = 0.07, 2.5


def segment(xp, ndi, photo):
    """Return the amount of haematoxylin, the labels of the nuclei, and their number."""
    densities, shares = xp.asarray(DENSITIES)[photo], np.linalg.inv(STAINS)[:, 0]
    stain = sum(densities[..., channel] * share for channel, share in enumerate(shares))
    smooth = ndi.gaussian_filter(ndi.median_filter(stain, 3), 1.5)
    mask = smooth - ndi.uniform_filter(smooth, 31) > CONTRAST
    mask = ndi.binary_opening(ndi.binary_fill_holes(mask), iterations=2)

    # Nuclei that touch are parted: each has a thickest place, and each pixel goes to the nearest of those.
    depth = ndi.gaussian_filter(ndi.distance_transform_edt(mask), 1)
    cores, count = ndi.label((depth == ndi.maximum_filter(depth, 11)) & (depth >= LEAST_RADIUS), np.ones((3, 3)))
    nearest = cores[tuple(ndi.distance_transform_edt(cores == 0, return_distances=False, return_indices=True))]
    patches, _ = ndi.label(mask)
    homes = ndi.maximum(patches, cores, np.arange(count + 1))
    return stain, xp.where(mask & (homes[nearest] == patches), nearest, 0), count


def measure(xp, ndi, photo):
    stain, labels, count = segment(xp, ndi, xp.asarray(photo))
    index = np.arange(1, count + 1)
    return {
        "labels": labels,
        "outlines": ndi.morphological_gradient(labels, footprint=ndi.generate_binary_structure(2, 1)) * labels > 0,
        "areas": ndi.sum_labels(labels > 0, labels, index),
        "stains": ndi.mean(stain, labels, index),
        "centres": ndi.center_of_mass(labels > 0, labels, index),
        "boxes": [[(side.start, side.stop) for side in box] for box in ndi.find_objects(labels)],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("cells.png"))
    output, photo = parser.parse_args().output, data.immunohistochemistry()

    results = measure(sr, ndimage, photo)
    print(f"device: {results['labels'].device!r}")
    found = {name: np.asarray(value) for name, value in results.items()}
    print(f"{len(found['areas'])} nuclei, with a median area of {np.median(found['areas']):.0f} pixels")
    for name, expected in measure(np, scipy.ndimage, photo).items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-12, err_msg=name)
    print(f"equal to SciPy's: {', '.join(found)}")

    picture = np.where(found["outlines"][..., None], np.uint8([255, 255, 0]), photo)
    picture[tuple(np.rint(found["centres"]).astype(int).T)] = 255, 0, 0
    try:
        Image.fromarray(picture).save(output)
    except (OSError, ValueError) as error:
        parser.error(f"cannot write {output}: {error}")
    print(f"wrote {output}")


if __name__ == "__main__":
    main()
