"""Aligning, mending and placing labels, on the output that a model would give for known words."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enface import Transcript
from enface.text.alignment.ctc import FRAME_SECONDS, SYMBOLS, letters_of, silence_costs, text_cost
from enface.text.alignment.heard import Heard
from enface.text.alignment.mending import LEAST_TEXT_SCORE, align
from enface.text.alignment.placing import share_out
from enface.text.alignment.readings import may_read_otherwise, only_reading, tokens_of
from enface.text.subtitles import read_subtitles
from enface.text.words import Cue, split_words

SENTENCE = "she sold the old house by the river and moved north to be nearer to her two sisters"


def costs_of(said):
    """Every letter has one frame and a blank, and every word a pause."""
    frames = [s for word in said.split() for k in letters_of(word + " ") for s in (k, 0, 0)]
    costs = silence_costs(len(frames) + 10)
    for frame, symbol in enumerate(frames, 5):
        costs[frame] = 80
        costs[frame, symbol] = 0
    return costs


def heard_of(said, whisper=None):
    costs = costs_of(said)
    return Heard(align(tokens_of(whisper or said), costs), "en", costs)


@given(st.text("ab", max_size=3), st.integers(1, 5), st.integers(0, 999))
def test_the_cost_of_a_text_is_that_of_its_cheapest_path(text, frames, seed):
    costs = np.random.default_rng(seed).integers(0, 120, (frames, SYMBOLS), np.uint8)
    totals = [
        sum(int(costs[frame, symbol]) for frame, symbol in enumerate(path))
        for path in itertools.product(range(3), repeat=frames)
        if bytes(symbol for symbol, _ in itertools.groupby(path) if symbol) == letters_of(text)
    ]
    assert text_cost(costs, [text]) == pytest.approx(min(totals, default=np.inf) / 10)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("R&D grew by 25%.", "R and D grew by twenty five percent."),
        ("THE 21ST TIME", "THE TWENTY FIRST TIME"),
        ("the 1980s", "the nineteen eighties"),
        ("Mr. Lee has 4", "mister Lee has four"),
    ],
)
def test_what_has_one_reading_is_written_out(written, said):
    assert may_read_otherwise(written)
    assert only_reading(written) == said


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("$5m", "five million dollars"),
        ("1 000 000", "a million"),
        (".5", "point five"),
        ("July 4", "july fourth"),
        ("10-15", "ten to fifteen"),
        ("a $2 billion plan", "a two billion dollar plan"),
        ("$1.50", "a dollar fifty"),
        ("2010s", "twenty tens"),
        ("60 mph", "sixty miles an hour"),
        ("Dr. Lee", "doctor lee"),
        ("Elm Dr.", "elm drive"),
        ("1,200 people", "twelve hundred people"),
        ("1,200 people", "one thousand two hundred people"),
        ("in 2008", "in two thousand and eight"),
        ("call 911", "call nine one one"),
        ("at 3:30", "at half past three"),
        ("Henry VIII came", "henry the eighth came"),
        ("at 10:05", "at ten oh five"),
        ("1/2 of 100", "a half of a hundred"),
    ],
)
def test_the_sound_decides_between_readings_and_nothing_else_does(written, said):
    assert may_read_otherwise(written)
    assert only_reading(written) is None
    fitted = heard_of(said).fit_label(Transcript(written, is_verbatim=True))
    assert split_words(fitted.text) == tuple(said.split())
    assert [word.text for word in fitted.words] == said.split()


@pytest.mark.parametrize("written", ["9" * 400, "\u0663 apples", "1/" + "7" * 5000])
def test_what_cannot_be_read_is_not(written):
    assert only_reading(written) is None


@given(st.data())
def test_whichever_text_is_right_at_a_place_wins_there(data):
    words = SENTENCE.split()
    ours = data.draw(st.integers(0, 6))
    theirs = data.draw(st.integers(10, len(words) - 1))
    wrong = st.sampled_from([[], ["purple"], ["purple", "quickly"]])
    label = [*words[:ours], *data.draw(wrong), *words[ours + 1 :]]
    whisper = [*words[:theirs], *data.draw(wrong), *words[theirs + 1 :]]
    fitted = heard_of(SENTENCE, " ".join(whisper)).fit_label(Transcript(" ".join(label)))
    assert (fitted.text, fitted.mended > 0, fitted.score) == (SENTENCE, True, 1)
    edges = [time for word in fitted.words for time in (word.start, word.end)]
    assert edges == sorted(edges)


def test_a_phrase_is_mended_whole():
    said = "in western los angeles county today"
    assert heard_of(said).fit_label(Transcript("in western las county today")).text == said


def test_a_word_is_timed_where_its_letters_are():
    *_, last = heard_of(SENTENCE).fit_label(Transcript(SENTENCE)).words
    first_frame = 5 + 3 * len(SENTENCE.replace(" ", "").removesuffix("sisters"))
    assert last.start == pytest.approx(first_frame * FRAME_SECONDS, abs=0.05)


@pytest.mark.parametrize(
    "label",
    [
        Transcript(SENTENCE.replace("house by", "flat near"), is_verbatim=True),
        Transcript(SENTENCE.replace("house by", "flat near").upper()),
        Transcript("quite another text which belongs with some other clip"),
    ],
)
def test_a_corpus_s_own_label_and_another_clip_s_are_doubted_and_never_reworded(label):
    fitted = heard_of(SENTENCE).fit_label(label)
    assert (fitted.text, fitted.mended) == (label.text, 0)
    assert fitted.score < LEAST_TEXT_SCORE


def test_a_stretch_that_fits_neither_text_is_doubted():
    heard = heard_of(SENTENCE, SENTENCE.replace("moved north", "quickly left"))
    fitted = heard.fit_label(Transcript(SENTENCE.replace("moved north", "came back")))
    assert fitted.score < LEAST_TEXT_SCORE


def test_a_published_label_keeps_its_digits_and_they_are_timed():
    fitted = heard_of("in nineteen eighty four we left").fit_label(
        Transcript("IN 1984 {LG} WE LEFT")
    )
    assert (fitted.text, fitted.score) == ("IN 1984 {LG} WE LEFT", 1)
    assert [word.text for word in fitted.words] == ["in", "1984", "we", "left"]


def test_a_long_text_of_another_recording_is_refused_at_once():
    fitted = heard_of(f"{SENTENCE} " * 30).fit_label(Transcript("quite other words " * 200))
    assert (fitted.score, fitted.words) == (0, ())


def test_without_an_aligner_a_label_takes_whisper_s_times_and_numbers():
    heard = replace(heard_of("es sind drei äpfel im korb"), language="de", costs=None)
    fitted = heard.fit_label(Transcript("Es sind 3 Äpfel in Korb."))
    assert (fitted.text, fitted.score > LEAST_TEXT_SCORE) == ("Es sind drei Äpfel in Korb.", True)
    assert [w.start for w in fitted.words] == [w.start for w in heard.alignment.words]
    assert heard.fit_label(Transcript("es sind 7 Äpfel")).text == "es sind sieben Äpfel"
    assert heard.fit_label(Transcript("ganz andere worte")).score < LEAST_TEXT_SCORE


@pytest.mark.parametrize("has_costs", [True, False])
def test_what_is_heard_is_stored_whole(has_costs):
    heard = heard_of(SENTENCE) if has_costs else replace(heard_of(SENTENCE), costs=None)
    label = Transcript(SENTENCE.replace("river", "lake"))
    assert Heard.from_bytes(heard.to_bytes()).fit_label(label) == heard.fit_label(label)


def placed(cues, utterances):
    """Each utterance's label. One is said every four seconds."""
    answers = list(map(heard_of, utterances))
    shares = share_out(cues, answers, range(0, 4 * len(answers), 4))
    fitted = (h.fit(s, "", is_verbatim=False) for h, s in zip(answers, shares, strict=True))
    return [" ".join(split_words(own.text)) for own in fitted]


@given(st.floats(-5, 5), st.integers(1, 16))
def test_the_times_and_the_breaks_of_cues_are_only_hints(lag, cut):
    utterances = [
        "she sold the old house by the river",
        "and moved north to be nearer to her two sisters",
    ]
    words = SENTENCE.split()
    cues = [Cue(" ".join(words[:cut]), lag, lag + 4), Cue(" ".join(words[cut:]), lag + 4, lag + 8)]
    assert placed(cues, utterances) == utterances


@pytest.mark.parametrize(
    ("caption", "said"),
    [
        ("Speaker 1: Hello to you all", "hello to you all"),
        ("face 1: hello to you all", "hello to you all"),
        ("New York: bin blue (at f) two", "new york bin blue at f two"),
        ("New York: bin blue (laughs) two now", "bin blue two now"),
        ("so x < 5 and y > 3 holds", "so x is less than five and y is greater than three holds"),
    ],
)
def test_the_sound_decides_what_in_a_caption_was_said(caption, said, tmp_path):
    (tmp_path / "a.srt").write_text(f"1\n00:00:00,000 --> 00:00:03,000\n{caption}\n")
    assert placed(read_subtitles(tmp_path / "a.srt"), [said]) == [said]
