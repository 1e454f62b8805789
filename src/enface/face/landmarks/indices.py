"""Which of the mesh's 468 points is which. Left and right are the image's."""

import numpy as np

from enface.core.arrays import Floats, Ints

MESH_POINTS = 468


def _indices(text: str) -> Ints:
    return np.array(text.split(), np.intp)


IBUG68 = _indices("""
    127 234 93 132 58 136 150 176 152 400 379 365 288 361 323 454 356
    70 63 105 66 107 336 296 334 293 300   168 197 195 4 240 97 2 326 460
    33 160 158 133 153 144 362 385 387 263 373 380
    61 39 37 0 267 269 291 405 314 17 84 181   78 82 13 312 308 317 14 87""")
"""The mesh points that stand for the usual 68."""

LEFT_EYE = IBUG68[36:42]
RIGHT_EYE = IBUG68[42:48]
MOUTH = IBUG68[48:68]
CROP_POINTS = IBUG68[[28, 33, 36, 39, 42, 45, 48, 54]]
"""What the usual 2D crop is aligned on: the nose, and the corners of the eyes and the mouth."""

OUTER_LIPS = _indices("61 185 40 39 37 0 267 269 270 409 291 375 321 405 314 17 84 181 91 146")
INNER_LIPS = _indices("78 191 80 81 82 13 312 311 310 415 308 324 318 402 317 14 87 178 88 95")
UPPER_EDGE = INNER_LIPS[:11]
LOWER_EDGE = np.append(INNER_LIPS[0], INNER_LIPS[:9:-1])
"""The lips' inner edges, each from the left corner to the right one."""
LIPS = np.concatenate([OUTER_LIPS, INNER_LIPS, _indices("""
    76 77 90 180 85 16 315 404 320 307 306 184 74 73 72 11 302 303 304 408
    62 96 89 179 86 15 316 403 319 325 292 183 42 41 38 12 268 271 272 407""")])  # fmt: skip
OUTLINE = _indices("""
    10 338 297 332 284 251 389 356 454 323 361 288 397 365 379 378 400 377
    152 148 176 149 150 136 172 58 132 93 234 127 162 21 54 103 67 109""")
"""The mesh's border, clockwise from the top of the forehead."""

EYE_CORNERS = _indices("33 133 362 263")
NOSE_TIP = 4
CHIN = 152


def eye_distance(points: Floats) -> Floats:
    """The distance between the eyes' centres, for (..., 468, 2 or 3) points."""
    between = points[..., RIGHT_EYE, :].mean(axis=-2) - points[..., LEFT_EYE, :].mean(axis=-2)
    return np.linalg.norm(between, axis=-1)


def lip_opening(points: Floats) -> Floats:
    """The gap between the lips at their middle, for pose-free (..., 468, 3) points."""
    return np.maximum(points[..., 14, 1] - points[..., 13, 1], 0)


def lip_width(points: Floats) -> Floats:
    """The distance between the mouth's corners, for pose-free (..., 468, 3) points."""
    return np.linalg.norm(points[..., 291, :2] - points[..., 61, :2], axis=-1)
