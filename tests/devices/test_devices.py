import os
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest

import shaderray as sr
from shaderray._devices.webgl import backend as webgl
from shaderray._devices.webgpu import backend as webgpu
from shaderray._devices.webgpu.staging import CHUNK_BYTES
from shaderray._runtime.cache import Cache
from shaderray._runtime.queue import Batch

from children import python
from support import DEVICES, DTYPES, assert_same, moderate, random_bits
from systems import on_linux

NO_VULKAN = {"VK_DRIVER_FILES": os.devnull, "VK_ICD_FILENAMES": os.devnull}
NO_EGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": os.devnull}
hides_drivers = on_linux("variables that hide its drivers")
NO_MODERNGL = "import sys; sys.modules['moderngl'] = None\n"


def test_every_kind_is_listed():
    assert tuple(dict.fromkeys(device.kind for device in sr.devices())) == DEVICES
    assert all(device.name and sr.zeros(1, device=str(device)).device is device for device in sr.devices())


def test_importing_opens_no_device():
    assert python("import sys, shaderray; print({'wgpu', 'moderngl'} & set(sys.modules))") == "set()\n"


def test_the_environment_names_the_default():
    assert python("import shaderray as sr; print(sr.ones(1).device)", SHADERRAY_DEVICE="webgl:0") == "webgl:0\n"


@hides_drivers
def test_without_a_driver_the_default_is_the_cpu_and_warns_once():
    output = python("import shaderray as sr; sr.ones(1); print(sr.ones(1).device)", **NO_VULKAN, **NO_EGL)
    assert output.startswith("cpu:0")
    assert output.count("PerformanceWarning") == 1
    assert "mesa-vulkan-drivers" in output


@pytest.mark.parametrize(
    ("name", "setup", "environment", "advice"),
    [
        pytest.param("webgpu", "", NO_VULKAN, "mesa-vulkan-drivers", marks=hides_drivers),
        pytest.param("webgpu-baseline", "", NO_VULKAN, "mesa-vulkan-drivers", marks=hides_drivers),
        pytest.param("webgl", "", NO_EGL, "libegl1", marks=hides_drivers),
        ("webgl", NO_MODERNGL, {}, "webgl extra"),
    ],
)
def test_a_missing_device_says_what_to_install(name, setup, environment, advice):
    last_line = python(f"{setup}import shaderray as sr; sr.ones(1, device={name!r})", **environment).splitlines()[-1]
    assert last_line.startswith("shaderray.DeviceError")
    assert advice in last_line


@pytest.mark.parametrize("name", ["cuda", "webgpu:99", "webgpu:-1", "", "cpu:"])
def test_an_unknown_device_is_never_swapped_for_another(name):
    with pytest.raises(sr.DeviceError, match=repr(name)):
        sr.asarray([1], device=name)


def test_the_default_device_nests_and_belongs_to_its_thread():
    with sr.default_device("webgl"):
        with sr.default_device("cpu"):
            assert sr.ones(1).device.kind == "cpu"
        assert sr.ones(1).device.kind == "webgl"
        assert ThreadPoolExecutor().submit(lambda: sr.ones(1).device).result() is not sr.ones(1, device="cpu").device


def test_arrays_on_two_devices_are_refused_and_stay_intact():
    a, b = sr.asarray([1, 0], device="webgpu"), sr.asarray([1, 0], device="cpu")
    for action in (a.__add__, a.__iadd__, a.__getitem__, lambda b: a.__setitem__(..., b), lambda b: sr.stack([a, b])):
        with pytest.raises(ValueError, match=r"different devices, (webgpu:0 and cpu:0|cpu:0 and webgpu:0)"):
            action(b)
    assert a.tolist() == b.tolist() == [1, 0]


@pytest.mark.parametrize(("source", "destination"), list(permutations(DEVICES, 2)))
def test_to_device(source, destination):
    for dtype in DTYPES:
        data = random_bits((3, 5), dtype)
        x = sr.asarray(data, device=source)[::-1].T
        moved = x.to_device(destination)
        assert (moved.device.kind, x.to_device(source) is x) == (destination, True)
        assert_same(moved, data[::-1].T)


def test_any_thread_may_use_a_device(device):
    shared, barrier = sr.asarray(moderate(5000, "i4")), threading.Barrier(4)

    def work(number):
        barrier.wait()
        total = sr.asarray(np.zeros(5000, "i4"), device=device)
        for _ in range(30):
            total[1:] += shared[:-1] * number
            sr.compute(total)
        return np.asarray(total)

    for number, total in enumerate(ThreadPoolExecutor(4).map(work, range(4))):
        np.testing.assert_array_equal(total[1:], moderate(5000, "i4")[:-1] * number * 30)


def test_an_upload_does_not_overtake_queued_work(device):
    results = []
    for number in range(20):
        results.append(sr.asarray(np.full(99, number, "i4")) + 1)
        sr.compute(results[-1])  # this frees the input, which the next upload takes from the pool
    sr.synchronize()
    assert [int(result[-1]) for result in results] == list(range(1, 21))


