"""Timed text, as people have it, gives each spoken word once."""

import pytest

import enface
from enface.text.cues import read_timed_text
from enface.text.words import Cue

ROLLING = [
    ("00.160", "02.070", " ", "so<00:00:00.400><c> we</c><00:00:00.560><c> began</c>"),
    ("02.070", "02.080", "so we began", " "),
    ("02.080", "04.000", "so we began", "very<00:00:02.400><c> very</c><00:00:02.900><c> late</c>"),
    ("04.000", "04.010", "very very late", " "),
    ("04.010", "05.000", "very very late", "again"),
]


def srt(*texts):
    return "".join(
        f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{text}\n\n"
        for n, text in enumerate(texts)
    )


@pytest.fixture
def read(tmp_path):
    def read(files, *languages):
        for suffix, content in files.items():
            content = content if isinstance(content, bytes) else content.encode()
            (tmp_path / f"a [1].{suffix}").write_bytes(content)
        return read_timed_text(tmp_path / "a [1].mp4", 6.0, languages)

    return read


def said(text):
    return " | ".join(cue.text for cue in text.cues)


def test_rolling_captions_keep_their_word_times(read):
    blocks = (f"00:00:{a} --> 00:00:{b} align:start\n{c}\n{d}\n\n" for a, b, c, d in ROLLING)
    text = read({"vtt": "WEBVTT\nKind: captions\nLanguage: en\n\n" + "".join(blocks)})
    assert said(text) == "so | we | began | very | very | late | again"
    assert [cue.start for cue in text.cues] == pytest.approx(
        [0.16, 0.4, 0.56, 2.08, 2.4, 2.9, 4.01]
    )


def test_rolling_captions_that_were_converted_say_each_line_once(read):
    lines = [" \nso we", "so we\n ", "so we\nbegan late", "began late\n ", "began late\nagain"]
    assert said(read({"srt": srt(*lines)})) == "so we | began late | again"


def test_a_line_that_was_said_twice_stays_twice(read):
    assert said(read({"srt": srt("No.", "No.", "It is\nnot.")})) == "No. | No. | It is not."


def test_identifiers_notes_and_entities_are_no_words(read):
    vtt = (
        "WEBVTT\n\nintro\n00:01.000 --> 00:02.500 line:0\n<v Anna>Research &amp; <b>dev</b>elopment"
    )
    vtt += "\n\nNOTE checked\n\nsecond cue\n00:03.000 --> 00:04.000\n&gt;&gt; Sam: [laughs] Yes\n"
    assert read({"vtt": vtt}).cues == [Cue("Research & development", 1, 2.5), Cue("Yes", 3, 4)]


@pytest.mark.parametrize(
    ("captions", "spoken"),
    [
        ([">> Sam: Hello >> Kim: Bye"], "Hello Bye"),
        (["Anna Berg: Hello", "- Tom: Bye"], "Hello | Bye"),
        (["DR. LEE: Hello"], "Hello"),
        (["SAM: HELLO", "SAM: BYE"], "HELLO | BYE"),
        (["AND THEN I TOLD HIM: GO HOME"], "AND THEN I TOLD HIM: GO HOME"),
        (["I SAID: GO", "Remember: at 10:30"], "I SAID: GO | Remember: at 10:30"),
    ],
)
def test_speakers_names_go_and_speech_before_a_colon_stays(captions, spoken, read):
    assert said(read({"srt": srt(*captions)})) == spoken


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings_make_no_difference(encoding, read):
    assert said(read({"srt": srt("Grüße, ação").encode(encoding)})) == "Grüße, ação"


@pytest.mark.parametrize(("text", "encoding"), [("Привет всем", "cp1251"), ("今天很好", "gbk")])
def test_another_code_page_is_read(text, encoding, read):
    assert said(read({"srt": srt(text).encode(encoding)})) == text


def test_subtitles_come_before_tables_and_the_rest_is_named(read):
    tables = {"tsv": "start\tend\ttext\n500\t1500\thi\n", "csv": "start,end,label\n0,1,nod\n"}
    assert read(tables).cues == [Cue("hi", 0.5, 1.5)]
    text = read({"srt": srt("Hello")})
    assert said(text) == "Hello"
    assert text.notice.endswith("a [1].srt, and passed over a [1].csv, a [1].tsv")


def test_a_table_may_name_its_units(read):
    assert read({"csv": "Start (sec),End (sec),Text\n1,2,hi\n"}).cues == [Cue("hi", 1, 2)]


def test_only_the_spoken_language_is_taken(read):
    assert said(read({"de.srt": srt("Hallo")})) == "Hallo"
    wrong = read({}, "en", "english")
    assert (wrong.cues, "passed over a [1].de.srt" in wrong.notice) == ([], True)
    assert said(read({"English.srt": srt("Hello")}, "en", "english")) == "Hello"
    with pytest.raises(enface.InputError, match="several languages"):
        read({})
