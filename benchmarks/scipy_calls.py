"""Times `shaderray.scipy` beside `cupyx.scipy` and SciPy, and prints a Markdown table.

All run in this process, in turn, so the GPU's clocks are the same for both. A time on the GPU is the best of three
batches of about 40 ms, or one call if that takes over 0.2 s, after a first call. SciPy's is one call. Results are
stored contiguously, and 5,000 of their elements are compared with SciPy's, or with CuPy's if SciPy is left out.
"""

import argparse
import re
import sys
import time
import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
import runners
import scipy.ndimage
import scipy.signal
import scipy.sparse
from expressions import Library, agree
from report import figure_text

CALLS = {
    "gaussian_filter": "ndimage.gaussian_filter(image, 3)",
    "gaussian_filter_3d": "ndimage.gaussian_filter(volume, 2)",
    "uniform_filter": "ndimage.uniform_filter(image, 15)",
    "convolve": "ndimage.convolve(image, kernel)",
    "sobel": "ndimage.sobel(image)",
    "maximum_filter_3d": "ndimage.maximum_filter(volume, 5)",
    "median_filter": "ndimage.median_filter(image, 5)",
    "binary_opening": "ndimage.binary_opening(blobs, iterations=2, brute_force=True)",
    "binary_fill_holes": "ndimage.binary_fill_holes(blobs)",
    "label": "ndimage.label(blobs)[0]",
    "mean_by_label": "ndimage.mean(image, tiles, tile_numbers)",
    "rotate": "ndimage.rotate(image, 30, reshape=False)",
    "zoom_3d": "ndimage.zoom(volume, 1.25, order=1)",
    "distance_transform": "ndimage.distance_transform_edt(blobs)",
    "fftconvolve": "signal.fftconvolve(image, patch, 'same')",
    "oaconvolve": "signal.oaconvolve(channels, taps[None], 'same', axes=1)",
    "lfilter": "signal.lfilter(numerator, denominator, channels)",
    "sosfilt": "signal.sosfilt(sections, channels)",
    "sosfiltfilt": "signal.sosfiltfilt(sections, channels)",
    "resample_poly": "signal.resample_poly(channels, 2, 3, axis=1)",
    "hilbert": "signal.hilbert(channels)",
    "savgol_filter": "signal.savgol_filter(channels, 31, 3)",
    "welch": "signal.welch(channels, nperseg=1024)[1]",
    "stft": "signal.stft(channels, nperseg=512)[2]",
    "poisson_vector": "poisson @ field",
    "graph_vector": "graph @ ranks",
    "graph_matrix": "graph @ features",
    "graph_transposed": "graph.T @ ranks",
    "cg": "solvers.cg(poisson, field, maxiter=200)[0]",
    "eigsh": "xp.sort(solvers.eigsh(graph, 4)[0])",
    "digamma": "special.digamma(positive)",
    "ndtri": "special.ndtri(image)",
    "j0": "special.j0(positive)",
    "gammainc": "special.gammainc(positive, positive[::-1])",
    "betainc": "special.betainc(positive, positive[::-1], image)",
    "lu_solve": "linalg.lu_solve(linalg.lu_factor(matrix), sides)",
    "solve_triangular": "linalg.solve_triangular(matrix, sides)",
    "expm": "linalg.expm(generator_matrix)",
    "dctn": "fft.dctn(image)",
    "rfft_channels": "fft.rfft(channels)",
    "cdist": "distance.cdist(points, points)",
}
MODULES = {name: name for name in ("ndimage", "signal", "special", "linalg", "fft")}
MODULES |= {"solvers": "sparse.linalg", "distance": "spatial.distance"}
SPARSE = "poisson", "graph"
COEFFICIENTS = "numerator", "denominator", "sections"  # as SciPy's design gives them; CuPy needs them on the GPU
BATCH_SECONDS = 0.04
MOST = 4  # times CuPy's time


