"""Train the small network that tells covered lips from bare ones.

    python scripts/train_cover.py $ENFACE_DATA src/enface/weights/cover.safetensors

Faces of GRID, ORL and Pointing'04, and turned ICT-FaceKit heads, get made-up skins, beards and
covers. It takes about twenty minutes on one core, and 2 GB.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
import training_covers as painting
from torch import nn
from training_faces import filmed, grid_frames, orl_photos

from enface.evaluation.heads import HeadMaker
from enface.face.geometry.sampling import sample_affine
from enface.face.landmarks import cover, indices
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import find_faces, networks
from enface.face.landmarks.mesh import INPUT_SIZE
from enface.face.shape.turn import read_yaw
from enface.learning.store import save_tensors
from enface.media.image import read_image

EXAMPLES = 40_000
EPOCHS = 20
BATCH = 128
BARE_SHARE = 0.12
"""Lips with less behind a cover count as bare."""
COVERED_SHARE = 0.5
"""Those with more count as covered. Examples between the two are left out."""
SIDE = painting.SIDE


def crops(pictures):
    """Each face with a margin around it, and its landmarks in that."""
    for picture in pictures:
        for face in find_faces(picture)[:1]:
            crop = face.next_crop
            wider = Crop(crop.x, crop.y, crop.side * SIDE / INPUT_SIZE, crop.angle).to_picture(SIDE)
            back = cv2.invertAffineTransform(wider)
            points = face.points[:, :2] @ back[:, :2].T + back[:, 2]
            yield sample_affine(picture, wider, (SIDE, SIDE)), points


def sources(data, rng):
    """Lists of crops, each with its share of the examples."""
    speakers = sorted({path.name.partition("_")[0] for path in data.glob("grid/others/*")})
    grid = [frame for name in ["s1", *speakers] for frame in grid_frames(data, name, 70, rng)]
    orl = [photo for person in orl_photos(data) for photo in person]
    pointing = [read_image(path) for path in sorted(data.glob("faces/pointing04/*/*.jpg"))]
    maker, turned = HeadMaker(data / "ict/ict_face.npz"), []
    for picture in grid + orl:
        for face in find_faces(picture)[:1]:
            if read_yaw(face.points) < 10:
                angles = np.array([rng.uniform(-55, 55), rng.normal(0, 12), 0])
                turned.append(maker([picture], face.points[None]).render(0, angles, (360, 360)))
    shares = [(grid, 0.3), (orl, 0.27), (pointing, 0.23), (turned, 0.2)]
    return [(list(crops(pictures)), share) for pictures, share in shares]


def pulled(picture, points, rng):
    """A stronger expression: the mouth is made wider or narrower, taller or flatter, and bent."""
    x, y = points[indices.OUTER_LIPS].mean(axis=0)
    wider, taller, bend, slant = rng.normal(0, [0.17, 0.22, 0.003, 0.05])

    def shift(columns, rows):
        u, v = columns - x, rows - y
        near = np.exp(-((u / 45) ** 2) - (v / 32) ** 2)
        return near * wider * u, near * (taller * v + bend * u**2 + slant * u)

    across, down = shift(painting.COLUMNS, painting.ROWS)
    places = np.dstack([painting.COLUMNS - across, painting.ROWS - down]).astype(np.float32)
    moved = points
    for _ in range(5):
        moved = points + np.column_stack(shift(*moved.T))
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR), moved


def example(picture, points, rng):
    """The lips' features and whether they are covered, or None if it is unclear."""
    picture, hidden = picture.astype(np.float32), 0.0
    for change, chance in [(painting.other_skin, 0.7), (painting.beard, 0.3)]:
        picture = change(picture, points, rng) if rng.random() < chance else picture
    if rng.random() < 0.6:
        picture, points = pulled(picture, points, rng)
    if (kind := rng.random()) < 0.75:
        picture, hidden = painting.cover(picture, points, rng, aimed=kind < 0.52)
    if BARE_SHARE < hidden < COVERED_SHARE:
        return None
    picture = np.ascontiguousarray(picture[:, :: rng.choice([-1, 1])], np.float32)
    if rng.random() < 0.25:  # motion, or a face of few pixels
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 3), sigmaY=rng.uniform(0.5, 3))
    picture = filmed(picture.clip(0, 255) * (0.25 if rng.random() < 0.05 else 1), rng)
    if rng.random() < 0.08:
        picture[:] = picture.mean(axis=2, keepdims=True)
    x, y = SIDE / 2 + rng.normal(0, 4, 2)
    crop = Crop(x, y, INPUT_SIZE * np.exp(rng.normal(0, 0.04)), rng.normal(0, 0.04))
    if networks.mesh.look(picture, crop).log_odds < 0:
        return None
    return networks.mesh.lip_features.astype(np.float16), hidden >= COVERED_SHARE


def examples(data, rng):
    lists, shares = zip(*sources(data, rng), strict=True)
    features, labels = np.empty((EXAMPLES, 16, 16, 32), np.float16), []
    while len(labels) < EXAMPLES:
        own = lists[rng.choice(len(lists), p=shares)]
        if made := example(*own[rng.integers(len(own))], rng):
            features[len(labels)] = made[0]
            labels.append(made[1])
    return torch.from_numpy(features), torch.tensor(labels, dtype=torch.float32)


class Network(nn.Module):
    """What `cover.cover_log_odds` runs, on features of unit variance."""

    def __init__(self):
        super().__init__()
        sizes = [(4 * 32, 32), (4 * 32, 48), (16 * 48, 48), (48, 1)]
        self.layers = nn.ModuleList(nn.Linear(*size) for size in sizes)
        self.dropout = nn.Dropout(0.2)

    def forward(self, x):
        *convolutions, hidden, output = self.layers
        for layer in convolutions:
            count, side = len(x), x.shape[1] // 2
            x = layer(x.reshape(count, side, 2, side, -1).transpose(2, 3).flatten(3)).relu()
        return output(hidden(self.dropout(x.flatten(1))).relu())[:, 0]


def trained(features, labels):
    """The tensors to store, with the scaling of the features folded into the first layer."""
    torch.manual_seed(0)
    deviation, mean = torch.std_mean(features[:2000].float(), dim=(0, 1, 2))
    network, steps = Network(), EPOCHS * (len(labels) // BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(labels), (BATCH,))
        odds = network((features[batch].float() - mean) / deviation)
        loss = nn.functional.binary_cross_entropy_with_logits(odds, 0.01 + 0.98 * labels[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    tensors = {}
    for number, layer in enumerate(network.layers):
        tensors[f"weight.{number}"], tensors[f"bias.{number}"] = layer.weight.T, layer.bias
    tensors["weight.0"] = tensors["weight.0"] / deviation.repeat(4)[:, None]
    tensors["bias.0"] = tensors["bias.0"] - mean.repeat(4) @ tensors["weight.0"]
    return tensors


def main(data, output):
    features, labels = examples(data, np.random.default_rng(0))
    save_tensors(output, trained(features, labels), kind=cover.KIND, facts={"examples": EXAMPLES})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
