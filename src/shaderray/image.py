"""Resizing and warping pictures of shape (..., height, width, channels), and choosing among boxes."""

from shaderray._image.boxes import non_max_suppression
from shaderray._image.resizing import resize
from shaderray._image.warping import crop_and_resize, rotate, transform

__all__ = ["crop_and_resize", "non_max_suppression", "resize", "rotate", "transform"]