def test_plans_outlive_the_eviction_of_their_kernels(shader_device, monkeypatch):
    backend, data = shader_device._backend, moderate(40, "i4")
    monkeypatch.setattr(backend, "_programs", Cache(2))
    monkeypatch.setattr(backend, "_commands", Cache(512))
    x = sr.asarray(data)
    for functions in [(abs, np.negative), (abs, np.invert), (abs, np.negative), (abs, np.negative)]:
        sr.compute(*(results := [function(x) for function in functions]))
        for function, result in zip(functions, results):
            assert_same(result, function(data))


def test_transfers_of_several_chunks_keep_every_byte_and_their_order(device):
    data = random_bits(2 * CHUNK_BYTES + (5 << 20) + 3, "u1")
    changing = data.copy()
    x, y = sr.asarray(changing), sr.asarray(data[7 : 3 << 20])
    changing[:] = 0
    sr.compute(head := x[:999] + 1)
    assert np.array_equal(np.asarray(x[1:]), data[1:])
    del x
    zeros = sr.asarray(changing)  # into the memory that x had
    assert not np.asarray(zeros).any()
    assert_same(y, data[7 : 3 << 20])
    assert_same(head, data[:999] + 1)


def test_a_large_transfer_works_while_the_interpreter_exits():
    code = (
        "import atexit, numpy as np, shaderray as sr; x = np.ones(1 << 24, 'u1');"
        "move = lambda: print(np.asarray(sr.asarray(x, device='webgpu')).all()); move(); atexit.register(move)"
    )
    assert python(code) == "True\nTrue\n"


def test_an_array_that_wraps_over_many_rows_is_right_throughout(device):
    data = random_bits(3_000_017, "u4")
    x = sr.asarray(data)
    for array in (x, data):
        array[1_234_567:1_300_001] += 1
    assert_same(x[5:-3].copy(), data[5:-3])
    assert_same(x[1_234_000:1_400_003], data[1_234_000:1_400_003])


@pytest.mark.parametrize("module", [webgpu, webgl], ids=["webgpu-baseline", "webgl"])
def test_emulated_float64_arithmetic_warns_once(module):
    x = sr.asarray([1.0, 2.0], device=module.find_devices("webgpu-baseline" if module is webgpu else "webgl")[0])
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert [y.tolist() for y in (x[::-1].copy(), x > 1, x.astype("f4") * 2)] == [[2, 1], [False, True], [2, 4]]
        assert not caught
        assert [(x + 1).tolist(), (x * 3).tolist()] == [[2, 3], [3, 6]]
    ((category, message, place),) = [(warning.category, str(warning.message), warning.filename) for warning in caught]
    assert (category, place) == (sr.PerformanceWarning, __file__)
    assert "float32" in message


def test_the_baseline_has_no_optional_feature():
    with sr.default_device("webgpu-baseline") as device:
        source = sr.explain(sr.asarray([1, 2]) / 3).kernels[0].source
    gpu = device._backend._gpu
    assert not gpu.features
    assert (gpu.limits["max-storage-buffer-binding-size"], gpu.limits["max-storage-buffers-per-shader-stage"]) == (
        2**27,
        8,
    )
    assert not any(
        f": {name}" in source or f"{name}(" in source.replace("_" + name, "") for name in ("f64", "u64", "i64")
    )


@on_linux("Mesa's variables that make its GL an older one")
def test_webgl_works_on_a_desktop_gl_without_glsl_es():
    code = """
        import numpy as np, shaderray as sr
        x = sr.asarray(np.arange(-50, 50, dtype="f4"), device="webgl")
        found = (x * 2).tolist() == list(range(-100, 100, 2))
        backend = x.device._backend
        print(found, backend._context._takes_es and "Mesa" in backend.driver, sr.explain(-x).kernels[0].source[:15])
    """
    older = {"MESA_GL_VERSION_OVERRIDE": "4.1", "MESA_GLSL_VERSION_OVERRIDE": "410"}
    assert python(code, **older, MESA_EXTENSION_OVERRIDE="-GL_ARB_ES3_compatibility") == "True False #version 300 es\n"


def test_webgl_refuses_to_read_the_texture_that_it_draws_to():
    backend = webgl.find_devices("webgl")[0]._backend
    storage = backend.pool.take(16).storage
    with pytest.raises(sr.DeviceError, match="draws to"):
        backend._submit(Batch([(None, (storage, storage), [], 1)], [0], bytearray(), tuple))


def test_threads_may_write_different_rows_of_one_array(device):
    shared, interval = sr.zeros((4, 8), "i4"), sys.getswitchinterval()

    def work(row):
        for step in range(300):
            shared[row] += 1
            if step % 7 == 0:
                assert shared[row].tolist() == [step + 1] * 8

    sys.setswitchinterval(1e-5)
    try:
        list(ThreadPoolExecutor(4).map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert shared.tolist() == [[300] * 8] * 4


def test_c_types_are_parsed_once_for_all():
    code = """
        import shaderray as sr
        from shaderray._devices.webgpu.wgpu_native import ffi
        parsed, parse = [], ffi._parser.parse_type
        ffi._parser.parse_type = lambda name: parsed.append(name) or parse(name)
        print(int(sr.asarray([1, 2], device="webgpu").sum()), parsed[1:])
    """
    assert python(code) == "3 []\n"
