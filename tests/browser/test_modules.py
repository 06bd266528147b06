"""Modules of several functions and sizes, and the options of `load`."""

import re

import numpy as np
from playwright.sync_api import expect

import shaderray as sr
from shaderray._cli.main import main

from chromium import run, run_exported
from onnx_files import parsed, saved
from support import whole

VECTOR, TABLE = np.arange(4, dtype="f4"), whole((6, 3))


def rows(x, scale):
    return x @ TABLE[: x.shape[-1]] * scale


def sizes(*shapes):
    return [(rows, np.zeros(shape, "f4"), np.float32(1)) for shape in shapes]


def test_a_call_takes_the_size_that_its_inputs_fit(page, exported, backend):
    body = """
      const fn = await load({ backend }), range = (length) => Float32Array.from({ length }, (_, k) => k);
      const data = range(6), calls = [range(4), range(2), { data, shape: [2, 3] }, { data, shape: [1, 6] }, range(4)];
      const results = await Promise.all(calls.map((x) => fn(x, 2)));
      results.push(await fn(results[2][0], 2));
      const refused = [];
      for (const x of [range(5), range(6), { data: range(6), shape: [3, 2] }, { data: range(5), shape: [2, 3] },
        new Float64Array(4), new Float64Array(6), "text", 1]) refused.push(await refusal(fn(x, 1)));
      fn.dispose();
      const shapes = [fn, ...fn.sizes].map(({ inputs, outputs }) => [inputs[0].shape, outputs[0].shape]);
      return [results.map(([{ data, shape }]) => [[...data], shape]), shapes, refused];"""
    shapes = [1, 2], [1, 4], [2, 3], [1, 6]
    results, ports, refused = run(page, exported(sizes(*shapes)), body, backend)
    expected = [rows(np.arange(np.prod(shapes[k])).reshape(shapes[k]), 2) for k in (1, 0, 2, 3, 1)]
    assert results == [[x.ravel().tolist(), list(x.shape)] for x in (*expected, rows(expected[2], 2))]
    assert ports == [[shape, [shape[0], 3]] for shape in (shapes[0], *shapes)]
    taken = "RangeError: rows: takes the shapes [1,2], [] or [1,4], [] or [2,3], [] or [1,6], []; got"
    wanted = "rows: input 0 (x) must be a Float32Array of length"
    assert refused == [
        f"{taken} length 5, a number",
        "TypeError: rows: the inputs fit the shapes [2,3], [] or [1,6], []; pass { data, shape } to choose",
        f"{taken} shape [3,2], a number",
        f"RangeError: {wanted} 6, for float32 of shape [2,3]; got length 5",
        f"TypeError: {wanted} 4, for float32 of shape [1,4]; got Float64Array",
        f"TypeError: {wanted} 6, for float32 of shape [2,3]; got Float64Array",
        f"TypeError: {wanted} 2, for float32 of shape [1,2]; got String",
        f"{taken} a number, a number",
    ]


def test_a_gpu_buffer_picks_a_size_by_its_length(page, exported):
    body = """
      const fn = await load({ backend: "webgpu" }), found = [];
      for (const [size, shape] of [[8], [16], [12], [24], [24, [2]], [4]]) {
        const data = fn.device.createBuffer({ size, usage: GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST });
        fn.device.queue.writeBuffer(data, 0, new Float32Array(size / 4).fill(1));
        found.push(await fn({ data, shape }, 1).then(listed, (error) => error.name));
      }
      fn.dispose();
      return found;"""
    two, four = ([TABLE[:n].sum(0).tolist()] for n in (2, 4))
    assert run(page, exported(sizes(2, 4)), body) == [two, four, two, "TypeError", two, "RangeError"]


def test_functions_have_any_names_and_run_in_turn_on_shared_memory(browser, page, exported, folder, backend):
    odd = '</script><!-- "*/ é'
    url = exported({"rows": sizes(2, 4), odd: (sr.cumsum, VECTOR), "__proto__": lambda: sr.asarray(TABLE)[0] + 1})
    body = """
      const module = await load({ backend }), [rows, odd, proto] = Object.values(module), x = floats(0, 1, 2, 3);
      const results = await Promise.all([rows(x, 1), odd(x), proto(), rows(x.subarray(2), 1)]);
      const refused = await refusal(odd());
      module.dispose();
      return [Object.keys(module), module.backend, results.map(listed), refused, await refusal(rows(x, 1))];"""
    expected = rows(VECTOR, 1), VECTOR.cumsum(), TABLE[0] + 1, rows(VECTOR[2:], 1)
    assert run(page, url, body, backend) == [
        ["rows", odd, "__proto__", "backend", "device", "dispose"],
        backend,
        [[x.tolist()] for x in expected],
        f"TypeError: {odd}: takes 1 inputs, not 0",
        "Error: rows: it has been disposed",
    ]
    with browser.new_page() as own:
        own.goto(f"/{folder.name}/?backend={backend}")
        expect(own.locator("#status")).to_contain_text(f"Ran once on {backend} in ", timeout=120_000)
        assert f"{odd}, result: float32 [4]\n0, 1, 3, 6" in own.text_content("#outputs")


