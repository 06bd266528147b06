"""ResNet-18 as a function of a dict of arrays, which have the names that timm and torchvision give them."""

import numpy as np

import shaderray as sr

MOMENTUM = 0.1  # of the running statistics


def from_pytorch(weights):
    """Return NumPy arrays in PyTorch's layout as ours, in which a kernel is (height, width, inputs, outputs)."""
    return {
        name: sr.asarray(np.ascontiguousarray(x.transpose(2, 3, 1, 0) if x.ndim == 4 else x.T))
        for name, x in weights.items()
        if not name.endswith("num_batches_tracked")
    }


def resnet18(weights, images, training=False):
    """Return the logits of `images`, (batch, height, width, 3), and if `training` the new running statistics."""
    statistics = {}

    def normalized(x, name):
        mean, variance = weights[f"{name}.running_mean"], weights[f"{name}.running_var"]
        if training:
            old_mean, old_variance, count = mean, variance, x.size // x.shape[-1]
            mean = x.mean((0, 1, 2))
            variance = x.var((0, 1, 2), mean=sr.stop_gradient(mean))  # that gradient would sum to zero
            statistics[f"{name}.running_mean"] = old_mean + MOMENTUM * (mean - old_mean)
            statistics[f"{name}.running_var"] = old_variance + MOMENTUM * (
                variance * (count / (count - 1)) - old_variance
            )
        return sr.nn.batch_norm(x, weights[f"{name}.weight"], weights[f"{name}.bias"], mean=mean, variance=variance)

    def layer(x, convolution, norm, stride=1):
        kernel = weights[f"{convolution}.weight"]
        return normalized(sr.nn.conv(x, kernel, stride=stride, padding=len(kernel) // 2), norm)

    def block(x, name, stride):
        y = sr.nn.relu(layer(x, f"{name}.conv1", f"{name}.bn1", stride))
        shortcut = x if stride == 1 else layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return sr.nn.relu(layer(y, f"{name}.conv2", f"{name}.bn2") + shortcut)

    x = sr.nn.max_pool(sr.nn.relu(layer(images, "conv1", "bn1", stride=2)), 3, stride=2, padding=1)
    for stage in (1, 2, 3, 4):
        x = block(x, f"layer{stage}.0", stride=1 if stage == 1 else 2)
        x = block(x, f"layer{stage}.1", stride=1)
    logits = x.mean((1, 2)) @ weights["fc.weight"] + weights["fc.bias"]
    return (logits, statistics) if training else logits
