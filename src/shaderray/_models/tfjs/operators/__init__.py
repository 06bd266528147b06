"""The operators of graph models, by family. Each has the meaning that TensorFlow documents."""
