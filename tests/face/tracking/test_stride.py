"""Running the landmark network on one frame in three leaves the views and the poses as they are."""

import numpy as np
import pytest
import scenes

import enface
from enface.face.landmarks.mesh import MeshNetwork
from enface.face.shape.model import shipped_model
from enface.face.tracking.blocks import _interpolated
from enface.face.tracking.stride import VIEW_RATE_HZ
from enface.face.tracking.tracker import FaceTracker


@pytest.fixture
def network_runs(monkeypatch):
    runs, run = [], MeshNetwork.run
    monkeypatch.setattr(MeshNetwork, "run", lambda *arguments: runs.append(1) or run(*arguments))
    return runs


def slowly_turning():
    angles = scenes.ANGLES[:25] / 3
    return [
        scenes.puppet().render(a, opening=o) for a, o in zip(angles, scenes.OPENING, strict=False)
    ]


def test_only_outputs_without_landmarks_skip_frames(network_runs, tmp_path):
    video = scenes.write_clip(tmp_path / "a.mp4", slowly_turning())

    def written(source, name, **options):
        network_runs.clear()
        (result,) = enface.frontalize(source, tmp_path / name, **options)
        return result, len(network_runs)

    every, runs = written(video, "every", outputs="mouth,track")
    some, fewer_runs = written(video, "some", outputs="mouth,pose")
    assert fewer_runs < 0.6 * runs
    np.testing.assert_allclose(some.poses.angles, every.poses.angles, atol=1.5)
    np.testing.assert_allclose(some.poses.position, every.poses.position, atol=0.5)
    views = (scenes.read_frames(result.files["mouth"])[0] for result in (some, every))
    assert min(map(scenes.likeness, *views)) > 0.98
    assert written(video, "flat", outputs="pose", method="similarity")[1] == runs
    with enface.Clip(video) as clip:  # its next task may need the lips
        assert written(clip, "shared", outputs="pose")[1] == runs


@pytest.mark.parametrize("frame", [7, 8])
def test_a_cut_or_a_loss_between_two_runs_of_the_network_is_found_at_its_frame(frame):
    first, other = ([scenes.talking_frames(own)[0]] * frame for own in (False, True))
    with enface.Clip(first + other + [np.zeros_like(first[0])] * 4) as clip:
        clip._expect_landmarks(VIEW_RATE_HZ)
        found = [np.flatnonzero(clip.fit(person).poses.found).tolist() for person in clip.people]
    assert found == [list(range(frame)), list(range(frame, 2 * frame))]


def test_the_flow_does_not_keep_a_false_alarm_alive(monkeypatch):
    frames, settle = [scenes.talking_frames()[0].copy() for _ in range(4)], MeshNetwork.settle
    monkeypatch.setattr(
        MeshNetwork,
        "settle",
        lambda network, picture, crop: (
            settle(network, picture, crop) if picture is frames[0] else None
        ),
    )
    seen = FaceTracker(shipped_model().appearance, stride=3).follow(
        enface.Frame(k, k / 25, picture) for k, picture in enumerate(frames)
    )
    assert [observation.index for observation in seen] == [0]


def test_shapes_are_interpolated_within_a_run_and_held_at_its_end():
    is_measured = np.array([1, 0, 0, 1, 0, 1, 0, 1, 0], bool)
    follows = np.array([0, 1, 1, 1, 1, 0, 1, 1, 1], bool)
    values = _interpolated(np.array([[0.0], [3], [10], [12]]), is_measured, follows)
    assert values.ravel().tolist() == [0, 1, 2, 3, 3, 10, 11, 12, 12]
