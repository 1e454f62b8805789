"""Made-up skins, beards and covers, painted on the face crops that the cover model learns from.

All take float RGB pictures of `SIDE` pixels, and the face's (468, 2) landmarks in them. The covers
are random shapes with random fillings, and none is a drawing that a benchmark uses.
"""

import cv2
import numpy as np
import skimage.data

from enface.face.landmarks import indices

SIDE = 256
CHEEKS_AND_FOREHEAD = [50, 280, 151, 101, 330]
LOWER_FACE = [234, 132, 172, 150, 148, 152, 377, 379, 397, 361, 454]
MOUSTACHE = [57, 186, 92, 165, 98, 2, 327, 391, 322, 410, 287, 291, 269, 267, 0, 37, 39, 61]
# Photos of things, which scikit-image ships under CC0 or in the public domain.
PHOTOS = ["coffee", "rocket", "chelsea", "brick", "grass", "gravel", "text"]
TEXTURES = [getattr(skimage.data, name)() for name in PHOTOS]
ROWS, COLUMNS = np.indices((SIDE, SIDE), np.float32)


def noise(rng, cells, stretch=1):
    """Smooth noise of about unit variance, with so many cells across."""
    coarse = rng.standard_normal((max(round(cells / stretch), 2), cells), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def region(corners, softness=0.8):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    cv2.fillPoly(mask, [(np.asarray(corners) * 8).astype(np.int32)], 255, cv2.LINE_AA, 3)
    return cv2.GaussianBlur(mask / np.float32(255), (0, 0), softness)


def blend(picture, paint, alpha):
    return (picture + alpha[..., None] * (paint - picture)).astype(np.float32)


def skin_colour(picture, points):
    x, y = points[CHEEKS_AND_FOREHEAD].astype(int).clip(0, SIDE - 1).T
    return np.median(picture[y, x], axis=0) + 1


def other_skin(picture, points, rng):
    """Any tone from pale to very dark, with the highlights of dark skin, and any colour of lips."""
    red = rng.uniform(55, 235)
    green = red * rng.uniform(0.55, 0.85)
    tone = np.array([red, green, green * rng.uniform(0.65, 1.05)], np.float32)
    relative = picture / skin_colour(picture, points)
    brightness = relative.mean(axis=2, keepdims=True) + 1e-3
    hue = (relative / brightness) ** rng.uniform(0.3, 1.3)
    picture = tone * hue * brightness ** rng.uniform(0.8, 1.6)
    picture += rng.uniform(0, 120) * np.maximum(brightness - 1.1, 0)
    lips = region(points[indices.OUTER_LIPS]) * (1 - region(points[indices.INNER_LIPS]))
    redder = rng.uniform(-0.15, 0.25) if rng.random() < 0.8 else rng.uniform(0.3, 0.7)
    tint = rng.uniform(0.7, 1.15) * np.array([1, 1 - redder, 1 - redder * rng.uniform(0.5, 1)])
    picture = blend(picture, picture * tint, lips)
    teeth = region(points[indices.INNER_LIPS]) * np.clip(2 * brightness[..., 0] - 1, 0, 1)
    return blend(picture, rng.uniform(130, 240) * np.minimum(brightness, 1.1), teeth)


def beard(picture, points, rng):
    """A moustache, often with a beard: stubble or thick, black to white. The lips stay in view."""
    hair = region(points[MOUSTACHE] + [0, rng.uniform(0, 2.5)], rng.uniform(0.8, 2))
    if rng.random() < 0.75:
        cheeks = points[[411, 2, 187]] + [0, rng.uniform(0, 10)]
        chin = region(np.vstack([points[LOWER_FACE], cheeks]), 3)
        if rng.random() < 0.4:
            width = np.ptp(points[indices.OUTER_LIPS, 0])
            chin *= np.clip(4 - 5.5 * abs(COLUMNS - points[13, 0]) / width, 0, 1)
        around = points[indices.OUTER_LIPS]
        margin = rng.uniform(1, 1.3) * (around - around.mean(axis=0)) + around.mean(axis=0)
        hair = np.maximum(hair, chin * (1 - region(margin, 1.5)))
    level = rng.choice([rng.uniform(10, 70), rng.uniform(60, 210)])
    warmth = rng.uniform(0, 0.35)
    strands = noise(rng, int(rng.uniform(60, 200)), rng.uniform(1, 4)) + 0.5 * noise(rng, 16)
    paint = level * np.array([1 + warmth, 1, 1 - warmth]) * np.exp(0.25 * strands)[..., None]
    density = np.clip(rng.uniform(0.5, 1.2) + 0.15 * noise(rng, 100), 0, 1)
    return blend(picture, paint, hair * density)


def _outline(centre, radius, rng):
    """A blob, a polygon or a bar."""
    corners = rng.choice([4, 5, 40, 40, 40])
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + rng.uniform(0, np.pi)
    waves = sum(rng.normal(0, 0.12 / k) * np.sin(k * angles + rng.uniform(0, 7)) for k in (2, 3, 5))
    shape = radius * (1 + waves) * np.array([np.cos(angles), np.sin(angles)])
    shape[0] *= rng.choice([1, 1, rng.uniform(1, 1.6), rng.uniform(1.5, 4)])
    turn = rng.uniform(0, np.pi)
    return centre + shape.T @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]


