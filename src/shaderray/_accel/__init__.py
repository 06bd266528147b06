"""The accelerator: NumPy itself, with large numeric work moved to the device when that pays."""
