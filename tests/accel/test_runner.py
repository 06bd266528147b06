"""A program under `python -m shaderray.accel` behaves as it does under `python`."""

import os
import re
import subprocess
import sys
from textwrap import dedent

import pytest

from children import python

WARM = "import numpy as np\nx = np.random.default_rng(0).random((700, 700))\nfor _ in range(20): x = np.sin(x)\n"


def run(folder, *words, device="cpu"):
    environment = {**os.environ, "SHADERRAY_DEVICE": device, "SCIPY_ARRAY_API": ""}
    done = subprocess.run([sys.executable, *words], cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout, done.stderr


def both(folder, *words, device="cpu"):
    found, expected = run(folder, "-m", "shaderray.accel", *words, device=device), run(folder, *words)
    assert found == expected
    return found


@pytest.mark.parametrize("words", [["app/__main__.py"], ["-m", "app"], ["app"]])
def test_arguments_main_and_exit_status(tmp_path, words):
    (tmp_path / "app").mkdir()
    text = """
        import sys, __main__
        print("é", sys.argv, sys.path[0], __name__, __file__, __package__, vars(__main__) is globals(), sorted(dir()))
        sys.exit(3)
    """
    (tmp_path / "app/__main__.py").write_text(dedent(text), "utf-8-sig", newline="\r\n")
    assert both(tmp_path, *words, "--report", "-m", "a b")[0] == 3


@pytest.mark.parametrize(
    "text",
    ["def f():\n    x[(x * 9999).astype(int)]\ntry: f()\nexcept IndexError: x + x[1:]", "import numpy.nothing", "x +"],
    ids=["calls", "import", "syntax"],
)
def test_tracebacks(tmp_path, text):
    (tmp_path / "fails.py").write_text(WARM + text)
    assert "Error: " in both(tmp_path, "fails.py")[2]


@pytest.mark.parametrize("words", [["-c", "import sys; print(sys.argv, sys.path[0])", "-x"], ["-mthis"]])
def test_pythons_other_ways_to_name_a_program(tmp_path, words):
    assert both(tmp_path, *words)[1]


def test_only_the_users_files_are_accelerated(tmp_path):
    (tmp_path / "site-packages").mkdir()
    for file in ("site-packages/library.py", "own.py"):
        (tmp_path / file).write_text("from numpy.random import rand\nkind = type(rand(10**6)).__name__")
    text = "import sys; sys.path.append('site-packages'); import library, own; print(library.kind, own.kind)"
    (tmp_path / "main.py").write_text(WARM + text)
    status, output, report = run(tmp_path, "-m", "shaderray.accel", "--report", "main.py")
    assert (status, output) == (0, "ndarray AcceleratedArray\n")
    assert "for _ in range(20): x = np.sin(x)" in report


def test_multiprocessing(tmp_path):
    text = """
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside the driver's threads

        def work(y):
            return int((x + y).sum()), int(np.ones(10**6).sum())

        if __name__ == "__main__":
            x += 0
            for method in multiprocessing.get_all_start_methods()[:2]:
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.map(work, [x * 2]), int((x * 3).sum()))
    """
    (tmp_path / "pool.py").write_text(WARM.replace("700))", "700), 'f')") + dedent(text))
    assert both(tmp_path, "pool.py", device="webgpu")[0] == 0


def test_other_libraries_read_and_write(tmp_path):
    text = """
        import hashlib, io, matplotlib.figure, pandas, PIL.Image, joblib, sklearn.cluster
        import scipy.ndimage, scipy.sparse.linalg, scipy.stats
        import skimage.draw, skimage.measure, skimage.morphology, skimage.transform, torch

        def fresh():
            y = np.floor(x * 400)
            for _ in range(9): y += 1
            return y

        def show(*values):
            print(*(hashlib.sha1(np.ascontiguousarray(value)).hexdigest() for value in values))

        out = fresh(); scipy.ndimage.sobel(fresh(), output=out); show(out + 1)
        out = fresh(); skimage.draw.set_color(out, skimage.draw.disk((9, 9), 5), 0); show(out + 1)
        show(skimage.morphology.dilation(fresh()), skimage.measure.label(fresh() > 130), scipy.stats.rankdata(fresh()))
        show(skimage.transform.hough_line(fresh() > 150)[0], torch.from_numpy(fresh()).numpy())
        show(torch.asarray(fresh()).numpy(), torch.asarray(fresh(), dtype=torch.float32).numpy())
        out = fresh().astype(np.int32); scipy.ndimage.label(fresh() > 130, output=out); show(out + 1)
        show(scipy.sparse.eye_array(700) @ fresh(), (fresh() @ scipy.sparse.csr_array(fresh() > 150)))
        show(sklearn.cluster.KMeans(2, random_state=0).fit_predict(fresh()))
        out = fresh(); frame = pandas.DataFrame(out, copy=False); frame.iloc[0] = 7; show(out + 1, (out - frame).sum())
        series = pandas.Series(fresh().ravel()); show(series[fresh().ravel() > 130], series * fresh().ravel())
        v = fresh().ravel(); show(pandas.cut(v, 4).codes, series.isin(fresh().ravel()), pandas.unique(fresh().ravel()))
        show(pandas.DataFrame({"a": v}, index=np.arange(v.size)).loc[3], series.groupby(fresh().ravel()).sum())
        show(pandas.to_timedelta(fresh().ravel(), unit="s").seconds, matplotlib.colors.LightSource().hillshade(fresh()))
        show(scipy.sparse.linalg.splu(scipy.sparse.eye_array(700, format="csc")).solve(fresh()))
        joblib.dump({"x": fresh()}, "saved"); print(type(joblib.load("saved", mmap_mode="r")["x"]))
        show(PIL.Image.fromarray(fresh().astype(np.uint8)).rotate(9), PIL.Image.fromarray(fresh().T > 130))
        figure, file = matplotlib.figure.Figure(), io.BytesIO()
        figure.subplots().imshow(fresh()).axes.plot(fresh()[0])
        figure.savefig(file, format="raw"); show(file.getbuffer())
    """
    (tmp_path / "libraries.py").write_text(WARM + dedent(text))
    assert both(tmp_path, "libraries.py")[0] == 0


def test_special_functions_have_the_installed_scipys_dtypes(tmp_path):
    text = """
        from scipy import special
        u, f = (x * 9).astype("u1"), x.astype("f")
        print(special.erf(u).dtype, special.gamma(u).dtype, special.gammainc(2.0, f).dtype)
    """
    (tmp_path / "dtypes.py").write_text(WARM + dedent(text))
    _, output, report = run(tmp_path, "-m", "shaderray.accel", "--report", "dtypes.py")
    assert output == run(tmp_path, "dtypes.py")[1]
    assert re.search(r" 3 +- .*special\.erf", report)  # three on the device, and none in NumPy


def test_with_no_gpu_it_is_numpy_and_says_so_once():
    code = """
        from shaderray._devices import registry
        registry.gpus = lambda kind: []
        import shaderray.accel.numpy as np
        print(type(np.ones(10**6)), type(np.zeros(10**6) + 1), flush=True)
    """
    kinds, note = python(code).splitlines()
    assert kinds == "<class 'numpy.ndarray'> <class 'numpy.ndarray'>"
    assert "found no GPU" in note


def test_ipython():
    code = """
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        for cell in ["import numpy as np", "%load_ext shaderray.accel", "from numpy import zeros"]:
            shell.run_cell(cell)
        shell.run_cell("print(type(np.ones(10**6)).__name__, type(zeros(10**6)).__name__)")
        for cell in ["%unload_ext shaderray.accel", "import numpy as np; print(type(np.ones(10**6)).__name__)"]:
            shell.run_cell(cell)
    """
    assert python(code, SHADERRAY_DEVICE="cpu") == "AcceleratedArray AcceleratedArray\nndarray\n"


def test_a_missing_script_or_device_is_named(tmp_path):
    assert "there is no file 'gone.py'" in run(tmp_path, "-m", "shaderray.accel", "gone.py")[2]
    assert "unknown device 'voodoo'" in run(tmp_path, "-m", "shaderray.accel", "-m", "this", device="voodoo")[2]
