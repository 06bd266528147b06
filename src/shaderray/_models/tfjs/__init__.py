"""TensorFlow.js graph models and layers models."""