def inputs_of(shrink):
    """Return a function for each input, which makes it. The sparse matrices have 10 million entries."""
    side, grid, nodes, order = 4096 // shrink, 1414 // shrink, 1_000_000 // shrink**2, 3000 // shrink

    def uniform(seed, *shape):
        return np.random.default_rng(seed).random(shape, np.float32)

    def poisson():
        line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(grid, grid))
        return scipy.sparse.csr_array(scipy.sparse.kronsum(line, line), dtype=np.float32)

    def graph():
        """The degree of a node falls as the 2/3 power of its rank."""
        rng = np.random.default_rng(1)
        ends = rng.permutation(nodes).astype(np.int32)[(nodes * rng.random((2, 5 * nodes)) ** 3).astype(int)]
        edges = scipy.sparse.coo_array((uniform(2, 5 * nodes), ends), (nodes, nodes))
        return scipy.sparse.csr_array(edges + edges.T)

    makers = {
        "image": lambda: uniform(0, side, side),
        "positive": lambda: uniform(1, side, side) * 20 + 0.1,
        "blobs": lambda: scipy.ndimage.gaussian_filter(uniform(0, side, side), 4) > 0.505,
        "tiles": lambda: np.add.outer(np.arange(side) // 16 * (side // 16), np.arange(side) // 16).astype(np.int32),
        "tile_numbers": lambda: np.arange((side // 16) ** 2, dtype=np.int32),
        "volume": lambda: uniform(0, *[max(256 // shrink, 12)] * 3),
        "kernel": lambda: uniform(3, 7, 7),
        "patch": lambda: uniform(3, 63, 63),
        "channels": lambda: uniform(0, max(64 // shrink, 2), 1_000_000 // shrink) - 0.5,
        "taps": lambda: uniform(3, 255),
        "numerator": lambda: np.float32(scipy.signal.butter(4, 0.3)[0]),
        "denominator": lambda: np.float32(scipy.signal.butter(4, 0.3)[1]),
        "sections": lambda: np.float32(scipy.signal.butter(8, 0.2, output="sos")),
        "poisson": poisson,
        "field": lambda: uniform(4, grid * grid) - 0.5,
        "graph": graph,
        "ranks": lambda: uniform(4, nodes),
        "features": lambda: uniform(4, nodes, 16),
        "matrix": lambda: uniform(5, order, order) - 0.5 + order**0.5 * np.eye(order, dtype=np.float32),
        "generator_matrix": lambda: (uniform(5, order // 2, order // 2) - 0.5) * (20 / order**0.5),
        "sides": lambda: uniform(6, order, 256),
        "points": lambda: uniform(7, 8000 // shrink, 32),
    }
    return {name: cache(make) for name, make in makers.items()}


class Package(Library):
    """A library whose SciPy is the package `root`."""

    def __init__(self, root, runner, inputs):
        super().__init__(runner, inputs)
        self.root = root

    def call_of(self, text):
        words, is_cupy = set(re.findall(r"\w+", text)) - self.names.keys(), self.root == "cupyx.scipy"
        self.names |= {name: import_module(f"{self.root}.{MODULES[name]}") for name in words & MODULES.keys()}
        self.names |= {name: self.inputs[name]() for name in words.intersection(COEFFICIENTS) if not is_cupy}
        for name in words.intersection(SPARSE):
            sparse = import_module(f"{self.root}.sparse")
            self.names[name] = (sparse.csr_matrix if is_cupy else sparse.csr_array)(self.inputs[name]())
        return super().call_of(text)

    def measure(self, text):
        """Return the milliseconds of a call, and samples of its result."""
        call, start = self.call_of(text), time.perf_counter()
        results = call()
        first, samples = 1e3 * (time.perf_counter() - start), self.samples(results)
        del results
        return first if self.root == "scipy" else self.milliseconds(call, BATCH_SECONDS), samples


def row_of(name, packages, failures):
    """Return the milliseconds of each package that can make the call."""
    times, samples = {}, {}
    for title, package in packages.items():
        try:
            times[title], samples[title] = package.measure(CALLS[name])
        except Exception as error:
            failures[name, title] = f"{type(error).__name__}: {error}"[:300]
    found = samples.pop("shaderray", None)
    if found and samples and not agree(found, next(iter(samples.values()))):
        failures[name, "shaderray"] = "the results differ"
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CALLS, default=CALLS, metavar="NAME", help="the calls to time")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sides of the arrays")
    parser.add_argument("--device", default="webgpu", help="default: %(default)s")
    parser.add_argument("--no-scipy", action="store_true", help="leave out SciPy, which takes minutes")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    inputs, packages = inputs_of(options.shrink), {}
    if not options.no_scipy:
        packages["SciPy"] = Package("scipy", runners.NumPy(), inputs)
    if find_spec("cupy"):
        packages["CuPy"] = Package("cupyx.scipy", runners.CuPy(), inputs)
    if not packages:
        parser.error("--no-scipy needs CuPy")
    peer = list(packages)[-1]
    packages["shaderray"] = Package("shaderray.scipy", runners.Shaderray(options.device), inputs)

    print(f"{packages['shaderray'].runner.describe()}\n\n| ms | {' | '.join(packages)} | over {peer} |")
    print(f"|---|{'--:|' * (len(packages) + 1)}")
    ratios, failures = {}, {}
    for name in options.only:
        times = row_of(name, packages, failures)
        if {peer, "shaderray"} <= times.keys():
            ratios[name] = times["shaderray"] / times[peer]
        print(f"| {name} | {' | '.join(map(figure_text, (*map(times.get, packages), ratios.get(name))))} |", flush=True)
    if ratios:
        slow = ", ".join(name for name, ratio in ratios.items() if ratio > MOST) or "none"
        print(f"\nOur time over {peer}'s, in the geometric mean of {len(ratios)} calls: ", end="")
        print(f"{geometric_mean(ratios.values()):.2f}. Over {MOST} times: {slow}.")
    for (name, title), why in failures.items():
        print(f"\n{name}, {title}: {why}")
    sys.exit(any(title == "shaderray" for _, title in failures))


if __name__ == "__main__":
    main()
