import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import shaderray as sr

from support import agree, assert_close
from systems import needs_fork

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
programs, data = (SimpleNamespace(**runpy.run_path(str(BENCHMARKS / name))) for name in ("programs.py", "data.py"))

# The shapes of each program's inputs, and its further arguments.
TINY = {
    "heat": ([(6, 7, 9)], [3]),
    "fdtd": ([(9, 11), (9, 11)], [3]),
    "n_body": ([(13, 3), (13, 3), (13,)], [2]),
    "mandelbrot": ([(9,), (7,)], [4]),
    "black_scholes": ([(50,)] * 3, []),
    "k_means": ([(60, 3)], [2, 4]),
}


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", TINY)
def test_a_whole_program_gives_numpys_results(device, name, dtype):
    shapes, arguments = TINY[name]
    low = -1.5 if name == "mandelbrot" else 0.5
    inputs = [data.Input(shape, dtype, low, 1.5, seed).make() for seed, shape in enumerate(shapes)]
    agree(lambda xp, *arrays: getattr(programs, name)(xp, *arrays, *arguments), *inputs, check=assert_close)


def test_one_wrong_element_shows_in_a_digest():
    right = data.Input((700, 700)).make()
    data.require_match([data.digest(np.asfortranarray(right))], [data.digest(right)], 0, 0)
    for place in [(0, 1), (345, 678), (699, 699)]:
        wrong = right.copy()
        wrong[place] += 0.5
        with pytest.raises(AssertionError, match="differs from NumPy"):
            data.require_match([data.digest(wrong)], [data.digest(right)], 1e-4, 0)


def script(name, *arguments):
    return subprocess.check_output([sys.executable, BENCHMARKS / name, *arguments], text=True)


def test_a_run_is_saved_and_can_be_printed_again(tmp_path):
    saved = tmp_path / "results.json"
    rows = ["--tables", "peers", "--rows", "slice", "transpose"]
    printed = script("run.py", *rows, "--scale", "0.02", "--no-peers", "--output", saved)
    assert list(json.loads(saved.read_text())["tables"]["peers"]["rows"]) == ["slice", "transpose"]
    assert script("report.py", saved) == printed


def test_the_chart_shows_losses_too(tmp_path):
    rows = {"won": {"CuPy": 3.0, "torch": 1.5, "shaderray": 1.0}, "lost": {"CuPy": 1.0, "shaderray": 4.0}}
    saved, chart = tmp_path / "results.json", tmp_path / "chart.svg"
    saved.write_text(json.dumps({"libraries": {"shaderray": "on a GPU"}, "tables": {"peers": {"rows": rows}}}))
    script("chart.py", saved, chart)
    assert all(f">{label}<" in chart.read_text(encoding="utf-8") for label in ("won", "lost", "3.00", "1.50", "0.25"))


FAKE_PROGRAMS = {
    "scaled": "x *= alpha\n    return x.sum(), 3",
    "looping": "for _ in range(1500):\n        alpha += 1\n    x[0] = alpha",
    "wrong": "x[1] += len(np.__name__)",
    "endless": "while np.__name__ != 'numpy':\n        pass",
}


def fake_npbench(folder):
    for name, body in FAKE_PROGRAMS.items():
        init = {"func_name": "initialize", "input_args": ["N"], "output_args": ["alpha", "x"]}
        info = {"relative_path": name, "module_name": name, "func_name": "kernel", "parameters": {"M": {"N": 9}}}
        files = {
            f"bench_info/{name}.json": json.dumps({"benchmark": info | {"init": init, "input_args": ["alpha", "x"]}}),
            f"npbench/benchmarks/{name}/{name}.py": "import numpy\ninitialize = lambda n: (1.5, numpy.ones(n))",
            f"npbench/benchmarks/{name}/{name}_numpy.py": f"import numpy as np\ndef kernel(alpha, x):\n    {body}",
        }
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)


@needs_fork
def test_npbench_times_checks_and_limits_each_program(tmp_path):
    fake_npbench(tmp_path)
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    options = [tmp_path, "--device", "cpu", "--limit", "1"]
    with pytest.raises(subprocess.CalledProcessError) as failed:
        script("npbench.py", *options, "--libraries", "NumPy", "shaderray", "--output", first)
    assert "geometric mean of the 2 that both finish" in failed.value.output
    assert "endless, shaderray: over 1 s" in failed.value.output
    assert "wrong, shaderray: AssertionError: in the first call, x differs" in failed.value.output
    rows = json.loads(first.read_text())["programs"]
    assert rows["scaled"]["shaderray"]["best"]["launches"] > 0

    script("npbench.py", *options, "--only", "scaled", "--peers-from", first, "--output", second)
    assert json.loads(second.read_text())["programs"]["scaled"]["NumPy"] == rows["scaled"]["NumPy"]


@needs_fork
def test_the_accelerators_first_calls_are_timed_and_checked(tmp_path):
    fake_npbench(tmp_path)
    printed = script("npbench_first.py", tmp_path, "--device", "cpu", "--preset", "M", "--only", "scaled")
    assert "as fast as NumPy, in the geometric mean of 1" in printed


def test_the_survey_times_and_checks_its_calls():
    assert "geometric mean" in script("survey.py", "--device", "cpu", "--shrink", "100", "--only", "solve", "add_at")


def test_scipys_calls_are_timed_and_checked(full):
    only = [] if full else ["--only", "label", "sosfilt", "j0"]
    assert "geometric mean" in script("scipy_calls.py", "--device", "cpu", "--shrink", "64", *only)


@pytest.mark.full_only
def test_large_arrays_are_timed_and_checked():
    assert "right at the seams" in script("large_arrays.py", "--device", "webgpu-baseline", "--mib", "8", "160")


def test_the_sweep_times_and_checks_its_calls(tmp_path):
    saved, names = tmp_path / "functions.json", ["put", "unique_counts", "special.erf", "random.rand"]
    printed = script(
        "functions.py", "--device", "cpu", "--shrink", "99", "--jobs", "1", "--output", saved, "--only", *names
    )
    assert "geometric mean of 4 calls" in printed
    assert list(json.loads(saved.read_text())) == names


def test_the_sweep_has_every_public_function_or_a_reason():
    sweep = runpy.run_path(str(BENCHMARKS / "function_calls.py"))
    owners = {"": sr, "Array.": sr.Array, "Generator.": sr.random.Generator, "ufunc.": sr.ufunc}
    owners |= {f"{name}.": getattr(sr, name) for name in ("linalg", "fft", "random", "special")}
    public = {prefix + name: getattr(owner, name, None) for prefix, owner in owners.items() for name in dir(owner)}
    timed, excused = (
        {name.partition(":")[0] for name in sweep["CALLS"]},
        set(" ".join(sweep["LEFT_OUT"].values()).split()),
    )
    assert not timed & excused
    assert all(public[name] for name in excused)
    covered = {id(public[name]) for name in timed | excused if name in public}
    functions = [name for name, x in public.items() if callable(x) and not isinstance(x, type)]
    assert [name for name in functions if name.split(".")[-1][0] != "_" and id(public[name]) not in covered] == []
