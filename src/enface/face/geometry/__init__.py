"""Rigid transforms, the rasterizer and image sampling: arrays in, arrays out.

One coordinate frame holds throughout enface: x points to the image's right, y down and z away
from the camera. In an image, the centre of pixel `[row, column]` is at (x, y) = (column, row),
and z is in pixels too. The head's own frame has the same axes when it faces the camera.
"""
