"""Binary morphology, labels and distances."""

import numpy as np
import pytest
import scipy.ndimage

import shaderray as sr
from shaderray._graph import primitives
from shaderray.scipy import ndimage

from chapters import on_cpu
from images import agree, any_origin, any_shape, blobs, on_devices, seeds
from support import assert_equal, counting

FLAGS = 200  # bytes: some counts, and a flag for each wait
BINARY = "binary_erosion", "binary_dilation", "binary_opening", "binary_closing"


def spiral(size):
    """Return one path, as long as can be."""
    x, at, step = np.zeros((size, size), bool), 0j, 1
    for length in [size - 1, *(n for n in range(size - 1, 0, -2) for _ in "ab")]:
        for _ in range(length):
            x[int(at.imag), int(at.real)] = True
            at += step
        step *= 1j
    return x


@on_devices(
    "name", (*BINARY, "binary_hit_or_miss", "binary_propagation", "binary_fill_holes"), webgl=["binary_opening"]
)
def test_each_binary_operation(name, device):
    options = {"mask": blobs((21, 30), 1)} if name == "binary_propagation" else {}
    agree(name, blobs((21, 30), sigma=0.6), downloads=FLAGS, **options)


@on_cpu
@seeds()
def test_binary_operations_with_any_arguments(seed, device, full):
    rng = np.random.default_rng(seed)
    for _ in range(40 if full else 4):
        x = rng.random(np.add(any_shape(rng), 3)) < rng.random()
        window = rng.integers(1, 5, x.ndim).tolist()
        structure, origin, mask = rng.random(window) < 0.6, any_origin(rng, window), rng.random(x.shape) < 0.7
        options = {"origin": origin, "mask": rng.choice([None, 1]) and mask, "border_value": rng.integers(2)}
        for name in BINARY:
            agree(name, x, structure, rng.integers(1, 4), brute_force=True, **options)
        agree("binary_hit_or_miss", x, structure, origin1=origin)
        structure[tuple(size // 2 + shift for size, shift in zip(window, origin))] = True
        for name in BINARY[:2]:
            agree(name, x, structure, 0, brute_force=True, downloads=FLAGS, **options)
            cube = scipy.ndimage.generate_binary_structure(x.ndim, rng.integers(1, 4))
            agree(name, x, cube, 0, downloads=FLAGS, **options | {"origin": 0})
        agree("binary_fill_holes", x, cube, downloads=FLAGS)
        agree("binary_fill_holes", x, axes=(-1,), downloads=FLAGS)


@on_cpu
def test_a_cycle_raises(device):
    with pytest.raises(RuntimeError, match="never stops changing"):
        ndimage.binary_dilation(sr.asarray([0, 0, 1, 0, 0]), [1, 0, 1], 0)


@on_cpu
def test_structures(device):
    for rank, connectivity in np.ndindex(4, 4):
        expected = scipy.ndimage.generate_binary_structure(rank, connectivity)
        assert_equal(ndimage.generate_binary_structure(rank, connectivity), expected)
    for count in (1, 2, 3):
        agree("iterate_structure", blobs((3, 5), sigma=0), count, (0, 1), downloads=15)


@on_devices("connectivity", (1, 2), webgpu=[2])
def test_labels(connectivity, device):
    structure = scipy.ndimage.generate_binary_structure(2, connectivity)
    agree("label", blobs((40, 50), sigma=0), structure, downloads=FLAGS)


@on_cpu
@seeds()
def test_labels_under_any_structure(seed, device, full):
    rng = np.random.default_rng(seed)
    for _ in range(60 if full else 8):
        x = rng.random(any_shape(rng, 14)) < rng.choice([0, 0.3, 0.6, 0.8, 1])
        structure = rng.random((3,) * x.ndim) < rng.random() / 2
        agree("label", x, structure | np.flip(structure), downloads=FLAGS)


@on_cpu
def test_long_paths_take_few_waits(device):
    for x in (spiral(301), blobs((300, 300), share=0.593, sigma=0), np.ones((20000, 1), bool)):
        agree("label", x, downloads=24)
        agree("binary_fill_holes", ~x, downloads=24)


@on_cpu
def test_the_output_of_label(device):
    x, out = np.arange(600) % 2, sr.zeros(600, "u2")
    assert ndimage.label(sr.asarray(x), output=out) == 300
    assert_equal(out, scipy.ndimage.label(x, output="u2")[0])
    with pytest.raises(RuntimeError, match="insufficient bit-depth"):
        ndimage.label(sr.asarray(x), output="u1")
    with pytest.raises(ValueError, match="symmetric"):
        ndimage.label(sr.asarray(x), [1, 1, 0])
    for lone in (np.array(3), np.zeros((0, 2))):
        agree("label", lone, downloads=FLAGS)


@on_devices("sampling", (None, (1.5, 0.7)), webgpu=[None])
def test_euclidean_distances(sampling, device):
    x = blobs((23, 150), share=0.99, sigma=0)
    agree("distance_transform_edt", x, sampling, return_indices=sampling is None, ulp=1)


@on_devices("metric", ("taxicab", "chessboard"), webgl=["chessboard"])
def test_distances_in_steps(metric, device):
    x = blobs((7, 20, 19), share=0.995, sigma=0)
    agree("distance_transform_cdt", x, metric)


@on_cpu
@seeds()
def test_distances_in_any_rank(seed, device, full):
    rng = np.random.default_rng(seed)
    for _ in range(40 if full else 4):
        x = rng.random(any_shape(rng, 20)) < rng.choice([0, 0.5, 0.9, 0.99, 1])
        agree("distance_transform_edt", x, return_indices=True)
        for sampling in (0.3, rng.uniform(0.2, 3, x.ndim)):
            agree("distance_transform_edt", x, sampling, ulp=4)
        for metric, norm in (("taxicab", np.sum), ("chessboard", np.max)):
            agree("distance_transform_cdt", x, metric)
            distances, indices = map(np.asarray, ndimage.distance_transform_cdt(sr.asarray(x), metric, True, True))
            if not x.all():
                assert not x[tuple(indices)].any()
                np.testing.assert_array_equal(norm(abs(indices - np.indices(x.shape)), 0), distances)


@on_devices("length", (primitives.MOST_SITES, primitives.MOST_SITES + 9))
def test_distances_along_a_long_line(length, device):
    x = np.ones((2, length), bool)
    x[0, 5] = x[1, -1] = False
    agree("distance_transform_edt", x, (1.5, 0.7), ulp=2)


@on_cpu
def test_distances_are_written_to_given_arrays(device):
    x, distances, indices = blobs((6, 7)), sr.zeros((6, 7)), sr.zeros((2, 6, 7), "i4")
    with counting() as moved:
        assert ndimage.distance_transform_edt(sr.asarray(x), None, True, True, distances, indices) is None
    assert not moved.bytes_downloaded
    for ours, theirs in zip((distances, indices), scipy.ndimage.distance_transform_edt(x, return_indices=True)):
        assert_equal(ours, theirs)
    with pytest.raises(RuntimeError, match="must be float64 of shape"):
        ndimage.distance_transform_edt(x, distances=indices)