def _filling(picture, points, rng):
    kind = rng.choice(["colour", "grey", "skin", "photo", "own"], p=[0.17, 0.28, 0.3, 0.17, 0.08])
    if kind == "photo":
        photo = TEXTURES[rng.integers(len(TEXTURES))]
        side = int(rng.uniform(0.3, 1) * min(photo.shape[:2]))
        top, left = (rng.integers(size - side + 1) for size in photo.shape[:2])
        part = cv2.resize(photo[top : top + side, left : left + side], (SIDE, SIDE))
        return np.rot90(np.atleast_3d(part), rng.integers(4)) * np.exp(rng.normal(-0.2, 0.25, 3))
    if kind == "own":
        x, y = points[rng.choice([151, 50, 280])]
        move = cv2.getRotationMatrix2D(
            (float(x), float(y)), rng.uniform(0, 360), rng.uniform(1.5, 3)
        )
        move[:, 2] += points[13] - (x, y)
        return cv2.warpAffine(picture, move, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    colour = {
        "colour": rng.uniform(10, 255, 3),
        "grey": 255 * rng.uniform(0.2, 1) ** 2 * np.exp(rng.normal(0, 0.05, 3)),
        "skin": skin_colour(picture, points) * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.04, 3)),
    }[kind]
    shade = sum(rng.uniform(0, 0.25) * rng.integers(2) * noise(rng, n) for n in (5, 14, 50, 160))
    if rng.random() < (0.7 if kind == "skin" else 0.3):  # folds or creases, in any direction
        turn = rng.uniform(0, np.pi)
        across = np.cos(turn) * COLUMNS + np.sin(turn) * ROWS + rng.uniform(0, 5) * noise(rng, 6)
        creases = np.cos(np.pi * across / rng.uniform(6, 24)) ** (2 * rng.integers(1, 10))
        shade = shade - rng.uniform(0.1, 0.9) * creases
    return colour * np.exp(shade)[..., None]


def cover(picture, points, rng, *, aimed):
    """With a thing on the mouth if `aimed`, or else near it; and the share of the lips hidden."""
    lips = points[indices.OUTER_LIPS]
    radius = np.exp(rng.uniform(np.log(12), np.log(60)) if aimed else rng.uniform(1, 3.6))
    direction = rng.uniform(-0.3, np.pi + 0.3)
    away = rng.uniform(0, 0.9) * radius if aimed else radius + rng.uniform(8, 35)
    centre = lips.mean(axis=0) + away * np.array([np.cos(direction), np.sin(direction)])
    alpha = region(_outline(centre, radius, rng), rng.uniform(0.4, 1.6))
    shadow = cv2.GaussianBlur(np.roll(alpha, rng.integers(-4, 7, 2), (0, 1)), (0, 0), 3)
    picture = picture * (1 - rng.uniform(0, 0.4) * shadow[..., None])
    bulge = cv2.GaussianBlur(cv2.resize(alpha, (64, 64)), (0, 0), radius / 12)
    relief = 1 + rng.uniform(-0.3, 1.2) * (cv2.resize(bulge, (SIDE, SIDE)) - 1)
    on_lips = region(lips)
    painted = blend(picture, _filling(picture, points, rng) * relief[..., None], alpha)
    return painted, float((alpha * on_lips).sum() / on_lips.sum())
