"""Times exported functions beside TensorFlow.js, in one Chromium and on the same back ends, and compares downloads.

Run `npm install` first. Each time is the median of calls that take a typed array and give one back.
"""

import argparse
import gzip
import runpy
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from sklearn.datasets import load_digits

import shaderray as sr

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "helpers"))

from chromium import BACKENDS, browser_on  # noqa: E402

TIME = """async ({ name, backend, theirs, shape, weights, rounds }) => {
  const start = performance.now();
  const fn = await (await import(`/${name}/index.js`)).load({ backend });
  const x = new Float32Array(await (await fetch(`/${name}.bin`)).arrayBuffer());
  const ours = async () => (await fn(x))[0].data;
  const found = await ours(), oursFirst = performance.now() - start;

  if (!(await tf.setBackend(backend))) throw new Error(`TensorFlow.js cannot use ${backend}`);
  const body = new Function("x", "w", `return ${theirs}`), w = weights.map((each) => tf.tensor(each));
  const other = async () => {
    const result = tf.tidy(() => body(tf.tensor(x, shape), w));
    const data = await result.data();
    result.dispose();
    return data;
  };
  const expected = await other(), theirsFirst = performance.now() - start - oursFirst;
  const gap = found.reduce((most, value, k) => Math.max(most, Math.abs(value - expected[k])), 0);
  if (found.length !== expected.length || !(gap < 1e-3)) throw new Error(`${name}: the results differ by ${gap}`);

  const times = [[], []];
  for (let round = 0; round < rounds; round++) {
    for (const [k, call] of [ours, other].entries()) {
      const before = performance.now();
      await call();
      times[k].push(performance.now() - before);
    }
  }
  fn.dispose();
  return [...times.map((each) => each.sort((a, b) => a - b)[rounds >> 1]), oursFirst, theirsFirst];
}"""


def chain(x):
    return sr.tanh(x * x + 0.5) * sr.exp(-x) + sr.sqrt(x) * 2


def stencil(u):
    return (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) * 0.25 - u[1:-1, 1:-1]


CHAIN = "tf.add(tf.mul(tf.tanh(tf.add(tf.mul(x, x), 0.5)), tf.exp(tf.neg(x))), tf.mul(tf.sqrt(x), 2))"
STENCIL = """((at) => tf.sub(tf.mul(tf.addN([at(0, 1), at(2, 1), at(1, 0), at(1, 2)]), 0.25), at(1, 1)))(
  (row, column) => tf.slice(x, [row, column], [x.shape[0] - 2, x.shape[1] - 2]))"""
DIGITS = """(() => {
  for (const k of [0, 2]) {
    const features = tf.fused.conv2d({ x, filter: w[k], bias: w[k + 1], strides: 1, pad: "same", activation: "relu" });
    x = tf.maxPool(features, 2, 2, "valid");
  }
  const flat = tf.reshape(x, [x.shape[0], -1]), { mean, variance } = tf.moments(flat, 1, true);
  return tf.fused.matMul({ a: tf.mul(tf.sub(flat, mean), tf.rsqrt(tf.add(variance, 1e-5))), b: w[4], bias: w[5] });
})()"""


def workloads():
    """Return, by name: our function, theirs, the input, and their weights."""
    rng, digits = np.random.default_rng(0), SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "digits.py")))
    layers, images = digits.initial_layers(rng), (load_digits().images[:64, ..., None] / 16).astype("f4")
    weights = [array.tolist() for layer in layers.values() for array in layer]
    return {
        "chain": (chain, CHAIN, rng.random(1 << 20, "f4"), []),
        "stencil": (stencil, STENCIL, rng.random((1024, 1024), "f4"), []),
        "digits": (lambda x: digits.network(layers, x), DIGITS, images, weights),
    }


def script(package):
    """Return the smallest build of a part of TensorFlow.js that a page can load by itself."""
    return ROOT / "node_modules" / "@tensorflow" / f"tfjs-{package}" / "dist" / f"tf-{package}.es2017.min.js"


def kilobytes(*files):
    """Return their size as they are, and gzipped."""
    texts = [file.read_bytes() for file in files]
    return np.array([sum(map(len, texts)), sum(len(gzip.compress(text)) for text in texts)]) / 1000


def measure(site, browser, name, workload, rounds):
    function, theirs, x, weights = workload
    sr.export(function, x, path=site / name)
    x.tofile(site / f"{name}.bin")
    for backend in BACKENDS:
        scripts = script("core"), script(f"backend-{backend}")
        with browser.new_page() as page:
            page.goto("/blank.html")
            for file in scripts:
                page.add_script_tag(path=file)
            given = {"name": name, "backend": backend, "theirs": theirs, "shape": x.shape, "weights": weights}
            ours, other, *firsts = page.evaluate(TIME, {**given, "rounds": rounds})
        sizes = kilobytes(site / name / "index.js", site / name / f"{backend}.json"), kilobytes(*scripts)
        cells = [f"{ours:.1f}", f"{other:.1f}", f"{ours / other:.2f}", "{:.0f}; {:.0f}".format(*firsts)]
        cells += [f"{mine:.1f}; {whole:.0f} ({mine / whole:.1%})" for mine, whole in zip(*sizes)]
        print(f"| {name} | {backend} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--only", choices=["chain", "stencil", "digits"])
    options = parser.parse_args()
    print("| function | back end | ours, ms | TF.js, ms | ratio | first result, ms | download, KB | gzipped, KB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as site, browser_on(Path(site)) as browser, sr.default_device("cpu"):
        for name, workload in workloads().items():
            if options.only in (None, name):
                measure(Path(site), browser, name, workload, max(options.rounds, 1))


if __name__ == "__main__":
    main()
