"""What a page can do with an exported module, and what it is told when something is wrong."""

import numpy as np
import pytest
from playwright.sync_api import expect

import shaderray as sr

from chromium import run

VECTOR = np.arange(4, dtype="f4")


def scaled(x, a):
    return x * a, x.sum()


def test_overlapping_calls_each_get_their_own_result_and_allocate_nothing_more(page, exported, backend):
    body = """
      const fn = await load({ backend }), x = floats(0, 1, 2, 3), calls = [], made = [];
      for (let k = 0; k < 20; k++) { x[0] = k; calls.push(fn(x, k)); }
      const results = (await Promise.all(calls)).map(listed);
      const owner = backend === "webgpu" ? GPUDevice : WebGL2RenderingContext;
      await spying(owner.prototype, "createBuffer", made, async () => { await fn(x, 1); await fn(x, 2); });
      const [{ shape, dtype }] = await fn(new Float32Array(9).subarray(1, 5), 1);
      fn.dispose();
      return [results, made.length, shape, dtype];"""
    results = [[[k * k, k, 2 * k, 3 * k], [k + 6]] for k in range(20)]
    assert run(page, exported(scaled, VECTOR, 1.0), body, backend) == [results, 0, [4], "float32"]


def test_an_argument_that_is_written_to_is_updated(page, exported, backend):
    def step(x, y, index):
        x[index] += y[:1]

    body = """
      const fn = await load({ backend }), x = floats(0, 1, 2, 3), y = floats(5, 0, 0, 0);
      const outputs = [await fn(x, y, Int32Array.of(1)), await fn(x, y, Int32Array.of(-3))];
      const refused = [await refusal(fn(x, y, Int32Array.of(4))), await refusal(fn(x, x, Int32Array.of(0)))];
      fn.dispose();
      return [outputs, [...x], ...refused];"""
    assert run(page, exported(step, VECTOR, VECTOR, np.zeros(1, "i4")), body, backend) == [
        [[], []],
        [0, 11, 2, 3],
        "RangeError: step: indexing: index 4 is out of bounds for axis 0 with size 4",
        "TypeError: step: input 0 is written to, so it must not overlap input 1",
    ]


def test_bad_inputs_are_refused_and_the_function_still_works(page, exported, backend):
    def pick(x, index, n, mask):
        return sr.where(mask, x[index], 0).astype("i1") + n

    body = """
      const fn = await load({ backend }), good = [floats(4, 5, 6, 7), BigInt64Array.of(-1n), 1, true], found = [];
      for (const [k, value] of [
        [0, floats(1)], [0, new Float64Array(4)], [0, [1, 2, 3, 4]], [0, undefined], [1, BigInt64Array.of(-5n)],
        [2, 0.5], [2, 128n], [3, Uint8Array.of(2)],
      ]) found.push(await refusal(fn(...good.with(k, value))));
      found.push(await refusal(fn(good[0])), await refusal(fn(...good, { into: [] })), listed(await fn(...good)));
      const pending = refusal(fn(...good));
      fn.dispose();
      fn.dispose();
      return [...found, await pending, await refusal(fn(...good))];"""
    wanted = "pick: input 0 (x) must be a Float32Array of length 4, for float32 of shape [4]; got"
    assert run(page, exported(pick, VECTOR, np.zeros(1, "i8"), 1, np.True_), body, backend) == [
        f"RangeError: {wanted} length 1",
        f"TypeError: {wanted} Float64Array",
        f"TypeError: {wanted} Array",
        f"TypeError: {wanted} Undefined",
        "RangeError: pick: indexing: index -5 is out of bounds for axis 0 with size 4",
        "RangeError: pick: input 2 (n) is int64, which cannot hold 0.5",
        "RangeError: pick: an integer is out of bounds for int8",
        "RangeError: pick: input 3 (mask) must hold only 0 and 1",
        "TypeError: pick: takes 4 inputs, not 1",
        "TypeError: pick: unknown option into; there is only out",
        [[8]],
        *["Error: pick: it has been disposed"] * 2,
    ]


