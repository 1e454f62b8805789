"""The calls take what a newcomer would give them."""

import importlib.metadata
from collections import Counter

import numpy as np
import pytest
import scenes

import enface
from enface.face.tracking.motion import Motion
from enface.face.tracking.scan import Scan
from enface.timeline.sync.matching import Matching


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


def test_a_path_a_video_and_a_clip_give_the_views_of_their_frames(talk):
    frames = [frame.pixels for frame in enface.Video(talk)]
    expected = enface.frontalize_frames(frames, views="mouth")
    with enface.Clip(talk) as clip:
        results = [enface.frontalize_frames(s) for s in (str(talk), enface.Video(talk), clip)]
    for result in results:
        assert np.abs(result.mouth.astype(int) - expected.mouth).mean() < 1
        np.testing.assert_array_equal(result.face, results[0].face)
    assert (
        repr(expected) == "Frontalized(mouth=(50, 96, 96, 3), track=Track(50 frames, a face in 50))"
    )
    assert len(enface.frontalize_frames(enface.Video(talk, fps=5), views="mouth").mouth) == 10
    with pytest.raises(enface.UsageError, match="`times` is for pictures"):
        enface.frontalize_frames(talk, times=range(50))


def test_a_newcomer_s_mistakes_get_one_line_and_all_prints_briefly(talk):
    clip = enface.Clip(scenes.talking_frames()[:2])
    for mistake, advice in [
        (lambda: enface.track([talk, talk]), "one video at a time"),
        (lambda: clip.fit(1), r"clip.follow\(1\)"),
        (lambda: enface.enhance_samples([0.0], rate=16000, track=talk), "enface.track"),
        (lambda: enface.transcribe(talk, (0.0, 2.0)), "list of pairs"),
    ]:
        with pytest.raises(enface.EnfaceError, match=advice):
            mistake()
    frame, views = next(clip.views(clip.follow(), "mouth"))
    assert repr((frame, views)) == "(Frame(0, at 0.000 s, 360x288), Views(mouth=(96, 96, 3)))"
    assert repr(enface.Video(talk)) == f"Video({str(talk)!r}, 360x288, 25 fps)"
    assert repr(enface.FrameStream().push(0 * frame.pixels)) == "FrontalFrame(at 0.000 s, no face)"
    clip.close()
    assert "closed" in repr(clip)


def test_a_closed_clip_says_so():
    with (
        enface.Clip(scenes.talking_frames()[:3]) as clip,
        enface.Clip([np.zeros((9, 9), "u1")]) as unread,
    ):
        motion = clip.follow()
        assert repr(clip) == "Clip('frames', 3 frames, 1 person)"
    assert repr(clip) == "Clip('frames', closed)"
    uses = [clip.follow, clip.frames, lambda: clip.views(motion, "mouth"), lambda: unread.people]
    for use in [*uses, lambda: next(motion.blocks())]:
        with pytest.raises(enface.UsageError, match="clip is closed"):
            use()


def test_sound_past_the_limit_is_refused_before_the_tracking(talk, ffmpeg, tmp_path):
    ffmpeg(
        "-i", talk, "-c:v", "copy", "-c:a", "pcm_s16le", "-ar", 2000, video := tmp_path / "a.mkv"
    )
    stages = []
    with pytest.raises(enface.InputError, match="the rate is 2000 Hz"):
        enface.frontalize(video, tmp_path / "out", progress=lambda stage, *_: stages.append(stage))
    assert not stages
    assert enface.frontalize(video, tmp_path / "out", outputs="pose")


def test_sound_that_is_encoded_ahead_is_the_same_in_every_view(talk, ffmpeg, tmp_path, monkeypatch):
    longer = ["-af", "apad=pad_dur=5", "-ac", 2, "-c:a", "flac"]
    ffmpeg("-i", talk, "-c:v", "copy", *longer, video := tmp_path / "a.mkv")
    with enface.Clip(video) as clip:
        (plain,) = enface.frontalize(clip, tmp_path / "plain", outputs="mouth")
        monkeypatch.setattr("enface.frontal.outputs.writing._LEAST_FRAMES_AHEAD", 0)
        (ahead,) = enface.frontalize(clip, tmp_path / "ahead", outputs="mouth,face")
    for path in ahead.files.values():
        assert np.array_equal(scenes.read_sound(path), scenes.read_sound(plain.files["mouth"]))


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


def test_every_task_gives_a_clip_the_answers_of_its_file_and_shares_the_work(
    data, ffmpeg, tmp_path, monkeypatch
):
    ffmpeg("-i", data / "grid/s1/bbaf2n.mp4", "-r", 30, video := tmp_path / "a.mp4")

    def answers(source, folder):
        (written,) = enface.frontalize(source, folder, outputs="mouth,track")
        return [
            written.files["mouth"].read_bytes(),
            enface.track(source).landmarks.tobytes(),
            enface.measure(source).table["opening"].tobytes(),
            enface.sync(source),
            enface.speakers(source).turns,
            enface.segment(source),
            enface.lipread(source),
            enface.enhance(source, folder / "clean.wav").path.read_bytes(),
            enface.build_gallery(source).photos,
        ]

    apart, made = answers(video, tmp_path / "apart"), Counter()
    assert apart[6].text == "bin blue at f two now"
    for kind in (Scan, Motion, Matching):

        def counted(self, *arguments, start=kind.__init__, **options):
            made[type(self)] += 1
            start(self, *arguments, **options)

        monkeypatch.setattr(kind, "__init__", counted)
    with enface.Clip(video) as clip:
        assert answers(clip, tmp_path / "shared") == apart
        with pytest.raises(enface.UsageError, match="give `fps` to Clip") as refusal:
            enface.track(clip, fps=25)
    # The second fit is the orthographic one, which the shipped speech models were trained on.
    assert made == {Scan: 1, Motion: 2, Matching: 1}
    assert refusal.value.parameters == ["fps"]
    with pytest.raises(enface.UsageError, match="is closed"):
        enface.track(clip)


def test_a_file_named_like_a_parameter_keeps_its_name(cli, tmp_path):
    assert "`face`.mp4: no such file" in cli("sync", tmp_path / "`face`.mp4").stderr
