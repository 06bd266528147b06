"""TensorFlow.js and ONNX files, read into calls of our functions."""
