import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from lipreading import toy

import enface
from enface.datasets.prepared import open_corpus
from enface.datasets.timings import Timings
from enface.frontal.demo.api import portrait
from enface.frontal.demo.puppet import Puppet
from enface.learning.store import load_tensors, save_tensors
from enface.lipreading import lipread_mouths, load_reader, mouth_features
from enface.lipreading.api import LOW_CONFIDENCE
from enface.lipreading.decoding import word_errors
from enface.lipreading.framing import Framing
from enface.lipreading.training.batches import read_views
from enface.media.image import write_image
from enface.media.video import Video
from enface.media.writer import VideoWriter

SAMPLE = Path(__file__).parents[1] / "samples" / "lipread-v1.safetensors"


def write(path, pictures, rate=25):
    with VideoWriter(path, pictures[0].shape[:2], Fraction(rate)) as writer:
        for picture in pictures:
            writer.write(picture)
    return path


@pytest.fixture(scope="module")
def babble(tmp_path_factory):
    """A stranger who opens and shuts her mouth."""
    puppet = Puppet(portrait())
    pictures = [puppet.render(np.zeros(3), opening=4 * np.sin(k * 0.7) - 1) for k in range(40)]
    return write(tmp_path_factory.mktemp("babble") / "babble.mp4", pictures)


@pytest.fixture(scope="module")
def held_out(data):
    """Some of the test split's videos, with their timed words."""
    rows = [line.split("\t") for line in (data / "grid/split.tsv").read_text().splitlines()]
    names = [name for name, split in rows if split == "test"]
    timings = Timings(data / "grid/s1.tsv", names, None)
    return [(data / f"grid/s1/{name}.mp4", timings.of(name, ())) for name in names[::17]]


def test_the_command_reads_a_real_video(cli, held_out):
    path, timed = held_out[0]
    result = cli("lipread", path)
    shown, words = result.stdout.rstrip("\n").split("\t")
    assert shown == str(path)
    assert word_errors([word.text for word in timed], words.split(" ")) <= 1
    assert "51 words" in result.stderr
    assert "low confidence" not in result.stderr


def test_sentences_in_a_row_at_another_rate_and_with_a_gap(held_out, tmp_path):
    pictures, truth = [], []
    for path, timed in held_out[1:5]:
        truth += [(word.text, word.start + len(pictures) / 30) for word in timed]
        pictures += [frame.pixels for frame in Video(path, fps=30)]
        pictures += [np.zeros_like(pictures[0])] * 6
    reading = enface.lipread(write(tmp_path / "joined.mp4", pictures, 30))
    texts, starts = zip(*truth, strict=True)
    assert word_errors(texts, reading.text.split()) <= 4
    assert np.median(np.abs(np.subtract(starts, [word.start for word in reading.words]))) < 0.06


def test_another_speaker_gets_a_warning(data, caplog):
    assert enface.lipread(data / "grid/others/s4_bgbu2a.mp4").confidence < LOW_CONFIDENCE
    assert "s4_bgbu2a.mp4" in caplog.text


@pytest.mark.parametrize("layout", ["folders", "lrw", "auto-avsr", "av-hubert"])
def test_what_prepare_writes_is_a_corpus(layout, babble, tmp_path):
    (tmp_path / "t.csv").write_text("clip,transcript,split\nbabble,Go,val\n")
    options = {"transcripts": [tmp_path / "t.csv"], "method": "similarity", "workers": 1}
    enface.prepare(babble.parent, tmp_path / "corpus", layout=layout, **options)
    (clip,) = open_corpus(tmp_path / "corpus").examples
    assert (clip.words, clip.split, len(read_views(clip))) == (("go",), "val", 40)
    assert open_corpus(tmp_path / "corpus").views.method == "similarity"


def test_a_bad_video_does_not_stop_the_others(cli, babble, tmp_path):
    faceless = write(tmp_path / "wall.mp4", [np.full((64, 64, 3), 90, np.uint8)] * 3)
    write_image(photo := tmp_path / "photo.png", portrait())
    result = cli("lipread", "missing.mp4", faceless, photo, babble, "--json")
    assert result.returncode == 1
    reading = json.loads(result.stdout)
    assert reading["path"] == str(babble)
    assert reading["confidence"] < LOW_CONFIDENCE
    assert reading["text"].split() == [word["word"] for word in reading["words"]]
    for cause in ("no such file", "no face", "is a photo"):
        assert cause in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("frames", [1, 29, 31])
def test_a_still_mouth_says_nothing(frames):
    assert lipread_mouths(np.repeat(toy.mouths([])[:1], frames, axis=0)).words == ()


def test_features_follow_the_frames_and_ignore_the_light():
    views = toy.mouths(["go", "on", "up", "no"] * 2)
    views[20] = 0
    features = mouth_features(views)
    assert (features.shape, features.dtype) == ((56, 128), np.float32)
    assert np.flatnonzero(~features.any(axis=1)).tolist() == [20]
    assert np.linalg.norm(mouth_features(views // 2) - features) < 0.05 * np.linalg.norm(features)


def test_a_long_clip_is_read_alike_throughout():
    period = toy.mouths(["go", "on"], pause=8)  # two steps of the window
    chances = load_reader(SAMPLE).unit_probabilities(np.tile(period, (9, 1, 1)))
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(chances[28:56], chances[168:196], atol=1e-5)


def test_the_full_framing_is_the_middle_of_the_view():
    views = np.random.default_rng(0).integers(0, 256, (2, 96, 96), np.uint8)
    np.testing.assert_array_equal(Framing(88, 88, 1.0, False).cut(views), views[:, 4:92, 4:92])


@pytest.mark.parametrize("shape", [(0, 96, 96), (5, 96, 96, 3), (96, 96)])
def test_arrays_of_another_shape_are_refused(shape):
    with pytest.raises(enface.InputError, match="grey uint8 mouth views"):
        lipread_mouths(np.zeros(shape, np.uint8))


def test_a_stored_model_still_reads():
    assert lipread_mouths(toy.mouths(["up", "on"]), model=SAMPLE).text == "up on"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "upgrade enface"),
        ({"settings": {"width": 1}}, "damaged"),
        ({"architecture": "mask"}, "needs lip reader"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(change, cause, tmp_path):
    tensors, facts = load_tensors(SAMPLE, kind="model")
    save_tensors(tmp_path / "m", tensors, kind="model", facts=facts | change)
    with pytest.raises(enface.InputError, match=cause):
        load_reader(tmp_path / "m")


@pytest.mark.parametrize("command", ["lipread a.mp4", "train lipread a -o b", "evaluate lipread a"])
def test_without_the_extra_the_commands_say_how_to_get_it(command):
    code = "import sys; sys.modules['torch'] = None; from enface.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", code, *command.split()], capture_output=True)
    assert result.returncode == 1
    assert b'pip install ".[speech]"' in result.stderr