def test_the_callers_buffer_spans_the_parts(page, exported, small_binding):
    body = """
      const device = await (await navigator.gpu.requestAdapter()).requestDevice(), fn = await load({ device });
      const state = device.createBuffer({ size: 36004, usage: GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST });
      await fn(Float32Array.from({ length: 9001 }, (_, k) => k), 2, { out: [state, null] });
      const [{ data }] = await fn(state, 3);
      device.destroy();
      return data.every((x, k) => x === 6 * k);"""
    assert run(page, exported(scaled, np.zeros(9001, "f4"), 1.0), body)


def test_data_stays_on_the_callers_device(page, exported):
    body = """
      const device = await (await navigator.gpu.requestAdapter()).requestDevice(), made = [];
      const { COPY_SRC, COPY_DST, STORAGE } = GPUBufferUsage;
      const buffer = (size, usage = COPY_SRC | COPY_DST) => device.createBuffer({ size, usage });
      const state = buffer(16), destroyed = buffer(16), maps = [];
      destroyed.destroy();
      const fn = await spying(GPUDevice.prototype, "createBuffer", made, () => load({ device }));
      const out = [state, buffer(4)];
      const [first] = await spying(GPUBuffer.prototype, "mapAsync", maps, async () => {
        fn(floats(0, 1, 2, 3), 2, { out });
        return fn(state, 3, { out });
      });
      const found = [fn.backend, fn.device === device, first.data === state, maps.length];
      for (const bad of [buffer(8), buffer(16, STORAGE), destroyed]) found.push(await refusal(fn(bad, 1)));
      found.push(await refusal(fn(state, 1, { out: [state] })), listed(await fn(state, 1)));
      const other = await load({ backend: "webgl" }), destructions = [];
      found.push(await refusal(other(state, 1)));
      other.dispose();
      await spying(GPUBuffer.prototype, "destroy", destructions, fn.dispose);
      const again = await load({ device });
      found.push(destructions.length === made.length + 2, listed(await again(state, 1))[1]);
      device.destroy();
      return found;"""
    found = run(page, exported(scaled, VECTOR, 1.0), body)
    assert found.pop(6).startswith("Error: scaled: WebGPU refused the work")
    assert found == [
        *("webgpu", True, True, 0),
        "RangeError: scaled: input 0 (x) needs 16 bytes, but its GPUBuffer has 8",
        "TypeError: scaled: input 0 (x) needs a GPUBuffer with the usage COPY_SRC",
        "TypeError: scaled: out must list 2 GPUBuffers or nulls",
        [[0, 6, 12, 18], [36]],
        "TypeError: scaled: a GPUBuffer needs the webgpu backend",
        True,
        [36],
    ]


def test_a_lost_context_is_reported(page, exported, backend):
    body = """
      const contexts = [], x = floats(0, 1, 2, 3);
      const fn = await spying(HTMLCanvasElement.prototype, "getContext", contexts, () => load({ backend }));
      const pending = refusal(fn(x, 1));
      if (backend === "webgpu") fn.device.destroy();
      else contexts[0].getExtension("WEBGL_lose_context").loseContext();
      return [await pending, await refusal(fn(x, 1))];"""
    lost = {"webgpu": "WebGPU device", "webgl": "WebGL context"}[backend]
    expected = f"Error: scaled: the {lost} was lost; load the module again"
    assert run(page, exported(scaled, VECTOR, 1.0), body, backend) == [expected] * 2


