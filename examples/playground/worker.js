// Python runs here, so the page stays alive whatever it does.

import { start } from "./pyodide/start.js";

const starting = start().then(async (pyodide) => {
  pyodide.runPython(await (await fetch("drawing.py")).text());
  return pyodide;
});

onmessage = async ({ data: { code = "", device = "" } }) => {
  try {
    const pyodide = await starting;
    pyodide.globals.set("code", code);
    pyodide.globals.set("device", device);
    // Under runPythonAsync, Python can wait for WebGPU.
    const answer = await pyodide.runPythonAsync("draw(code, device)");
    postMessage(answer.toJs());
    answer.destroy();
  } catch (error) {
    postMessage({ message: String(error) });
  }
};
