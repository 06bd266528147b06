"""Memory is freed as arrays are dropped, stays bounded, and can run out without harm."""

import doctest
import gc
import warnings
import weakref
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from multiprocessing import get_context

import moderngl
import numpy as np
import pytest

import shaderray as sr
from shaderray._devices.cpu import routines
from shaderray._runtime import cache, pool

from children import python
from docstrings import examples
from long_loop import memory_levels
from paths import binding, taking
from support import assert_same, moderate
from systems import on_linux

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)
DATA = moderate(4096, "i4")


def owned(device):
    """Return the bytes that the driver has handed out."""
    return sum(storage.capacity for storage in device._backend.pool._owned)


def in_use():
    return sr.stats().bytes_in_use


@pytest.fixture
def no_collector():
    gc.collect()  # or earlier tests' garbage would be freed by a collection for lack of memory
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def limit(device, no_collector, monkeypatch):
    """Return a function that leaves the device's driver with room for so many more bytes."""
    backend, most = device._backend, [float("inf")]

    def create(capacity):
        if owned(device) + capacity > most[0]:
            raise MemoryError
        return backend._create(capacity)

    def leave(nbytes):
        sr.free_memory()
        most[0] = owned(device) + nbytes

    monkeypatch.setattr(backend.pool, "_create", partial(backend._allocate, create))
    return leave


def _fail(x):
    raise LookupError


def _raises(error, action):
    with suppress(error):
        action()
        pytest.fail(f"no {error}")


USES = {
    "views": lambda x: (x[1:][::2].T + 1).tolist(),
    "pending": lambda x: x * 2 + x,
    "updates": lambda x: (x.__setitem__(slice(1, 9), x[:8]), sr.compute(x)),
    "indices": lambda x: x[x.astype("i4") * 0].tolist(),
    "grad": lambda x: sr.compute(sr.grad(lambda x: (x * x).sum())(x)),
    "vjp": lambda x: sr.vjp(lambda x: x * x, x)[1](x),
    "vmap": lambda x: sr.compute(sr.vmap(lambda row: row * x[0])(x)),
    "jit": lambda x: sr.jit(lambda y, by: x * y + by / 2 + sr.asarray(np.ones(64, "f4")))(x, 2.0),
    "random": lambda x: sr.jit(lambda x, rng: x + rng.random(dtype="f4"))(x, sr.random.default_rng(0)),
    "bad shape": lambda x: _raises(ValueError, lambda: x + x[1:]),
    "bad index": lambda x: _raises(IndexError, x[x.astype("i4") * 0 + 99].tolist),
    "error in jit": lambda x: _raises(TypeError, lambda: sr.jit(lambda x: float((x * 2)[0]))(x)),
    "error in grad": lambda x: _raises(LookupError, lambda: sr.grad(lambda x: _fail(x * 2))(x)),
    "error in vmap": lambda x: _raises(LookupError, lambda: sr.vmap(lambda x: _fail(x * 2))(x)),
}


def test_dropping_an_array_frees_it_without_the_cycle_collector(device, no_collector):
    for name, use in USES.items():
        before, x = in_use(), sr.asarray(moderate(64, "f4"))
        assert in_use() == before + x.nbytes
        use(x)
        del x
        assert in_use() == before, name


def test_a_refused_shader_keeps_no_array_alive(no_collector):
    with sr.default_device("webgpu"):
        before = in_use()
        _raises(SyntaxError, lambda: sr.kernel("(x: f32) -> f32", "x +")(sr.asarray(moderate(64, "f4"))))
        assert in_use() == before


@on_cpu
def test_no_function_leaves_an_array_to_the_cycle_collector(device, no_collector):
    sr.free_memory()
    before = in_use()
    for example in examples():
        if "kernel" not in example.name:
            example.globs = {"sr": sr}
            doctest.DocTestRunner().run(example, out=lambda text: None)
            device._backend.tables.clear()
            assert in_use() == before, example.name


