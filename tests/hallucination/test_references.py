"""Which close-ups a small face may draw on."""

import itertools

import cv2
import numpy as np
import pytest
import scenes

import enface
from enface.evaluation.hallucination.contestants import psnr
from enface.hallucination.gallery.stills import CloseUp, close_frames
from enface.hallucination.video.references import fitting_groups
from enface.hallucination.video.shot_tracks import ShotTrack
from enface.hallucination.video.voices import voice_match

FACE = np.s_[:, 120:250, 120:240]


def zoomed(frames, zoom):
    move = cv2.getRotationMatrix2D((179.5, 143.5), 0, zoom)
    soft = (cv2.GaussianBlur(frame, (0, 0), 0.3 / zoom) for frame in frames)
    return np.array([cv2.warpAffine(f, move, (360, 288), borderValue=(60,) * 3) for f in soft])


def test_a_man_whose_largest_close_up_is_from_another_day(data, tmp_path):
    """The other day is made up: he is mirrored, and lit from the side."""
    today, other = (
        scenes.read_frames(data / f"grid/s1/{name}.mp4")[0] for name in ("bbaf2n", "swwv9a")
    )
    other = (other[20:45, :, ::-1] * np.linspace(0.4, 1.1, 360)[:, None]).clip(0, 255)
    truth = today[50:60]
    small = [cv2.resize(frame, (120, 96), interpolation=cv2.INTER_AREA) for frame in truth]
    wide = np.pad(small, [(0, 0), (96, 96), (120, 120), (0, 0)], constant_values=60)
    shots = [*zoomed(other.astype(np.uint8), 1.3), *zoomed(today[20:45], 0.8), *wide]
    with enface.Clip(scenes.write_clip(tmp_path / "show.mp4", shots)) as clip:
        assert len(clip.people) == 1
        (file,) = enface.hallucinate_each(clip, None, tmp_path / "out.mkv", scale=3)
    seconds = [float(source.photo.partition("@")[2][:-1]) for source in file.faces[-1].sources]
    assert 1 <= min(seconds) <= max(seconds) < 2
    ours = scenes.read_frames(file.target)[0][-10:, 288:576, 360:720]
    plain = np.array(
        [cv2.resize(frame, (360, 288), None, 0, 0, cv2.INTER_LANCZOS4) for frame in small]
    )
    assert psnr(ours[FACE], truth[FACE]) > psnr(plain[FACE], truth[FACE]) + 0.5


def test_the_largest_close_ups_do_not_crowd_out_the_others():
    shots = [range(start, start + 60) for start in range(0, 2400, 60)]
    heights = np.repeat([300.0] * 30 + [40, 100] * 5, 60)
    chosen = close_frames(heights, np.ones(2400), shots, smallest_face=32)
    assert [heights[shot.start] for shot in chosen] == [300] * 6 + [100] * 2
    assert all(frames.tolist() == list(shot) for shot, frames in chosen.items())


def test_a_close_up_from_the_side_gives_its_clearest_frames():
    confidence = np.array([0.9, 0.9, 0.4, 0.4, 0.3, 0.1, 0, 0])
    chosen = close_frames(np.full(8, 100), confidence, [range(3), range(3, 6), range(6, 8)], 32)
    assert [frames.tolist() for frames in chosen.values()] == [[0, 1], [3, 4]]


@pytest.mark.parametrize(
    ("misfit", "voice", "is_used"),
    [
        (0.40, 0, True),
        (0.40, -1, False),
        (0.46, 0, False),
        (0.46, 1, True),
        (0.20, -1, True),
        (0.50, 1, False),
    ],
)
def test_the_voice_decides_close_calls_only(misfit, voice, is_used):
    assert fitting_groups({"anna": misfit}, 60, lambda group: voice) == ["anna"] * is_used


def test_a_look_alike_with_another_voice_gives_way_to_the_speaker():
    misfits, voices = {"twin": 0.38, "own": 0.45, "other": 0.7}, {"twin": -1, "own": 1}
    assert fitting_groups(misfits, 60, voices.__getitem__) == ["own"]
    assert fitting_groups(misfits, 60, lambda group: 0) == ["twin"]


def test_without_the_speaker_encoder_the_picture_alone_decides(talk, monkeypatch, caplog):
    def offline(clip):
        raise enface.SetupError("no network")

    monkeypatch.setattr(enface.Clip, "timeline", property(offline))
    with enface.Clip(talk) as clip:
        for face in (1, 2):
            assert voice_match(clip, ShotTrack(face, range(9)), CloseUp(1, range(9, 20))) == 0
    assert caplog.text.count("without their voices: no network") == 1


def test_voices_match_by_whose_lips_say_them(data, tmp_path):
    """Two close-ups; then the second person speaks in a wide shot, and the first is silent."""

    def talk(pattern, first):
        paths = sorted((data / "grid").glob(pattern))[first : first + 2]
        frames = np.concatenate([scenes.read_frames(path)[0][:74] for path in paths])
        sounds = (
            enface.Video(path).sounds()[0].read_mono(16000, length=74 * 640) for path in paths
        )
        return frames, np.concatenate(list(sounds))

    first, second, later = talk("others/s4_*", 0), talk("s1/*.mp4", 0), talk("s1/*.mp4", 500)
    wide = np.full_like(later[0], 60)
    wide[:, 72:216] = np.concatenate([later[0], first[0][::-1]], axis=2)[:, ::2, ::2]
    sound = np.concatenate([first[1], second[1], later[1]])
    path = scenes.write_clip(tmp_path / "show.mp4", [*first[0], *second[0], *wide], sound)
    shots = list(itertools.starmap(range, itertools.pairwise(range(0, 445, 148))))
    with enface.Clip(path) as clip:
        listener, speaker = (
            [voice_match(clip, ShotTrack(face, shots[2]), CloseUp(k + 1, shots[k])) for k in (0, 1)]
            for face in (1, 2)
        )
    assert speaker == pytest.approx([-1, 1], abs=0.2)
    assert listener == pytest.approx([0, 0], abs=0.2)
