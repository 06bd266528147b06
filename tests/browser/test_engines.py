"""The engines by themselves, as a client that makes and frees buffers uses them."""

import pytest

from shaderray._devices.browser.scripts import joined

_CLIENT = """
export async function main(backend) {
  const fail = (message, fault) => { throw new Error(`${fault}: ${message}`); };
  const engine = await (backend === "webgpu" ? openWebGpu : openWebGl)(fail);
  const read = async (buffer, bytes, at) => {
    const data = new Uint8Array(bytes);
    await engine.watch(() => engine.read([{ buffer, bytes, at, data }]));
    return data;
  };
  try { BODY } finally { engine.dispose(); }
}"""
_IMPORT = """async ([text, backend]) =>
  (await import(URL.createObjectURL(new Blob([text], { type: "text/javascript" })))).main(backend)"""


def run(page, backend, body):
    return page.evaluate(_IMPORT, [joined([backend], _CLIENT.replace("BODY", body)), backend])


# Past 32 MiB a texture has longer rows.
@pytest.mark.parametrize(("room", "source", "target"), [(1 << 16, 0, 0), (1 << 16, 48, 4000), (40 << 20, 4096, 16)])
def test_bytes_are_written_copied_and_read_at_any_texel(page, backend, room, source, target):
    body = f"""
      const data = Uint8Array.from({{ length: {19999 + source % 5} }}, (_, k) => 1 + (k % 251)).subarray({source % 5});
      const [from, to] = [engine.create(1 << 15), engine.create({room})];
      engine.write(from, data, {source});
      engine.copy(from, to, data.length, {source}, {target});
      engine.free(from);
      const [copied, all] = [await read(to, data.length, {target}), await read(to, 1 << 16)];
      return [copied.every((byte, k) => byte === data[k]), all.filter(Boolean).length];"""
    assert run(page, backend, body) == [True, 19999]


def test_a_refused_shader_gives_the_compilers_words_and_the_engine_works_on(page, backend):
    body = """
      const refusal = await engine.compile([{ source: "nonsense", names: ["out"], written: 1 }]).catch(String);
      return [refusal, [...await read(engine.create(16), 3)]];"""
    refusal, zeros = run(page, backend, body)
    assert refusal.startswith("Error: shader: a shader was refused")
    assert "nonsense" in refusal
    assert zeros == [0, 0, 0]
