import numpy as np
import pytest

import shaderray as sr

from support import assert_same, counting, moderate

MIX = sr.kernel("(a: i32, b: i32, c: i32) -> i32", "a * b - c  // no return needed")
ENTRY = "@compute @workgroup_size(64)\nfn main(@builtin(global_invocation_id) id: vec3u)"


@pytest.fixture(params=["webgpu", "webgpu-baseline"])
def wgsl_device(request):
    with sr.default_device(request.param) as chosen:
        yield chosen


@pytest.mark.parametrize(
    "shapes",
    [[(), (), ()], [(2500,), (), (1,)], [(3, 1, 5), (4, 1), (5,)], [(1, 1), (), ()], [(0, 3), (3,), ()]],
    ids=str,
)
def test_an_expression_broadcasts(wgsl_device, shapes):
    a, b, c = (moderate(shape, "i4", seed) for seed, shape in enumerate(shapes))
    assert_same(MIX(*map(sr.asarray, (a, b, c))), a * b - c)


def test_arguments_may_be_views_pending_repeated_or_on_the_host(wgsl_device):
    data = moderate((9, 8), "i4")
    x = sr.asarray(data)
    for view in (lambda x: x, lambda x: x.T, lambda x: x[4:], lambda x: x[:4], lambda x: x[::-1, 1::3]):
        assert_same(MIX(view(x), view(x + 1), view(x)), view(data) * view(data + 1) - view(data))
    assert_same(MIX(x.astype("i1"), data[0].tolist(), True), data * data[0] - 1)


def test_a_call_is_lazy_and_sees_the_values_of_its_time(wgsl_device):
    data = moderate(50, "i4")
    x = sr.asarray(data)
    sr.compute(MIX(x, x, x))
    with counting() as moved:
        result = MIX(x, x, x)
    assert (moved.launches, moved.compiles) == (0, 0)
    assert len(sr.explain(result).kernels) == 1
    x[:7] = 0
    assert_same(x + result, np.where(np.arange(50) < 7, 0, data) + data * data - data)


def test_a_broadcast_argument_is_not_expanded(wgsl_device):
    row = sr.asarray(moderate(300, "i4"))
    with counting() as moved:
        sr.compute(result := MIX(sr.broadcast_to(row, (200, 300)), 2, 1))
    assert moved.peak_bytes < 1.1 * result.nbytes
    assert_same(result, np.broadcast_to(moderate(300, "i4") * 2 - 1, (200, 300)))


def test_kernels_are_replayed_by_jit(wgsl_device):
    add = sr.kernel("(x: array<i32>, n: i32) -> array<i32>", ENTRY + "{ if (id.x < 6) { out[id.x] += x[id.x] + n; } }")
    step = sr.jit(lambda x, n: add(MIX(x, n, x), n, shape=x.shape, workgroups=1) + 1)
    data = moderate((3, 6), "i4")
    x = sr.asarray(data)
    for n in range(3):
        assert_same(step(x[n], n), data[n] * n - data[n] + n + 1)
        assert_same(step(x[n].copy(), n), data[n] * n - data[n] + n + 1)


@pytest.mark.parametrize("transform", [sr.grad, sr.vmap])
def test_a_transform_that_has_no_rule_names_the_kernel(wgsl_device, transform):
    double = sr.kernel("(x: f32) -> f32", "2 * x")
    with pytest.raises(NotImplementedError, match="kernel"):
        transform(lambda x: double(x).sum())(sr.ones(3, "f4"))


def test_statements_floats_and_bools(wgsl_device):
    source = "if (flip) { return x < limit; }\nreturn x > limit;"
    compare = sr.kernel("( x : f32,\n limit: f32, flip: bool, ) -> bool", source)
    x, flip = moderate(40, "f8"), moderate(40, "?")
    assert_same(compare(x, 1, flip), np.where(flip, x < 1, x > 1))