def test_free_memory_returns_all_that_no_array_uses(device, no_collector):
    sr.free_memory()
    before, kept = owned(device), sr.asarray(DATA)
    sr.compute(queued := sr.asarray(DATA) // 3, sr.nn.avg_pool(sr.ones((1, 5, 1), "f4"), 2, padding="same"))
    dropped = sr.asarray(np.zeros(1 << 20, "u1"))
    handle = dropped._cell.node.buffer.storage.handle
    handle = weakref.ref(getattr(handle, "texture", handle))
    del dropped
    assert handle() is not None
    sr.free_memory()
    assert handle() is None
    assert owned(device) == before + 2 * DATA.nbytes
    assert_same(kept, DATA)
    assert_same(queued, DATA // 3)


def test_the_pool_is_bounded_in_bytes_and_in_buffers(device, monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_BYTES", (1 << 16, 1 << 16))
    monkeypatch.setattr(pool, "_MOST_IDLE", 8)
    sr.free_memory()
    before = owned(device)
    for size in range(1 << 12, 1 << 16, 1 << 12):
        sr.asarray(np.zeros(size, "u1"))
        assert owned(device) - before <= (1 << 16) + 2 * size
    sr.free_memory()
    [sr.asarray(DATA[:1]) for _ in range(50)]
    sr.asarray(DATA)
    assert owned(device) - before == 8 * 256 + DATA.nbytes


@on_cpu
@pytest.mark.parametrize(
    "use",
    [
        lambda x: sr.fft.rfft(x),
        lambda x: sr.image.resize(x.reshape(1, -1, 1), (1, len(x) + 9)),
        sr.jit(lambda x: x + np.arange(len(x))),
    ],
    ids=["fft", "resize", "jit"],
)
def test_caches_are_bounded_in_the_device_memory_that_they_keep(device, use, no_collector, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 1 << 17)
    sr.free_memory()
    before = in_use()
    for size in range(1000, 1060):
        sr.compute(use(sr.ones(size)))
        assert 0 < in_use() - before <= 1 << 17


@on_cpu
def test_an_array_forgets_the_readers_that_are_gone(device):
    x = sr.asarray(DATA)
    for _ in range(2000):
        _ = x + 1, x.copy()
    assert len(x._cell.node.readers) <= 64


def test_lack_of_memory_first_empties_the_pool_and_collects_cycles(device, limit):
    limit(3 * DATA.nbytes)
    cycle = [sr.asarray(DATA), sr.asarray(DATA)]
    sr.compute(queued := cycle[0] + 1)
    del cycle[0]
    cycle.append(cycle)
    del cycle
    assert_same(sr.asarray(np.tile(DATA, 2)), np.tile(DATA, 2))
    assert_same(queued, DATA + 1)


def test_lack_of_memory_names_the_sizes_and_keeps_nothing(device, limit):
    limit(2 * DATA.nbytes)
    x = sr.asarray(DATA)
    before = in_use()
    for action in (lambda: sr.asarray(np.tile(DATA, 2)), sr.tile(x, 2).tolist):
        with (
            taking("fused"),
            pytest.raises(MemoryError, match=f"no room for 32,768 bytes beside the {before:,} in use"),
        ):
            action()
    assert_same(x + 1, DATA + 1)
    del x, action
    assert in_use() == before - DATA.nbytes


def _refuse_framebuffers(*_):
    raise moderngl.Error("the framebuffer is not complete")


def test_a_drivers_own_refusal_is_a_lack_of_memory(device, no_collector, monkeypatch):
    """The size is past what any driver tries to find. GL is made to answer as Mesa does when it is full."""
    sr.free_memory()
    before, x, backend, nbytes = in_use(), sr.asarray(DATA), device._backend, 1 << 60
    with monkeypatch.context() as patch:
        if device.kind == "webgl":
            patch.setattr(backend._context._gl, "framebuffer", _refuse_framebuffers)
            nbytes = 256
        _raises(MemoryError, partial(lambda x: backend.pool._create(nbytes), x))
    sr.free_memory()
    assert_same(x + 1, DATA + 1)
    del x
    assert in_use() == before


def _updates(x, y, places):
    x[1:9] += 1
    x[100:300] = x[99:299] * 3
    first = x + y
    y[::2] -= x[5]
    x[places] += 2
    return first, x[::-1] - y, y * 2


def _operands(xp):
    return [xp.asarray(DATA.copy()), xp.asarray(DATA.copy()), xp.asarray([7, 3], "i4")]


def _assert_updated_once(arrays):
    operands = _operands(np)
    for found, expected in zip(arrays, [*operands, *_updates(*operands)], strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize("transform", [lambda f: f, sr.jit], ids=["eager", "jit"])
def test_lack_of_memory_at_each_allocation_of_a_plan_with_updates(device, transform, limit):
    function = transform(_updates)
    for steps in count():
        limit(float("inf"))
        arrays = _operands(sr)
        limit(steps * DATA.nbytes // 2)
        try:
            arrays += function(*arrays)
            sr.compute(*arrays)
            break
        except MemoryError:
            limit(float("inf"))
            _assert_updated_once(arrays if len(arrays) > 3 else [*arrays, *function(*arrays)])
    limit(float("inf"))
    _assert_updated_once(arrays)
    assert steps > 3


@on_cpu
@pytest.mark.parametrize("failures", [1, 2])
def test_numpy_may_run_out_of_memory_between_the_updates_of_a_plan(device, failures, no_collector, monkeypatch):
    evaluate = routines.evaluate

    def failing(*args):
        nonlocal calls, left
        calls += 1
        if calls > allowed and left:
            calls, left = 0, left - 1
            raise MemoryError
        evaluate(*args)

    monkeypatch.setattr(routines, "evaluate", failing)
    for allowed in range(8):  # noqa: B007
        calls, left, arrays = 0, failures, _operands(sr)
        arrays += _updates(*arrays)
        if failures == 2:
            _raises(MemoryError, partial(sr.compute, *arrays))
        sr.compute(*arrays)
        assert not left
        _assert_updated_once(arrays)


def test_jit_overwrites_no_input_of_a_reader_that_found_no_room(device, limit):
    step = sr.jit(lambda x: x[:2].__iadd__(1))
    for room in range(0, 3 * DATA.nbytes, 256 * 9):
        limit(float("inf"))
        x, expected = sr.asarray(DATA), DATA.copy()
        half = x[:2048] * 2
        limit(room)
        with suppress(MemoryError):
            step(x)
            expected[:2] += 1
        limit(float("inf"))
        assert_same(half, DATA[:2048] * 2)
        assert_same(x, expected)


def test_jit_overwrites_no_input_of_a_reader_beside_one_past_a_limit(shader_device):
    x = sr.asarray(DATA)
    head, too_long = x[:3] * 2, sr.broadcast_to(x[:1], (2**33,)).max()
    sr.jit(lambda x: x[:2].__iadd__(1))(x)
    assert_same(head, DATA[:3] * 2)
    assert_same(x[:3], DATA[:3] + np.array([1, 1, 0], "i4"))
    _raises(MemoryError, too_long.item)


def test_lack_of_room_for_an_array_in_parts_is_retried_once(shader_device, limit, monkeypatch):
    with binding(1 << 16):
        data = np.tile(DATA, 12)
        x = sr.asarray(data)
        original, head = x.copy(), x[:9000] * 2  # so the update needs new memory, and has a small reader
        x[5:20_000] = 1
        limit(0)
        collections = []
        monkeypatch.setattr(gc, "collect", lambda: collections.append(True))
        _raises(MemoryError, partial(sr.compute, x))
        assert len(collections) == 1
        limit(float("inf"))
        assert_same(head, data[:9000] * 2)
        assert_same(original, data)
        assert x[7].item() == 1


def test_a_write_that_raises_for_lack_of_memory_has_not_happened(device, limit):
    data = np.tile(DATA, 4)  # too large for the interpreter's arena, which is there already
    x, done = sr.asarray(data), 0
    original = x.copy()  # so the first update needs new memory
    limit(0)
    with pytest.raises(MemoryError):
        for done in range(1000):  # noqa: B007
            x[3] += 1
    limit(float("inf"))
    assert x[3].item() == data[3] + done
    assert_same(original, data)


@on_linux("/proc, and a limit on address space that holds")
def test_the_host_may_really_run_out_of_memory():
    code = """
        import resource, numpy as np, shaderray as sr
        x = sr.asarray(np.ones(1 << 24, "u1"), device="cpu")
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (1 << 27), -1))
        x[:9] += 1
        try:
            ((x.astype("f8") * 2).sum() + x[0]).item()
        except MemoryError as error:
            print("MiB" in str(error), x[7:10].tolist())
    """
    assert python(code) == "True [2, 2, 1]\n"


def test_many_operations_on_changing_shapes_leave_memory_flat(device, full):
    """The counts are of a whole process, so it takes one that no other test has used."""
    with ProcessPoolExecutor(1, get_context("spawn"), warnings.simplefilter, ("error",)) as child:
        levels = child.submit(memory_levels, str(device), full).result()
    on_device, idle, objects, resident = np.subtract(levels[1], levels[0])
    print(f"bytes in use, idle bytes, objects and resident bytes: {levels}")
    assert on_device == 0
    assert idle <= 1 << 22
    assert objects < (1000 if full else 30)  # far fewer than turns
    assert resident < 1 << 24
