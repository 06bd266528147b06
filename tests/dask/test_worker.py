"""Workers of `distributed`, in processes of their own, on loopback."""

import operator
import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, Nanny, Scheduler, SpecCluster
from PIL import Image

import shaderray as sr
from shaderray._dask.worker import _adapter
from shaderray._devices import registry

from adapters import WINDOWS_LAPTOP, pretend
from support import assert_close, assert_same, moderate

EXAMPLE = Path(__file__).parents[2] / "examples" / "hillshade_cluster.py"
DATA = moderate((12, 8), "f4")
KINDS = ("cpu", "webgpu")


@pytest.fixture(scope="module")
def client():
    """One worker for each of `KINDS`, and named so."""
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    options = {**local, "nthreads": 2, "preload": "shaderray.dask"}
    workers = {kind: {"cls": Nanny, "options": {**options, "env": {"SHADERRAY_DEVICE": kind}}} for kind in KINDS}
    with (
        SpecCluster(workers, {"cls": Scheduler, "options": local}) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        yield client


@pytest.fixture(autouse=True)
def on_webgl(monkeypatch):
    """The client has a third device, in all its threads."""
    monkeypatch.setenv("SHADERRAY_DEVICE", "webgl")


@pytest.mark.full_only
def test_an_array_goes_to_the_device_of_whoever_receives_it(client):
    x, device_of = sr.asarray(DATA), operator.attrgetter("device.kind")
    for kind, other in (KINDS, KINDS[::-1]):
        scattered, made = client.scatter(x, workers=kind, hash=False), client.submit(sr.asarray, DATA, workers=other)
        for sent in (scattered, made, x):
            assert client.submit(device_of, sent, workers=kind, pure=False).result() == kind
        total = client.submit(operator.add, scattered, made, workers=kind)
        pickled = client.submit(pickle.dumps, total, workers=kind)
        for result in (total.result(), pickle.loads(pickled.result())):
            assert result.device is x.device
            assert_same(result, 2 * DATA)


@pytest.mark.full_only
def test_dask_arrays_span_workers_whose_devices_differ(client):
    def work(x):
        x = x.map_overlap(lambda block: block - np.roll(block, 1, 0), depth=(1, 0), boundary="periodic")
        return (x + da.ones(8, dtype="f4", chunks=4))[2:].T @ x[2:].rechunk((10, 4)) - x.max()

    halves = [client.scatter(sr.asarray(half), workers=kind) for half, kind in zip(np.split(DATA, 2), KINDS)]
    x = da.concatenate([da.from_delayed(half, (6, 8), meta=sr.empty((0, 0), "f4")) for half in halves])
    with dask.config.set({"array.backend": "shaderray", "array.rechunk.method": "tasks"}):
        result = client.compute(work(x)).result()
    assert_close(result, work(da.from_array(DATA)).compute())


@pytest.mark.full_only
@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: sr.arange(3, dtype="i4")[sr.asarray([7], "i4")], IndexError, "index 7 is out of bounds"),
        (lambda: sr.asarray([2], "i4") ** sr.asarray([-1], "i4"), ValueError, "negative"),
    ],
)
def test_an_error_that_comes_at_a_read_travels_with_the_array(client, make, error, message):
    moved = client.submit(lambda x: x[:1] + 1, client.submit(make, workers="webgpu"), workers="cpu")
    result = moved.result(timeout=120)
    with pytest.raises(error, match=message):
        np.asarray(result)


@pytest.mark.full_only
@pytest.mark.parametrize("excerpt", [lambda x: x[:1], lambda x: x.max(axis=0)], ids=["view", "pending"])
def test_a_worker_holds_only_what_it_reports(client, excerpt):
    def in_use():
        return client.submit(lambda: sr.stats().bytes_in_use, workers="cpu", pure=False).result()

    data, before = moderate((500, 500), "f4"), in_use()
    result = client.submit(lambda: excerpt(sr.asarray(data)), workers="cpu")
    assert result.exception() is None
    assert in_use() - before <= client.nbytes([result.key], summary=False)[result.key] == 2000
    assert_same(result.result(), excerpt(data))


@pytest.mark.full_only
def test_a_chunk_that_is_spilled_to_disk_frees_its_device_and_comes_back(client):
    def spill(dask_worker):
        before = sr.stats().bytes_in_use
        while dask_worker.data.fast:
            dask_worker.data.evict()
        return before - sr.stats().bytes_in_use

    chunk = client.submit(sr.asarray, DATA, workers="webgpu", pure=False)
    assert chunk.exception() is None
    assert max(client.run(spill).values()) >= DATA.nbytes
    assert client.submit(operator.attrgetter("device.kind"), chunk, workers="webgpu").result() == "webgpu"
    assert_same(chunk.result(), DATA)


@pytest.mark.parametrize(
    ("setting", "name", "expected"),
    [
        ("", 0, 0),
        ("", 1, 2),
        ("", 2, 0),
        ("webgpu", "node7-1", 2),
        ("webgpu", "tcp://127.0.0.1:4001", 0),
        ("webgpu:1", 0, 1),
        ("webgpu:4", 1, 4),
    ],
)
def test_workers_take_the_gpus_in_turn_and_open_no_other(monkeypatch, setting, name, expected):
    pretend(monkeypatch, *WINDOWS_LAPTOP)
    monkeypatch.setenv("SHADERRAY_DEVICE", setting)
    assert str(_adapter(name)) == f"webgpu:{expected}"
    assert [str(x) for x in registry.opened_devices() if x._backend.is_open] == [f"webgpu:{expected}"]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    return SimpleNamespace(**runpy.run_path(str(EXAMPLE)))


def test_the_bands_of_the_example_have_the_bits_of_one_array(example):
    with sr.default_device("cpu"):
        heights = sr.asarray(example.read_rows(np.arange(900), 900))
        scene = sr.asarray(example.PALETTE), example.LOW, example.HIGH + example.DOME, example.CELL
        whole, _ = example.hillshade(sr, heights, *scene, *example.SUN)
        assert_same(example.shaded_grid(900, 70).compute(), np.asarray(whole))


@pytest.mark.full_only
def test_the_example_is_right_in_bounded_memory_when_a_worker_is_killed(tmp_path, monkeypatch):
    limit, chunk = 128, 16
    monkeypatch.setenv("SHADERRAY_DEVICE", "webgpu")
    command = [sys.executable, EXAMPLE, "--kill", "--limit", str(limit), "--chunk", str(chunk)]
    report = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=1800)
    processes = re.findall(r"worker process (\d+) on <Device webgpu:.* ([\d.]+) MiB on the device", report)
    assert len({pid for pid, _ in processes}) == 3, report
    assert 0 < max(float(peak) for _, peak in processes) < 10 * limit / 3, report
    differing, values, gap = re.search(r"([\d,]+) of ([\d,]+) values differ, by at most (\d+)", report).groups()
    # NumPy may fuse the multiply-add in a complex product, as in the example of one array.
    assert int(gap) <= 1
    assert int(differing.replace(",", "")) <= int(values.replace(",", "")) // 100_000
    with Image.open(tmp_path / "hillshade-overview.png") as overview:
        assert overview.width == overview.height > 1000


@pytest.mark.parametrize("arguments", [["--chunk", "100"], ["--limit", "nan"], ["--threads", "0"]])
def test_the_example_refuses_bad_sizes(example, monkeypatch, capsys, arguments):
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, *arguments])
    with pytest.raises(SystemExit):
        example.main()
    assert arguments[0] in capsys.readouterr().err.splitlines()[-1]
