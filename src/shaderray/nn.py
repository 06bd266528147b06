"""The layers of neural networks, as functions. Channels come last: an image is (batch, height, width, channels)."""

from shaderray._nn.activations import (
    elu,
    gelu,
    leaky_relu,
    log_softmax,
    relu,
    relu6,
    selu,
    sigmoid,
    silu,
    softmax,
    softplus,
)
from shaderray._nn.attention import attention
from shaderray._nn.classes import cross_entropy, one_hot, top_k
from shaderray._nn.convolution import conv, conv_transpose
from shaderray._nn.gather_scatter import gather_nd, scatter_nd, segment_mean, segment_sum
from shaderray._nn.norms import batch_norm, layer_norm, local_response_norm, rms_norm
from shaderray._nn.pooling import argmax_pool, avg_pool, max_pool, morphological_dilation
from shaderray._nn.ragged import ragged_gather, ragged_range, ragged_to_dense, sparse_fill_empty_rows
from shaderray._nn.rotary import rotary_embedding
from shaderray._nn.space_to_depth import batch_to_space, depth_to_space, space_to_batch, space_to_depth

__all__ = [
    "argmax_pool", "attention", "avg_pool", "batch_norm", "batch_to_space", "conv", "conv_transpose", "cross_entropy",
    "depth_to_space", "elu", "gather_nd", "gelu", "layer_norm", "leaky_relu", "local_response_norm", "log_softmax",
    "max_pool", "morphological_dilation", "one_hot", "ragged_gather", "ragged_range", "ragged_to_dense", "relu",
    "relu6", "rms_norm", "rotary_embedding", "scatter_nd", "segment_mean", "segment_sum", "selu", "sigmoid", "silu",
    "softmax", "softplus", "space_to_batch", "space_to_depth", "sparse_fill_empty_rows", "top_k",
]  # fmt: skip
