import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import scenes
from scipy.io import wavfile

import enface
from enface.core.errors import InputError, NoFaceError, UsageError
from enface.enhancement import enhance_samples
from enface.enhancement.catalog import MODELS, model_file
from enface.learning.store import load_tensors, save_tensors
from enface.media.audio import Sound
from enface.media.video import Video

SAMPLE = Path(__file__).parents[1] / "samples" / "enhance-mask-v1.safetensors"


def picture(path):
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
        times = [round(frame.time - frames[0].time, 3) for frame in frames]
        return times, [frame.to_ndarray().tobytes() for frame in frames], frames[0].rotation


def hiss(path, rate, shape):
    wavfile.write(path, rate, np.random.default_rng(0).integers(-9000, 9000, shape, np.int16))
    return path


@pytest.fixture(scope="module")
def faceless(tmp_path_factory, ffmpeg):
    path = tmp_path_factory.mktemp("faceless") / "bars.mp4"
    sources = [
        "-f",
        "lavfi",
        "-i",
        "testsrc=64x48:25:1",
        "-f",
        "lavfi",
        "-i",
        "anoisesrc=44100:d=1",
    ]
    ffmpeg(*sources, "-ac", 2, "-pix_fmt", "yuv420p", path)
    return path


def test_the_command_copies_the_picture_and_never_overwrites(cli, talk, tmp_path):
    result = cli("enhance", talk, "-o", output := tmp_path / "clean.mp4")
    assert (result.returncode, result.stdout.strip()) == (0, str(output)), result.stderr
    assert picture(output) == picture(talk)
    assert len(scenes.read_sound(output)) == len(scenes.read_sound(talk))
    with pytest.raises(InputError, match="already exists"):
        enface.enhance(talk, output)
    with pytest.raises(InputError, match="would replace the input"):
        enface.enhance(output, output, overwrite=True)


@pytest.mark.parametrize(
    ("source", "result"), [("mp4", "mov"), ("mkv", "mp4"), ("ts", "mp4"), ("mp4", "mkv")]
)
def test_late_sound_stays_where_it_was(source, result, faceless, ffmpeg, tmp_path):
    late = tmp_path / f"late.{source}"
    sweep = ["-itsoffset", 0.3, "-f", "lavfi", "-i", "aevalsrc=0.5*sin(5000*t*t):d=0.7"]
    ffmpeg("-i", faceless, *sweep, "-map", "0:v", "-map", "1:a", "-c:v", "copy", late)
    # The sample model is untrained: it halves everything.
    output = enface.enhance(late, tmp_path / f"out.{result}", model=SAMPLE).path
    before, after = (Sound(p).read_mono(scenes.RATE, start=Video(p).start) for p in (late, output))
    assert abs(scenes.lag_seconds(after, before)) < 0.0015
    assert picture(output) == picture(late)


def test_h264_from_avi_goes_only_where_it_keeps_its_times(faceless, ffmpeg, tmp_path):
    source = tmp_path / "in.avi"
    tags = ("-metadata", "title=caf\udce9")
    ffmpeg("-i", faceless, "-c:v", "libx264", "-bf", 3, "-c:a", "pcm_s16le", *tags, source)
    with pytest.raises(InputError, match=r"write \.avi$"):
        enface.enhance(source, tmp_path / "out.mp4")
    copy, original = Video(enface.enhance(source, tmp_path / "out.avi")), Video(source)
    assert [frame.time for frame in copy] == pytest.approx([frame.time for frame in original])
    assert Sound(copy.path).start - copy.start == pytest.approx(-original.start, abs=0.01)


def test_a_phone_video_stays_upright_and_as_long(faceless, ffmpeg, tmp_path, caplog):
    with av.open(str(faceless)) as source, av.open(str(tmp_path / "phone.mov"), "w") as phone:
        copies = [phone.add_stream_from_template(stream) for stream in source.streams]
        copies[0].set_display_rotation(90)
        for packet in source.demux():
            if packet.size:
                packet.stream = copies[packet.stream.index]
                phone.mux(packet)
    output = enface.enhance(tmp_path / "phone.mov", tmp_path / "out.mp4").path
    assert "no face found; cleaning by sound alone" in caplog.text
    assert picture(output)[2] == 90
    with av.open(str(output)) as file:
        (sound,) = file.streams.audio
        assert (sound.duration, sound.codec_context.rate, sound.codec_context.channels) == (
            44100,
            44100,
            2,
        )


@pytest.mark.parametrize(
    ("rate", "shape"), [(8000, (1,)), (11025, (700, 2)), (48000, (4801, 6)), (96000, (30001,))]
)
@pytest.mark.parametrize("model", ["mask", "a-vae"])
def test_sound_files_keep_their_rate_length_and_channels(rate, shape, model, tmp_path):
    output = enface.enhance(
        hiss(tmp_path / "in.wav", rate, shape), tmp_path / "o.wav", model=model
    ).path
    found_rate, samples = wavfile.read(output)
    assert (found_rate, samples.shape) == (rate, shape)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_takes_separate_sound_and_keeps_silence_silent(model, talk, tmp_path):
    wavfile.write(tmp_path / "silence.wav", 22050, np.zeros(50000, np.int16))
    output = enface.enhance(
        talk, tmp_path / "o.flac", audio=tmp_path / "silence.wav", model=model
    ).path
    assert np.array_equal(Sound(output).read_mono(22050), np.zeros(50000))


def test_arrays_keep_their_shape_whatever_is_in_them():
    assert enhance_samples(np.zeros((2, 0)), rate=16000).shape == (2, 0)
    assert np.isfinite(enhance_samples([0.1, np.nan, np.inf], rate=16000)).all()
    with pytest.raises(InputError, match="1000 channels"):
        enhance_samples(np.zeros((1000, 2)), rate=16000)


def test_bad_requests_are_refused_and_leave_nothing(talk, faceless, ffmpeg, tmp_path):
    sound, out = hiss(tmp_path / "in.wav", 16000, (100,)), tmp_path / "out"
    ffmpeg("-i", faceless, "-an", "-c", "copy", tmp_path / "mute.mp4")
    (tmp_path / "cut.safetensors").write_bytes(SAMPLE.read_bytes()[:5000])
    tensors, facts = load_tensors(model_file("res-av-cvae"), kind="model")
    facts["settings"]["trunk"] = "another"
    save_tensors(tmp_path / "old.safetensors", tensors, kind="model", facts=facts)
    for source, name, options, error, message in [
        (talk, "a.txt", {}, UsageError, "must end in one of"),
        (talk, "a.wav", {"model": "best"}, UsageError, "`model` must be"),
        (talk, "a.wav", {"model": "a-vae", "only_seen": True}, UsageError, "needs the mask model"),
        (talk, "a.wav", {"model": tmp_path / "cut.safetensors"}, InputError, "damaged"),
        (talk, "a.wav", {"model": tmp_path / "old.safetensors"}, InputError, "another lip reader"),
        (talk, "a.wav", {"face": 3}, NoFaceError, "only 1 face"),
        (talk, "a.webm", {}, InputError, "cannot hold the picture"),
        (sound, "a.mp4", {}, InputError, "no picture to copy"),
        (tmp_path / "mute.mp4", "a.wav", {}, InputError, "has no sound; give it with `audio`"),
    ]:
        with pytest.raises(error, match=message):
            enface.enhance(source, out / name, **options)
    assert not out.exists()


def test_without_torch_the_command_says_what_to_install(talk, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from enface.cli.main import main; main()"
    command = [sys.executable, "-c", script, "enhance", talk, "-o", tmp_path / "a.wav"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[speech]"' in result.stderr
