"""The calls take what a newcomer would give them."""

import importlib.metadata

import numpy as np
import pytest
import scenes

import enface


def test_a_clip_takes_plain_pictures_and_one_views_name():
    with enface.Clip(scenes.talking_frames()[:3], fps=50) as clip:
        motion = clip.fit(clip.people[0])
        (frame, views), *_ = clip.views(motion, "mouth")
        with pytest.raises(enface.UsageError, match="`names` must be one of mouth, face"):
            clip.views(motion, "nose")
    assert clip.times.tolist() == [0, 0.02, 0.04]
    kinds = (enface.Person, enface.Motion, enface.Frame, enface.Views)
    assert tuple(map(type, (clip.people[0], motion, frame, views))) == kinds
    for wrong in (scenes.talking_frames()[0], ["a.mp4"], 3, []):
        with pytest.raises(enface.InputError):
            enface.Clip(wrong)


def test_a_generator_may_reuse_its_buffer():
    frames = scenes.talking_frames()[:8]

    def camera():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[:] = frame
            yield buffer

    reused, stored = (enface.frontalize_frames(f, views="mouth").mouth for f in (camera(), frames))
    np.testing.assert_array_equal(reused, stored)


def test_errors_name_the_parameter_in_python_and_the_flag_in_a_shell(cli, talk, tmp_path):
    with pytest.raises(enface.UsageError, match=r"^`method` must be one of"):
        enface.track(talk, method="best")
    assert "--method must be" in cli("frontalize", talk, "-o", tmp_path, "--method=best").stderr


def test_the_version_is_that_of_the_installation():
    assert enface.__version__ == importlib.metadata.version("enface")