def test_wide_types_need_the_feature():
    square = sr.kernel("(n: i64, x: f64) -> f64", "f64(n * n) + x")
    assert_same(square(sr.asarray([3 << 24], device="webgpu"), 0.5), np.array([(9 << 48) + 0.5]))
    with pytest.raises(sr.DeviceError, match="n is i64, which webgpu-baseline:0 lacks"):
        square(sr.asarray([3], device="webgpu-baseline"), 0.5)


def test_a_whole_shader_has_its_own_grid_and_starts_from_zeros(wgsl_device):
    source = """
        @compute @workgroup_size(1)
        fn main(@builtin(workgroup_id) at: vec3u, @builtin(num_workgroups) sides: vec3u) {
            let i = (at.z * sides.y + at.y) * sides.x + at.x;
            if (x[i] > least) { out[i] = x[i] + i32(arrayLength(&x) + 100 * arrayLength(&out)); }
        }"""
    shift, data = sr.kernel("(x: array<i32>, least: i32) -> array<i32>", source), moderate((4, 3, 2), "i4")
    sr.compute(sr.asarray(np.full(24, 7, "i4")) + 1)  # leaves used memory in the pool
    result = shift(sr.asarray(data).T, 5, shape=(2, 3, 4), workgroups=(4, 3, 2))
    assert_same(result, np.where(data.T > 5, data.T + 2424, 0))
    assert_same(shift(data, 5, shape=3, workgroups=0), np.zeros(3, "i4"))


def test_atomics_and_no_arguments(wgsl_device):
    count = sr.kernel("() -> array<atomic<u32>>", ENTRY + "{ atomicAdd(&out[id.x % 5], 1u); }")
    assert_same(count(shape=5, workgroups=3), np.bincount(np.arange(192) % 5).astype("u4"))


def test_bounds_are_those_of_the_array_and_not_of_its_memory(wgsl_device):
    sr.compute(*(sr.asarray(np.full(60, 999, "i4")) for _ in range(4)))  # leaves used memory in the pool
    copy = sr.kernel("(x: array<i32>) -> array<i32>", ENTRY + "{ out[id.x] = x[id.x]; }")
    assert set(copy(np.full(3, 5, "i4"), shape=50, workgroups=4).tolist()) <= {0, 5}


@pytest.mark.parametrize(
    ("signature", "source", "line", "marked"),
    [
        ("(x: f32) -> f32", "x + y", 1, "y"),
        ("(x: f32) -> f32", "x + 1u", 1, "x + 1u"),
        ("(x: f32) -> f32", "\nlet a = x;\n\tlet a = 2;\nreturn a;", 3, "a"),
        ("(x: f32) -> f32", "let a = 1u;\nlet b = x *\n a;\nreturn b;", 2, "x"),
        ("(x: f32) -> f32", "2 *\n(x +\n", 2, ""),
        ("(x: array<f32>) -> array<f32>", ENTRY + " {\n" + "\n" * 9 + "  out[0] = x[0] + id.x;\n}", 12, "x[0] + id.x"),
        ("(x: array<f32>) -> array<f32>", "var<private> out: f32;\n" + ENTRY + "{}", 1, "out"),
    ],
)
def test_a_compile_error_points_at_the_users_line(wgsl_device, signature, source, line, marked):
    x, extent = sr.ones(2), {"shape": 2, "workgroups": 1} if "array" in signature else {}
    with pytest.raises(SyntaxError) as caught:
        sr.kernel(signature, source)(x, **extent)
    error = caught.value
    assert (error.lineno, error.text) == (line, source.split("\n")[line - 1].expandtabs(4))
    assert error.text[error.offset - 1 : error.end_offset - 1] == marked
    assert x.tolist() == [1, 1]


def test_source_as_windows_saves_it_is_taken(wgsl_device):
    assert sr.kernel("(x: f32) -> f32", "\ufefflet y = x;\r\nreturn 2 * y;\r\n")([1, 2]).tolist() == [2, 4]


