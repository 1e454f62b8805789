"""Train the linear model that reads the camera's distance from a face's landmarks.

    python scripts/train_distance.py $ENFACE_DATA src/enface/weights/distance.safetensors

It renders ICT-FaceKit heads, textured from GRID and ORL, through pinhole cameras at known
distances. It takes about three minutes.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from training_faces import GRID_SPEAKERS, filmed, grid_frames, orl_photos

from enface.evaluation.heads import HeadMaker
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import find_faces, networks
from enface.face.shape import distance
from enface.face.shape.dense import read_dense
from enface.face.shape.turn import read_yaw
from enface.learning.store import save_tensors

RENDERS_A_PHOTO = 18
FRONTAL_DEGREES = 8
OTHER_IDENTITY_SD = 0.6
RIDGE_MM2 = 0.01
EYES_AND_MOUTH = [159, 386, 13]


def renders(data, rng):
    """Landmarks of turned heads, each with its camera's dioptres."""
    maker = HeadMaker(data / "ict/ict_face.npz")
    modes = read_dense(data / "ict/ict_face.npz").identity[:40]
    photos = [photo for speaker in GRID_SPEAKERS for photo in grid_frames(data, speaker, 24, rng)]
    photos += [photo for person in orl_photos(data) for photo in person]
    for photo in photos:
        faces = find_faces(photo)
        if not faces or read_yaw(faces[0].points) > FRONTAL_DEGREES:
            continue
        head = maker([photo], faces[0].points[None])
        for _ in range(RENDERS_A_PHOTO):
            change = np.tensordot(rng.normal(0, OTHER_IDENTITY_SD, len(modes)), modes, 1)
            holes = head.shapes.shape[1] - len(change)  # the vertices that close eyes and mouth
            at_holes = np.tile(change[head.landmarks[EYES_AND_MOUTH]].mean(axis=0), (holes, 1))
            other = replace(head, shapes=head.shapes + np.vstack([change, at_holes]), scale=0.8)
            angles = np.array([rng.uniform(-45, 45), rng.normal(0, 9), rng.normal(0, 4)])
            dioptres = rng.uniform(0.1, 3.5)
            picture = filmed(other.render(0, angles, (256, 256), distance=1000 / dioptres), rng)
            face = networks.mesh.settle(picture, Crop(128 + 0.7 * angles[0], 128, 220))
            if face := face and networks.mesh.settle(picture, face.next_crop):
                yield face.points, dioptres


def least_variance_weights(features, sines, dioptres):
    """The weights whose reading is `sines * dioptres` on average, and varies least around that.

    Plain regression would shrink the reading towards this data's mean. The last two features are
    powers of the sine: they take out what the network draws whatever the distance.
    """
    shapes, causes = features[:, :-2], np.column_stack([sines * dioptres, features[:, -2:]])
    effects = np.linalg.lstsq(causes, shapes, rcond=None)[0]
    noise = np.cov((shapes - causes @ effects).T) + RIDGE_MM2 * np.eye(shapes.shape[1])
    weights = np.linalg.solve(noise, effects[0])
    weights /= weights @ effects[0]
    return np.concatenate([weights, -effects[1:] @ weights])


def main(data, output):
    points, dioptres = zip(*renders(data, np.random.default_rng(0)), strict=True)
    features, sines = map(np.array, zip(*map(distance.features, points), strict=True))
    weights = least_variance_weights(features, sines, np.array(dioptres))
    errors = features @ weights - sines * dioptres
    print(f"{len(points)} renders; a reading's error on them is {errors.std():.2f} dioptres")
    tensors = {"weights": torch.tensor(weights, dtype=torch.float32)}
    save_tensors(output, tensors, kind=distance.KIND, facts={"renders": len(points)})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
