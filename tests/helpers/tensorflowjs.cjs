// Runs models on TensorFlow.js's own CPU back end: a list of jobs comes in as JSON, and their outputs go out as JSON.
const fs = require("fs");
const path = require("path");
const tf = require("@tensorflow/tfjs-core");
require("@tensorflow/tfjs-backend-cpu");

// The layers call these as methods, which only the far larger package @tensorflow/tfjs adds.
tf.flatten = (x) => tf.reshape(x, [-1]);
for (const name of ["flatten", "mul", "reshape", "sign", "stridedSlice", "transpose"]) {
  tf.Tensor.prototype[name] = function (...rest) {
    return tf[name](this, ...rest);
  };
}

const TYPED = { float32: Float32Array, int32: Int32Array, bool: Uint8Array, complex64: Float32Array };

function decode({ data, shape, dtype }) {
  return tf.tensor(new TYPED[dtype](new Uint8Array(Buffer.from(data, "base64")).buffer), shape, dtype);
}

function encode(tensor) {
  const data = Buffer.from(TYPED[tensor.dtype].from(tensor.dataSync()).buffer).toString("base64");
  return { data, shape: tensor.shape, dtype: tensor.dtype };
}

function files(file) {
  const shard = (name) => fs.readFileSync(path.join(path.dirname(file), name));
  const weights = async (groups) => [
    groups.flatMap((group) => group.weights),
    new Uint8Array(Buffer.concat(groups.flatMap((group) => group.paths.map(shard)))).buffer,
  ];
  return { load: () => tf.io.getModelArtifactsForJSON(JSON.parse(fs.readFileSync(file)), weights) };
}

async function runGraph({ file, inputs, outputs }) {
  const model = await require("@tensorflow/tfjs-converter").loadGraphModel(files(file));
  const given = Object.fromEntries(Object.entries(inputs).map(([name, value]) => [name, decode(value)]));
  return model.executeAsync(given, outputs);
}

async function runLayers({ file, inputs }) {
  const model = await require("@tensorflow/tfjs-layers").loadLayersModel(files(file));
  return model.predict(Object.values(inputs).map(decode));
}

// Builds a layers model from a line of JavaScript, gives it seeded weights, and saves it as TensorFlow.js does.
async function build({ file, source }) {
  const tfl = require("@tensorflow/tfjs-layers");
  const stack = (shape, ...layers) => tfl.sequential({ layers: [tfl.layers.inputLayer({ inputShape: shape }), ...layers] });
  const names = { ...tfl.layers, input: (...shape) => tfl.input({ shape }), model: tfl.model, sequential: tfl.sequential, stack };
  const model = new Function(...Object.keys(names), `return ${source}`)(...Object.values(names));
  model.weights.forEach((weight, seed) => {
    weight.write(tf.randomUniform(weight.shape, weight.name.includes("variance") ? 0.1 : -0.6, 0.6, "float32", seed + 1));
  });
  const save = async ({ modelTopology, format, generatedBy, weightSpecs, weightData }) => {
    const weightsManifest = [{ paths: ["weights.bin"], weights: weightSpecs }];
    fs.writeFileSync(path.join(path.dirname(file), "weights.bin"), Buffer.from(weightData));
    fs.writeFileSync(file, JSON.stringify({ modelTopology, format, generatedBy, weightsManifest }));
  };
  await model.save({ save });
}

async function main() {
  console.warn = () => {}; // advice on speed
  tf.enableProdMode();
  await tf.setBackend("cpu");
  const results = [];
  for (const job of JSON.parse(fs.readFileSync(0))) {
    try {
      if (job.source) await build(job);
      results.push([await (job.outputs ? runGraph(job) : runLayers(job))].flat().map(encode));
    } catch (error) {
      results.push(error.stack);
    }
  }
  process.stdout.write(JSON.stringify(results));
}

main();
