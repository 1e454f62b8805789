import pytest
from parselmouth.praat import call

import enface
from enface.phonetics.tokens import Token, read_tokens
from enface.phonetics.videos import ClipList

FORMS = ["Save as text file", "Save as short text file"]


def saved(path, command, label="ʃ"):
    grid = call("Create TextGrid", -0.5, 2, "words tones phones", "tones")
    for tier, time in ((1, 0.9), (3, 5e-05), (3, 0.9), (3, 1.5)):
        call(grid, "Insert boundary", tier, time)
    for tier, number, text in ((1, 1, "she"), (3, 1, label), (3, 2, "i"), (3, 4, "7")):
        call(grid, "Set interval text", tier, number, text)
    call(grid, "Insert point", 2, 0.4, "H*")
    call(grid, command, str(path))
    return path


def tokens(path, tier):
    return read_tokens(ClipList(path), path, tier, None)[0]


@pytest.mark.parametrize("command", FORMS)
@pytest.mark.parametrize("label", ["ʃ", 'é"', "! [1] = 2"])
def test_praats_own_files_are_read(command, label, tmp_path):
    path = saved(tmp_path / "a.TextGrid", command, label)
    assert tokens(path, "Phones") == [
        Token(label, -0.5, 5e-05, "she", "", "i"),
        Token("i", 5e-05, 0.9, "she", label, ""),
        Token("7", 1.5, 2),
    ]
    assert tokens(path, "tones") == [Token("H*", 0.4, 0.4, "she")]
    with pytest.raises(enface.InputError, match="one of: words, tones, phones"):
        tokens(path, None)


@pytest.mark.parametrize("command", FORMS)
def test_a_final_newline_is_not_needed_and_any_other_loss_is_refused(command, tmp_path):
    path = saved(tmp_path / "a.TextGrid", command, "S")
    text = path.read_text().rstrip()
    path.write_text(text)
    assert len(tokens(path, "phones")) == 3
    for length in range(len(text) - 1, 0, -7):
        path.write_text(text[:length])
        with pytest.raises(enface.InputError, match=r"cut short|is not a TextGrid"):
            tokens(path, "phones")