def test_the_backend_is_chosen_by_what_the_browser_has(page, exported):
    body = """
      const chosen = async () => { const fn = await load(); fn.dispose(); return fn.backend; };
      const found = [await chosen(), await refusal(load({ backend: "cuda" })), await refusal(load({ device: 1 }))];
      await patching(navigator.gpu, "requestAdapter", () => async () => null, async () => {
        found.push(await chosen(), await refusal(load({ backend: "webgpu" })));
        await patching(HTMLCanvasElement.prototype, "getContext", () => () => null, async () => {
          found.push(await refusal(load()));
        });
      });
      return found;"""
    assert run(page, exported(scaled, VECTOR, 1.0), body) == [
        "webgpu",
        'TypeError: scaled: backend is "webgpu" or "webgl", not cuda',
        "TypeError: scaled: device must be a GPUDevice, and needs the webgpu backend",
        "webgl",
        "Error: scaled: this browser has no webgpu backend",
        "Error: scaled: this browser has neither WebGPU nor WebGL2",
    ]


def test_runs_in_a_worker(page, exported, backend):
    body = """
      const code = `const fn = await (await import("${location.origin}${url}")).load({ backend: "${backend}" });
        postMessage([...(await fn(Float32Array.of(0, 1, 2, 3), 2))[0].data]);`;
      const worker = new Worker(URL.createObjectURL(new Blob([code], { type: "text/javascript" })), { type: "module" });
      const { data } = await new Promise((resolve, reject) => { worker.onmessage = resolve; worker.onerror = reject; });
      worker.terminate();
      return data;"""
    assert run(page, exported(scaled, VECTOR, 1.0), body, backend) == [0, 2, 4, 6]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-4]), "is truncated or damaged: it has 60 bytes, not 64"),
        (lambda file: file.write_bytes(b""), "is truncated or damaged: it has 0 bytes"),
        (lambda file: file.write_bytes(file.read_bytes()[:20] + bytes(44)), "does not belong to this index.js"),
        (lambda file: file.unlink(), "weights.bin: status 404"),
    ],
)
def test_damaged_weights_are_refused(page, exported, folder, damage, message):
    url = exported(lambda x: x + VECTOR, VECTOR)
    damage(folder / "weights.bin")
    assert message in run(page, url, "return refusal(load());")


def test_a_plan_of_another_export_is_refused(page, exported, folder, backend):
    exported(sr.exp, VECTOR)
    stale = (folder / f"{backend}.json").read_bytes()
    url = exported(sr.negative, VECTOR)
    (folder / f"{backend}.json").write_bytes(stale)
    assert f"{backend}.json does not belong to" in run(page, url, "return refusal(load({ backend }));", backend)


def test_the_page_runs_the_example_and_shows_names_as_text(browser, exported, folder, backend):
    name = '</script><b id="x">*/ `${x}` \'\\ \u2028\n é'

    def function(tree):
        return {name: tree[name] * 2, "count": tree[name].astype("i8").sum()}

    function.__name__ = name
    exported(function, {name: VECTOR})
    with browser.new_page() as page:
        page.goto(f"/{folder.name}/?backend={backend}")
        expect(page.locator("#status")).to_contain_text(f"Ran once on {backend} in ", timeout=120_000)
        assert (page.text_content("h1"), page.locator("#x").count()) == (name, 0)
        shown = f"result[{name!r}]: float32 [4]\n0, 2, 4, 6\n\nresult['count']: int64 []\n6"
        assert page.text_content("#outputs") == shown


def test_long_work_goes_to_the_gpu_in_several_submissions(page, exported, backend, monkeypatch):
    monkeypatch.setattr("shaderray._compiler.watchdog.BYTES_A_SECOND", 20_000)
    x = np.arange(1 << 13, dtype="f4")
    body = """
      const fn = await load({ backend }), sent = [], x = Float32Array.from({ length: 1 << 13 }, (_, k) => k);
      const [owner, name] = backend === "webgpu" ? [GPUQueue, "submit"] : [WebGL2RenderingContext, "flush"];
      let outputs;
      await spying(owner.prototype, name, sent, async () => { outputs = await fn(x); });
      fn.dispose();
      return [listed(outputs), sent.length];"""
    outputs, submissions = run(page, exported(lambda x: x * 2, x), body, backend)
    assert outputs == [(x * 2).tolist()]
    assert submissions >= 2 * x.nbytes / 20_000
