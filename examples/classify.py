"""Says what a photograph shows, by ResNet-18 with the ImageNet weights timm/resnet18.a1_in1k (47 MB, Apache 2.0).

The weights and the names of the classes come from the Hugging Face hub. The default photograph is china.jpg, which
scikit-learn ships: by danielbuechele on Flickr, under CC BY 2.0.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from resnet import from_pytorch, resnet18
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image

import shaderray as sr

SIDE, CROP = 224, 0.95
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def read_weights():
    return load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))


def read_names():
    """timm's repository lacks the names of ImageNet's classes; this one lists them."""
    names = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_bytes())["id2label"]
    return [names[str(number)] for number in range(len(names))]


def read_photograph(path):
    if path is None:
        return load_sample_image("china.jpg")
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):  # Pillow would clip these to 255
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    return np.asarray(upright.convert("RGBA"))[..., :3]


def prepared(photograph):
    """Return the middle square as a batch of one, at the size and in the range that the network was trained on."""
    side = max(round(CROP * min(photograph.shape[:2])), 1)
    top, left = ((size - side) // 2 for size in photograph.shape[:2])
    square = sr.asarray(photograph[None, top : top + side, left : left + side])
    # Averaging first keeps fine detail from aliasing.
    square = sr.nn.avg_pool(square, max(side // SIDE, 1))
    return (sr.image.resize(square, SIDE) / 255 - MEAN) / DEVIATION


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", nargs="?", type=Path)
    path = parser.parse_args().photograph
    try:
        photograph = read_photograph(path)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        parser.error(f"cannot read {path}: {error}")
    try:
        weights, names = read_weights(), read_names()
    except OSError as error:
        parser.error(f"cannot fetch the model from the Hugging Face hub: {error}")

    logits = resnet18(from_pytorch(weights), prepared(photograph))
    shares, classes = sr.nn.top_k(sr.nn.softmax(logits[0]), 5)
    print(f"device: {logits.device!r}")
    for share, number in zip(shares.tolist(), classes.tolist()):
        print(f"{share:6.1%}  {names[number]}")


if __name__ == "__main__":
    main()
