import json
import shutil

import numpy as np
import pytest

from enface import SetupError, UsageError
from enface.media.audio import Sound
from enface.text.languages import Language
from enface.text.recognition import wav2vec
from enface.text.recognition.choice import WhisperChoice
from enface.text.recognition.models import model_folder
from enface.text.recognition.transcriber import Transcriber
from enface.text.recognition.whisper import Whisper, is_a_loop


def hear(whisper, *stretches):
    return list(
        Transcriber(WhisperChoice.of(whisper, "en"), threads=1).hear([s] for s in stretches)
    )


@pytest.fixture(scope="module")
def sentence(data):
    return Sound(data / "grid/s1/bbaf2n.mp4").read_mono(16000)


def test_a_language_has_one_code_and_many_names():
    assert {Language.of(name).code for name in ("de", "German", "GER", "deu")} == {"de"}
    assert {"de", "ger", "german"} <= Language.of("de").names
    with pytest.raises(UsageError, match="not 'Elvish speech'"):
        Language.of("Elvish speech")


def test_a_loop_is_found_in_any_script():
    tamil = (
        "தமிழ் மொழி உலகின் மிகப் பழமையான மொழிகளில் ஒன்றாகும் அது தமிழ்நாட்டிலும் இலங்கையிலும் "
        "சிங்கப்பூரிலும் பேசப்படுகிறது பல கோடி மக்கள் அதைத் தாய்மொழியாகக் கொண்டுள்ளனர்"
    )
    assert not is_a_loop(tamil)
    assert is_a_loop("நன்றி " * 20)


def test_packed_stretches_keep_their_own_words_and_noise_has_none(data):
    one, other = (
        Sound(data / f"speech/test/1688-142285-000{k}.opus").read_mono(16000) for k in (2, 4)
    )
    time = np.arange(80000, dtype=np.float32) / 16000
    tune = sum(
        0.1 * np.sin(k * 1382 * 2 ** (time * 3 // 1 % 5 / 6) * time) / k for k in range(1, 6)
    )
    late = np.concatenate([np.zeros(31 * 16000, np.float32), other])
    silent, first, music, second = hear("tiny", 0 * time, one, tune, late)
    assert silent.alignment.words == music.alignment.words == ()
    assert first.transcript("").text == "you don't mean that you thought me so silly"
    words = second.alignment.words
    assert (words[0].text, words[-1].text) == ("his", "all")
    assert 31 < words[0].start < words[-1].end < len(late) / 16000


def test_a_model_without_alignment_heads_times_its_words(sentence, tmp_path, monkeypatch):
    folder = shutil.copytree(model_folder("openai/whisper-tiny"), tmp_path / "whisper")
    settings = json.loads((folder / "generation_config.json").read_text())
    del settings["alignment_heads"]
    (folder / "generation_config.json").write_text(json.dumps(settings))
    monkeypatch.setenv("ENFACE_MODELS", str(tmp_path / "weights"))
    (decoded,) = Whisper(str(folder), "cpu", 1).decode([sentence], {"en": 1}, times_english=True)
    assert decoded.words[-1].end == pytest.approx(2.1, abs=0.5)


def test_offline_a_missing_aligner_is_an_error_that_says_what_to_do(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError

    monkeypatch.setenv("ENFACE_MODELS", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(SetupError, match=r"needed to align English.*enface models --fetch"):
        wav2vec.Wav2Vec("cpu")


def test_a_bad_folder_is_told_from_a_model_that_cannot_be_fetched(tmp_path):
    with pytest.raises(SetupError, match="this folder holds no such model"):
        Whisper(str(tmp_path), "cpu", 1)
    with pytest.raises(SetupError, match="no such folder"):
        WhisperChoice.of(tmp_path / "gone", None)
