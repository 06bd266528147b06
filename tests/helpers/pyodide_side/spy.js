// Counts what the browser's GPU holds, and makes it fail on request. It must come before any device is opened.
(() => {
  const spy = { held: new Set(), room: Infinity, isGarbling: false };
  const around = (kind, name, wrapper) => {
    const method = kind.prototype[name];
    kind.prototype[name] = function (...args) {
      return wrapper((...given) => method.apply(this, given), args, this);
    };
  };
  const hold = (thing) => spy.held.add(thing) && thing;
  const garbled = (source) => (spy.isGarbling ? `${source} nonsense` : source);
  const losers = {};
  spy.lose = (kind) => losers[kind]();

  const scopes = [];
  around(GPUDevice, "pushErrorScope", (call, [filter]) => scopes.push({ filter }) && call(filter));
  around(GPUDevice, "popErrorScope", (call) => {
    const { error } = scopes.pop();
    return call().then((found) => error ?? found);
  });
  around(GPUDevice, "createBuffer", (call, [wanted], device) => {
    losers.webgpu = () => device.destroy();
    if (wanted.size > spy.room) {
      scopes.findLast(({ filter }) => filter === "out-of-memory").error = new GPUOutOfMemoryError("full");
    }
    return hold(call(wanted));
  });
  around(GPUBuffer, "destroy", (call, _, buffer) => spy.held.delete(buffer) && call());
  around(GPUDevice, "createShaderModule", (call, [{ code }]) => call({ code: garbled(code) }));

  const Gl = WebGL2RenderingContext;
  const errors = [];
  for (const kind of ["Texture", "Framebuffer", "Buffer"]) {
    around(Gl, `create${kind}`, (call) => hold(call()));
    around(Gl, `delete${kind}`, (call, [thing]) => spy.held.delete(thing) && call(thing));
  }
  around(Gl, "texStorage2D", (call, args, gl) => {
    losers.webgl = () => gl.getExtension("WEBGL_lose_context").loseContext();
    return 16 * args[3] * args[4] > spy.room ? errors.push(gl.OUT_OF_MEMORY) : call(...args);
  });
  around(Gl, "getError", (call) => errors.pop() ?? call());
  around(Gl, "shaderSource", (call, [shader, source]) => call(shader, garbled(source)));
  return spy;
})();
