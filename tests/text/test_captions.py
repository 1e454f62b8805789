from itertools import pairwise

import numpy as np
import pysubs2
import webvtt
from hypothesis import given
from hypothesis import strategies as st

from enface.text.captions import captions
from enface.text.words import TimedWord
from enface.text.writing import write_words

TEXT = (
    "It is impossible to describe the pain, and we will not try. So many lives will never "
    "be the same again because of what happened on that day in the heart of the city, 20 years ago."
)


def spoken(text, start=0.0):
    return [
        TimedWord(w, start + 0.3 * k, start + 0.3 * k + 0.28) for k, w in enumerate(text.split())
    ]


@given(st.integers(0, 200))
def test_cues_are_short_long_enough_in_turn_and_lose_no_word(seed):
    rng, by_speaker, time = np.random.default_rng(seed), {"Ana": [], "face 2": []}, 0.0
    for turn in range(8):
        own = by_speaker[("Ana", "face 2")[turn % 2]]
        start = max(time + rng.uniform(-1.5, 1), own[-1].end if own else 0)
        own += spoken(" ".join(TEXT.split()[: rng.choice([1, 2, 9, 40])]), start)
        time = own[-1].end
    cues = captions(by_speaker, shown={"Ana"})
    assert all(len(cue.lines) <= 2 and max(map(len, cue.lines)) <= 42 for cue in cues)
    assert all(cue.end - cue.start >= 1 - 1e-9 for cue in cues)
    assert all(one.end <= later.start for one, later in pairwise(cues))
    for name, own in by_speaker.items():
        lines = [
            line.removeprefix("Ana: ").removeprefix("- ")
            for cue in cues
            for line, speaker in zip(cue.lines, 2 * cue.speakers, strict=False)
            if speaker == name
        ]
        assert " ".join(lines).split() == [word.text for word in own]


def test_lines_break_at_phrases():
    first, *_ = captions({"": spoken(TEXT)})
    assert first.lines == ("It is impossible to describe the pain,", "and we will not try.")


def test_other_programs_read_the_files_and_text_stays_text(tmp_path):
    words = {"A<b>": spoken("x < 5 & so."), "face 2": spoken("Is it?", 3)}
    for name in ("a.srt", "a.vtt"):
        write_words(tmp_path / name, words, 5)
    assert [(e.start, e.text) for e in pysubs2.load(tmp_path / "a.srt")] == [
        (0, "- x < 5 & so."),
        (3000, "- Is it?"),
    ]
    cues = webvtt.read(tmp_path / "a.vtt")
    assert [(c.voice, c.text) for c in cues] == [
        ("A&lt;b&gt;", "- x &lt; 5 &amp; so."),
        ("face 2", "- Is it?"),
    ]
