import numpy as np

from enface.face.landmarks.indices import LEFT_EYE, RIGHT_EYE
from enface.face.render.eyes import with_one_gaze
from enface.face.render.fill import even_light
from enface.face.render.views import View
from enface.face.shape.model import as_model


def test_a_filled_eye_looks_the_way_that_the_seen_one_does():
    shape = as_model(None).mean
    view = View.on(shape, "face")
    points = view.project(shape)
    (near, y), (far, _) = (
        points[eye, :2].mean(axis=0).round().astype(int) for eye in (LEFT_EYE, RIGHT_EYE)
    )
    pixels, filled = np.full((256, 256, 3), 200, np.uint8), np.zeros((256, 256), np.float32)
    pixels[y - 2 : y + 3, near + 3 : near + 8] = pixels[y - 2 : y + 3, far - 7 : far - 2] = 0
    filled[:, 128:] = 1
    row = with_one_gaze(pixels, filled, points, view.zoom)[y, :, 0]
    assert (row[near + 5], row[far + 5], row[far - 5]) == (0, 0, 200)


def test_a_light_of_another_colour_on_one_cheek_is_evened_out():
    pixels = np.full((96, 96, 3), (200, 140, 110), np.uint8)
    pixels[:, :48] = (120, 120, 140)
    evened = even_light(pixels, 0.86, 1.0).astype(int)
    assert np.abs(evened[:, :30] - evened[:, :-31:-1]).max() < 6
