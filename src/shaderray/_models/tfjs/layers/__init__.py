"""Layers models: Keras layers by family, as they behave when a model predicts."""