@pytest.mark.parametrize("source", ["x", "", "if x > 1 { return 1; }"])
def test_a_wrong_or_missing_result_names_the_type(wgsl_device, source):
    with pytest.raises(SyntaxError, match="must return i32"):
        sr.kernel("(x: f32) -> i32", source)(1)


def test_an_error_with_no_line_still_gives_its_cause(wgsl_device):
    with pytest.raises(SyntaxError, match="entry point 'main'"):
        sr.kernel("() -> array<f32>", "@compute @workgroup_size(1) fn other() {}")(shape=1, workgroups=1)


@pytest.mark.parametrize("name", ["webgl", "cpu"])
def test_other_devices_raise(name):
    with pytest.raises(sr.DeviceError, match=f"{name}:0 cannot run WGSL"):
        MIX(sr.asarray([1], device=name), 2, 3)


@pytest.mark.parametrize(
    ("signature", "source", "message"),
    [
        ("x: f32", "x", "a signature is like"),
        ("(x) -> f32", "x", "a signature is like"),
        ("(x: float32) -> f32", "x", "x has the type 'float32'"),
        ("(x: f32, x: f32) -> f32", "x", "x is used twice"),
        ("(out: f32) -> array<f32>", "", "out is used twice"),
        ("(x: array<f32>) -> f32", "x[0]", "x is an array"),
        ("(x: array<atomic<u32>>) -> array<f32>", "", "x is read-only"),
        ("(x: bool) -> array<f32>", "", "declare it as u32"),
        ("() -> array<f32>", "@group(0) @binding(0) var<uniform> n: u32;", "leave out the @binding"),
    ],
)
def test_a_bad_declaration_is_refused(signature, source, message):
    with pytest.raises(ValueError, match=message):
        sr.kernel(signature, source)


def test_a_bad_call_is_refused(wgsl_device):
    whole = sr.kernel("(x: array<f32>, n: u32) -> array<f32>", ENTRY + "{}")
    many = sr.kernel(f"({', '.join(f'x{k}: f32' for k in range(40))}) -> f32", "x0")
    for error, message, call in [
        (TypeError, "takes 3 arguments, not 2", lambda: MIX(1, 2)),
        (TypeError, "b is i32, which cannot hold float64", lambda: MIX(1, 2.5, 3)),
        (TypeError, "x is array<f32>, which cannot hold complex128", lambda: whole([1j], 1, shape=1, workgroups=1)),
        (TypeError, "takes no shape=", lambda: MIX(1, 2, 3, shape=3)),
        (TypeError, "needs both shape= and workgroups=", lambda: whole([1], 1, shape=3)),
        (OverflowError, "-1", lambda: whole([1], -1, shape=1, workgroups=1)),
        (ValueError, r"\(2,\) \(3,\)", lambda: MIX([1, 2], [1, 2, 3], 3)),
        (ValueError, "n is one u32", lambda: whole([1], [1, 2], shape=1, workgroups=1)),
        (ValueError, "no empty arrays", lambda: whole([], 1, shape=1, workgroups=1)),
        (ValueError, "from 0 to 65,535, not 65536", lambda: whole([1], 1, shape=1, workgroups=65536)),
        (ValueError, "arguments, not 40", lambda: many(*range(40))),
        (MemoryError, "binding limit", lambda: whole([1], 1, shape=1 << 40, workgroups=1)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_workgroup_memory_past_the_limit_is_refused(wgsl_device):
    def run(words):
        source = f"""const N = {words}; var<workgroup> first: vec4f; var < workgroup > rest : array<atomic<u32>, N>;
        {ENTRY} {{
            first.x = 0;
            atomicStore(&rest[N - 1 - id.x], id.x);
            out[id.x] = atomicLoad(&rest[N - 1 - id.x]);
        }}"""
        return sr.kernel("() -> array<u32>", source)(shape=64, workgroups=1)

    most = wgsl_device._backend.target.shared_bytes
    assert_same(run(most // 4 - 4), np.arange(64, dtype="u4"))
    with pytest.raises(SyntaxError, match=f"take {most + 16:,} bytes, and the device has {most:,}"):
        run(most // 4)
