"""Trains a small convolutional network to read handwritten digits, and tests it on digits that it has not seen.

The 1,797 pictures of 8 by 8 pixels are scikit-learn's copy of the UCI data set Optical Recognition of Handwritten
Digits, by E. Alpaydin and C. Kaynak.
"""

import argparse
import math

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import tqdm

import shaderray as sr

BATCH, RATE, MOMENTUM = 32, 0.03, 0.9
SHAPES = {"first": (3, 3, 1, 16), "second": (3, 3, 16, 32), "last": (2 * 2 * 32, 10)}


def initial_layers(rng):
    """Return the weights and the bias of each layer."""
    return {
        name: (
            sr.asarray(rng.normal(0, math.sqrt(2 / math.prod(shape[:-1])), shape), sr.float32),
            sr.zeros(shape[-1], sr.float32),
        )
        for name, shape in SHAPES.items()
    }


def network(layers, x):
    for kernel, bias in (layers["first"], layers["second"]):
        x = sr.nn.max_pool(sr.nn.relu(sr.nn.conv(x, kernel, padding="same") + bias), 2)
    weights, bias = layers["last"]
    return sr.nn.layer_norm(x.reshape(len(x), -1)) @ weights + bias


def loss_of(layers, images, labels):
    return sr.nn.cross_entropy(network(layers, images), labels).mean()


def each_array(function, *models):
    return {name: tuple(map(function, *(model[name] for model in models))) for name in SHAPES}


@sr.jit
def step(layers, velocity, images, labels, rate):
    """Take one step of gradient descent with momentum."""
    loss, gradient = sr.value_and_grad(loss_of)(layers, images, labels)
    velocity = each_array(lambda old, new: MOMENTUM * old + new, velocity, gradient)
    return each_array(lambda value, change: value - rate * change, layers, velocity), velocity, loss


def train(images, labels, epochs, rng):
    layers = initial_layers(rng)
    velocity, batches = each_array(sr.zeros_like, layers), len(images) // BATCH
    with tqdm(total=epochs * batches, unit="step") as progress:
        for epoch in range(epochs):
            rate = sr.asarray(RATE * (1 - epoch / epochs), sr.float32)
            order = rng.permutation(len(images))[: batches * BATCH].reshape(batches, BATCH)
            for batch in zip(sr.asarray(images[order]), sr.asarray(labels[order])):
                layers, velocity, loss = step(layers, velocity, *batch, rate)
                progress.update()
            progress.set_postfix(loss=f"{loss:.4f}")  # reading a value waits for the device, so it is done seldom
    return layers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.epochs < 1 or not 0 <= options.seed < 2**32:
        parser.error("needs at least one epoch, and a seed from 0 to 2**32 - 1")

    digits = load_digits()
    images, labels = (digits.images[..., None] / 8 - 1).astype(np.float32), digits.target.astype(np.int32)
    seen, unseen = train_test_split(np.arange(len(labels)), stratify=labels, random_state=options.seed)
    layers = train(images[seen], labels[seen], options.epochs, np.random.default_rng(options.seed))
    is_right = network(layers, sr.asarray(images[unseen])).argmax(axis=1) == labels[unseen]
    print(f"device: {is_right.device!r}")
    print(f"accuracy on {len(unseen)} held-out digits: {is_right.mean():.2%}")


if __name__ == "__main__":
    main()