def test_the_weights_may_lie_elsewhere_and_progress_is_reported(page, exported, folder, backend):
    table = np.arange(1 << 20, dtype="f4")
    url = exported(lambda x: x + sr.asarray(table)[:: (1 << 18) + 1], VECTOR)
    moved = (folder / "weights.bin").rename(folder / "moved.bin")
    (folder / "long.bin").write_bytes(moved.read_bytes() + bytes(1 << 20))
    body = """
      const beside = (name) => url.replace("index.js", name), weights = beside("moved.bin"), seen = [], found = [];
      const fn = await load({ backend, weights, onProgress: (...counts) => seen.push(counts) });
      found.push(listed(await fn(floats(0, 0, 0, 1))));
      fn.dispose();
      (await load({ backend, weights: new URL(weights, location.href) })).dispose();
      for (const options of [{}, { weights: beside("index.js") }, { weights: beside("long.bin") }, { weights: 1 },
        { onProgress: 1 }, { weights, onProgress() { throw new Error("stop"); } }, { seed: 1 }, { url }])
        found.push(await refusal(load({ backend, ...options })));
      return [seen, found];"""
    seen, (result, *refused) = run(page, url, body, backend)
    assert result == [(table[:: (1 << 18) + 1] + np.eye(4)[3]).tolist()]
    total, (loaded, totals) = moved.stat().st_size + (folder / f"{backend}.json").stat().st_size, zip(*seen)
    assert (set(totals), loaded[-1], list(loaded), len(seen) > 1) == ({total}, total, sorted(loaded), True)
    endings = ["status 404", "does not belong", "is truncated or damaged", "weights is a URL, not Number"]
    endings += ["onProgress must be a function", "Error: stop", "takes no seed", "unknown option url"]
    assert [message for message, part in zip(refused, endings, strict=True) if part not in message] == []


def test_a_module_for_one_back_end_uses_no_other(page, exported, backend):
    double = sr.kernel("(x: f32) -> f32", "2.0 * x") if backend == "webgpu" else lambda x: 2 * x
    body = """
      const fn = await load(), result = listed(await fn(floats(0, 1, 2, 3)));
      fn.dispose();
      const other = await refusal(load({ backend: backend === "webgl" ? "webgpu" : "webgl" }));
      const without = await patching(navigator.gpu, "requestAdapter", () => async () => null, () =>
        patching(HTMLCanvasElement.prototype, "getContext", () => () => null, () => refusal(load())));
      return [fn.backend, result, other, without];"""
    other = {"webgpu": "webgl", "webgl": "webgpu"}[backend]
    assert run(page, exported(lambda x: double(x), VECTOR, backend=backend), body, backend) == [
        backend,
        [[0, 2, 4, 6]],
        f"Error: <lambda>: it was exported without the {other} backend",
        f"Error: <lambda>: this browser has no {backend} backend",
    ]


def test_the_command_takes_several_shapes_and_a_back_end(page, folder, tmp_path, capsys):
    path = saved(parsed("f (float[N] x, float[M] y) => (float[?] z) { z = Concat<axis = 0>(x, y) }"), tmp_path)
    command = [
        "export",
        str(path),
        str(folder),
        "--backend=webgl",
        "--shape=y=1",
        *(f"--shape=x={n}" for n in (2, 3, 2)),
    ]
    assert main([*command, "--shape=y=2"]) == 2
    assert "--shape is given 2 times for 'y'; give it once, or for each of 3 sizes" in capsys.readouterr().err
    assert (main(command), capsys.readouterr().out.count("x: float32"), (folder / "webgpu.json").exists()) == (
        0,
        2,
        False,
    )
    found = run_exported(page, f"/{folder.name}/index.js", "webgl", *([VECTOR[:n], VECTOR[3:]] for n in (3, 2)))
    assert [z.tolist() for (z,) in found] == [[0, 1, 2, 3], [0, 1, 3]]


def test_a_long_plan_is_deflated(page, exported, folder, backend):
    def function(x):
        for _ in range(150):
            x = x.cumsum() % 7
        return x

    url = exported(function, VECTOR.astype("i4"), backend=backend)
    assert (folder / f"{backend}.json").read_text().count("deflated") == 1
    assert run_exported(page, url, backend, [VECTOR.astype("i4")])[0][0].tolist() == function(VECTOR).tolist()


def test_a_users_own_kernel_runs_on_webgpu(page, exported):
    source = """// costs $1
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) v2: vec3u) {
            out[2 * v2.y + v2.x] = x[v2.y] + f32(arrayLength(&x) + 10 * arrayLength(&out));
        }"""
    spread = sr.kernel("(x: array<f32>) -> array<f32>", source)
    url = exported(lambda x: spread(x.cumsum()[1:], shape=7, workgroups=(2, 3)), VECTOR, backend="webgpu")
    assert run_exported(page, url, "webgpu", [VECTOR])[0][0].tolist() == [74, 74, 76, 76, 79, 79, 0]


def test_a_fault_in_a_users_kernel_is_found_by_load(page, exported):
    url = exported(sr.kernel("(x: f32) -> f32", "unheard_of(x)"), VECTOR, backend="webgpu")
    assert re.search("a shader was refused.*unheard_of", run(page, url, "return refusal(load());"), re.DOTALL)
