import numpy as np
import pytest

from enface import SetupError, UsageError
from enface.media.audio import Sound
from enface.text.languages import Language
from enface.text.spoken import agreement, likeness, spoken_form
from enface.text.transcripts import Transcriber, windows_of
from enface.text.whisper import Whisper, WhisperChoice, _is_no_sentence, _plain, load_whisper
from enface.text.words import TimedWord, split_words


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("$3.5 million", "three point five million dollars"),
        ("R&D grew by 25%.", "R and D grew by twenty five percent."),
        ("THE 21ST TIME", "THE TWENTY FIRST TIME"),
        ("the 1980s", "the nineteen eighties"),
        ("$1", "one dollar"),
        ("no numbers", "no numbers"),
    ],
)
def test_what_has_one_reading_is_written_out(written, said):
    assert spoken_form(written) == said


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("1,200 people", "twelve hundred people"),
        ("1,200 people", "one thousand two hundred people"),
        ("in 2008", "in two thousand and eight"),
        ("in 1984", "in nineteen eighty four"),
        ("call 911", "call nine one one"),
        ("at 10:05", "at ten oh five"),
        ("just $4.99", "just four ninety nine"),
        ("1/2 of 100", "a half of a hundred"),
    ],
)
def test_the_sound_decides_between_readings_and_nothing_else_does(written, said):
    assert spoken_form(written) is None
    assert spoken_form(written, [said.replace("n", "m", 1)]) == said


@pytest.mark.parametrize("written", ["9" * 400, "\u0663 apples", "1/" + "7" * 5000])
def test_what_cannot_be_read_is_not(written):
    assert spoken_form(written, ["three"]) is None


def test_a_language_has_one_code_and_many_names():
    assert {Language.of(name).code for name in ("de", "German", "GER", "deu")} == {"de"}
    assert {"de", "ger", "german"} <= Language.of("de").names
    with pytest.raises(UsageError, match="not 'Elvish speech'"):
        Language.of("Elvish speech")


def test_the_filters_assume_no_script():
    tamil = (
        "தமிழ் மொழி உலகின் மிகப் பழமையான மொழிகளில் ஒன்றாகும் அது தமிழ்நாட்டிலும் இலங்கையிலும் "
        "சிங்கப்பூரிலும் பேசப்படுகிறது பல கோடி மக்கள் அதைத் தாய்மொழியாகக் கொண்டுள்ளனர்"
    )
    assert not _is_no_sentence(tamil)
    assert _is_no_sentence("நன்றி " * 20)
    assert [word.text for word in _plain(TimedWord("你好", 0, 1), 2)] == ["你", "好"]


def test_speech_after_a_long_silence_and_a_model_without_alignment_heads(data, tmp_path):
    whisper = load_whisper("openai/whisper-tiny")
    whisper._model.save_pretrained(tmp_path)
    whisper._processor.save_pretrained(tmp_path)
    settings = tmp_path / "generation_config.json"
    settings.write_text(settings.read_text().replace("alignment_heads", "unused"))
    speech = Sound(data / "grid/s1/bbaf2n.mp4").read_mono(16000)
    sound = np.concatenate([np.zeros(31 * 16000, np.float32), speech])
    said = Transcriber(WhisperChoice.of(tmp_path, None))(windows_of(sound))
    assert (said.language, split_words(said.text)[-1]) == ("en", "now")
    assert said.words[-1].start == pytest.approx(32.9, abs=0.4)


def test_a_bad_folder_is_told_from_a_model_that_cannot_be_fetched(tmp_path):
    with pytest.raises(SetupError, match="this folder holds no such model"):
        Whisper(str(tmp_path))
    with pytest.raises(SetupError, match="no such folder"):
        WhisperChoice.of(tmp_path / "gone", None)


def test_a_phrase_too_many_counts_in_a_long_label_and_a_misheard_word_does_not():
    said = "she sold the old house by the river and moved north to be nearer to her two sisters"
    assert likeness(f"{said} after the winter", [said]) > 0.9
    assert agreement(f"{said} after the winter", [said]) < 0.8
    assert agreement(said, [said.replace("river", "reaver").replace("two", "to")]) > 0.9
