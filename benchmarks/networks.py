"""Times ResNet-18 under `sr.jit` beside PyTorch eager in true float32, with random weights, and checks the results."""

import argparse
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import torch.nn.functional as F
from runners import Runner

import shaderray as sr

example = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "examples" / "resnet.py")))

RATE = 0.01
# Rounding tips a few activations across zero, which changes a gradient by far more than it does a logit.
LOGIT_TOLERANCE, UPDATE_TOLERANCE = 1e-4, 3e-2


class Block(torch.nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = normalized_convolution(inputs, outputs, 3, stride)
        self.conv2, self.bn2 = normalized_convolution(outputs, outputs, 3, 1)
        self.downsample = torch.nn.Sequential(*(normalized_convolution(inputs, outputs, 1, 2) if stride > 1 else ()))

    def forward(self, x):
        return self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())).add_(self.downsample(x)).relu_()


def normalized_convolution(inputs, outputs, side, stride):
    return torch.nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), torch.nn.BatchNorm2d(outputs)


def pytorch_resnet18():
    layers = dict(zip(("conv1", "bn1"), normalized_convolution(3, 64, 7, 2)))
    layers |= {"relu": torch.nn.ReLU(inplace=True), "maxpool": torch.nn.MaxPool2d(3, 2, 1)}
    for stage, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        layers[f"layer{stage}"] = torch.nn.Sequential(Block(inputs, outputs), Block(outputs, outputs))
    layers |= {"pool": torch.nn.AdaptiveAvgPool2d(1), "flatten": torch.nn.Flatten(), "fc": torch.nn.Linear(512, 1000)}
    model = torch.nn.Sequential()
    for name, layer in layers.items():
        model.add_module(name, layer)
    return model


def our_step(parameters, statistics, images, labels):
    def loss_of(parameters):
        logits, new_statistics = example.resnet18(parameters | statistics, images, training=True)
        return sr.nn.cross_entropy(logits, labels).mean(), new_statistics

    (loss, statistics), gradients = sr.value_and_grad(loss_of, has_aux=True)(parameters)
    return {name: value - RATE * gradients[name] for name, value in parameters.items()}, statistics, loss


class Ours(Runner):
    def __init__(self, weights, images, labels):
        arrays = example.from_pytorch(weights)
        self.statistics = {name: arrays.pop(name) for name in list(arrays) if "running" in name}
        self.parameters, self.images, self.labels = arrays, sr.asarray(images), sr.asarray(labels)
        self._forward, self._step = sr.jit(example.resnet18), sr.jit(our_step)

    def forward(self, batch):
        weights, images = self.parameters | self.statistics, self.images[:batch]
        return lambda: self._started(self._forward(weights, images))

    def step(self):
        self.parameters, self.statistics, loss = self._step(self.parameters, self.statistics, self.images, self.labels)
        return self._started(loss)

    def _started(self, result):
        sr.compute(result)
        return result

    def wait(self, result):
        sr.synchronize()

    def weights(self):
        arrays = {name: np.asarray(x) for name, x in (self.parameters | self.statistics).items()}
        return {name: x.transpose(3, 2, 0, 1) if x.ndim == 4 else x.T for name, x in arrays.items()}

    def peak_bytes(self):
        return sr.stats().peak_bytes


class Theirs(Runner):
    def __init__(self, model, images, labels):
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model, self.labels = model.to(self.device), torch.tensor(labels, dtype=torch.int64, device=self.device)
        self.images = torch.tensor(images, device=self.device).permute(0, 3, 1, 2).contiguous()
        self.optimizer = torch.optim.SGD(model.parameters(), RATE)

    def forward(self, batch):
        model, images = self.model.eval(), self.images[:batch]
        return torch.inference_mode()(lambda: model(images))

    def step(self):
        self.optimizer.zero_grad()
        loss = F.cross_entropy(self.model(self.images), self.labels)
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def download(self, result):
        return result.cpu().numpy()

    def wait(self, result):
        if self.device == "cuda":
            torch.cuda.synchronize()

    def weights(self):
        return weights_of(self.model)

    def peak_bytes(self):
        return torch.cuda.max_memory_allocated() if self.device == "cuda" else np.nan


def weights_of(model):
    return {name: x.cpu().numpy().copy() for name, x in model.state_dict().items() if x.is_floating_point()}


def checked(what, found, expected, tolerance):
    """Return the error, as a share of the length of what was expected."""
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    if not error <= tolerance:
        raise SystemExit(f"{what} differs from PyTorch's by {error:.1e}, which is more than {tolerance}")
    return error


def launches_of(call):
    before = sr.stats().launches
    call()
    return sr.stats().launches - before


def print_row(title, theirs, ours, launches="", error=None):
    error = "" if error is None else f"{error:.0e}"
    print(f"| {title} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} | {launches} | {error} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="4 images of 64 by 64 pixels, to try it without a GPU")
    parser.add_argument("--tune", action="store_true", help="let cuDNN search for its fastest algorithms")
    parser.add_argument("--profile", action="store_true", help="afterwards, print the time of each of our kernels")
    options = parser.parse_args()
    batch, side = (4, 64) if options.small else (64, 224)

    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = options.tune
    torch.manual_seed(0)
    model, rng = pytorch_resnet18(), np.random.default_rng(0)
    images, labels = rng.standard_normal((batch, side, side, 3), "f4"), rng.integers(1000, size=batch, dtype="i4")
    for value in model.state_dict().values():
        if value.ndim == 1:  # a new norm's are all 0 or 1, which would hide a mistake
            value += torch.rand(value.shape) / 4
    start = weights_of(model)
    ours, theirs = Ours(start, images, labels), Theirs(model, images, labels)
    print(f"shaderray on {ours.images.device.name}; PyTorch {torch.__version__} on {theirs.device}\n")
    print("| ResNet-18 | PyTorch | shaderray | ratio | launches | error |\n|---|--:|--:|--:|--:|--:|")

    calls = {}

    def compare(title, our_call, their_call, error):
        calls[title] = our_call
        milliseconds = 1e3 * theirs.seconds_of(their_call), 1e3 * ours.seconds_of(our_call)
        print_row(f"{title}, ms", *milliseconds, launches_of(our_call), error)

    for count in (batch, 1):
        our_call, their_call = ours.forward(count), theirs.forward(count)
        error = checked("a logit", ours.download(our_call()), theirs.download(their_call()), LOGIT_TOLERANCE)
        compare(f"forward, batch {count}", our_call, their_call, error)
    calls = calls if options.profile else {}
    del our_call

    model.train()
    checked("the loss", ours.download(ours.step()), theirs.download(theirs.step()), LOGIT_TOLERANCE)
    found, expected = ours.weights(), theirs.weights()
    error = max(
        checked(f"the update of {name}", found[name] - old, expected[name] - old, UPDATE_TOLERANCE)
        for name, old in start.items()
    )
    compare(f"training step, batch {batch}", ours.step, theirs.step, error)
    print_row("its peak memory, MiB", theirs.peak_bytes() / 2**20, ours.peak_bytes() / 2**20)

    for title, call in calls.items() if options.profile else ():
        with sr.profile() as kernels:
            call()
        print(f"\n{title}\n{kernels}")


if __name__ == "__main__":
    main()
