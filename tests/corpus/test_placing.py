"""Who goes along when a correction moves someone, and what is said if they are parted."""

import logging
from contextlib import contextmanager

import pytest

import enface
from enface.corpus.reviewing import queries
from enface.corpus.reviewing.actions import Actions
from enface.corpus.reviewing.catalog import open_catalog

PROBABLE, POSSIBLE = 1.25, 1.9  # so much other light leaves a face probably, or possibly, the same


@pytest.fixture
def own(project):
    """Four people with two recordings each. Nobody has a split, so all are in train."""
    own = project()
    for name in "abcd":
        own.record(f"{name}1", name, "bin blue", "place red")
        own.record(f"{name}2", name, "set green")
    own.prepare()
    return own


@contextmanager
def page(own):
    """The lists are updated afterwards."""
    with open_catalog(own.root) as catalog:
        yield (actions := Actions(catalog)), catalog
        actions.publish({})


def outside_train(own):
    return {name: splits for name, splits in own.splits().items() if splits != {"train"}}


def edit(actions, catalog, key, field, new):
    old = getattr(catalog.correction(catalog.facts(key)), field)
    return actions.edit({"key": key, "field": field, "old": old, "new": new})


def test_a_clip_s_split_moves_its_person_under_every_name(own, caplog):
    own.correct("clip,speaker,split", "a1/face-1/0,anna,test", "a2/face-1/0,annie,")
    own.prepare()
    assert outside_train(own) == {name: {"test"} for name in ("anna", "annie", "a1/face-1")}
    assert "more than one split" not in caplog.text


@pytest.mark.parametrize(
    ("rows", "pair"),
    [
        (["a1/face-1/0,anna,test", "a1/face-1/1,,train"], "a1/face-1 (train) and anna (test)"),
        (["a1/face-1/0,b1/face-1,", "b1/face-1/0,,val"], "a1/face-1 (train) and b1/face-1 (val)"),
    ],
)
def test_rows_that_part_a_person_are_obeyed_and_named(rows, pair, own, caplog):
    own.correct("clip,speaker,split", *rows)
    own.prepare()
    with page(own) as (_, catalog):
        said = caplog.text, (own.root / "report.html").read_text(), queries.totals(catalog)
    for text in said:
        assert "recognised as one person in more than one split" in text
        assert pair in text


def test_the_page_says_whom_a_move_takes_along_and_whom_it_parts(own):
    with page(own) as (actions, catalog):
        edit(actions, catalog, "a1/face-1/0", "speaker", "anna")
        moved = edit(actions, catalog, "a1/face-1/0", "split", "test")
        assert ("and with them a1/face-1," in moved["name"], moved["warnings"]) == (True, [])
        (warning,) = actions.move({"speaker": "a1/face-1", "split": "val"})["warnings"]
        assert "a1/face-1 (val) and anna (test)" in warning
    assert outside_train(own) == {"anna": {"test"}, "a1/face-1": {"val"}}


def test_moving_a_speaker_leaves_the_person_of_a_stray_clip(own):
    with page(own) as (actions, catalog):
        edit(actions, catalog, "a1/face-1/0", "speaker", "b1/face-1")
        actions.move({"speaker": "b1/face-1", "split": "test"})
    assert outside_train(own) == {"b1/face-1": {"test"}}


def test_a_clip_whose_speaker_is_emptied_stays_with_its_person(own):
    with page(own) as (actions, catalog):
        actions.rename({"speaker": "a1/face-1", "name": "Anna"})
        actions.move({"speaker": "Anna", "split": "test"})
        edit(actions, catalog, "a2/face-1/0", "speaker", "b1/face-1")
        for key in ("a1/face-1/0", "a2/face-1/0"):
            edit(actions, catalog, key, "speaker", "")
    assert outside_train(own) == {"Anna": {"test"}}
    assert list(own.column("speaker").values()).count("Anna") == 3
    own.correct("clip,speaker,split", "a1/face-1/0,Anna,test", "a1/face-1/1,Anna,")
    own.prepare()
    assert outside_train(own) == {"Anna": {"test"}, "a1/face-1": {"test"}}


def test_whoever_was_joined_is_separated_again_with_their_name_and_split(own):
    with page(own) as (actions, _):
        actions.rename({"speaker": "a1/face-1", "name": "Adam"})
        actions.move({"speaker": "Adam", "split": "val"})
        actions.rename({"speaker": "b1/face-1", "name": "Adam"})
        actions.rename({"speaker": "c1/face-1", "name": "Kim"})
        actions.move({"speaker": "Kim", "split": "test"})
    before = own.manifest()
    with page(own) as (actions, _):
        assert actions.rename({"speaker": "Adam", "name": "Kim"})["name"] == "joining Adam to Kim"
        actions.rename({"speaker": "Kim", "name": "Kimberly"})
        actions.rename({"speaker": "Kimberly", "name": "Kim"})
    assert outside_train(own) == {"Kim": {"test"}}
    with page(own) as (actions, catalog):
        assert queries.page_of_people(catalog, {"name": "Kim"})["people"][0]["key"][0] == "c"
        assert queries.one_person(catalog, {"speaker": "Kim"})["joined"] == ["Adam"]
        actions.separate({"speaker": "Kim", "former": "Adam"})
        assert queries.one_person(catalog, {"speaker": "Adam"})["joined"] == ["b1/face-1"]
    assert own.manifest() == before


def test_a_recording_that_is_separated_from_a_renamed_speaker_stays_in_the_split(own):
    with page(own) as (actions, _):
        actions.rename({"speaker": "a1/face-1", "name": "Anna"})
        actions.move({"speaker": "Anna", "split": "test"})
        actions.separate({"speaker": "Anna", "keys": ["a1/face-1/0"]})
    assert outside_train(own) == {"Anna": {"test"}, "Anna-2": {"test"}}


def test_a_move_takes_a_probable_double_along_and_warns_of_a_possible_one(own, caplog):
    own.record("probable", {"a": 1, "dusk": PROBABLE}, "go")
    own.record("possible", {"a": 1, "dawn": POSSIBLE}, "go")
    own.prepare()
    before = own.contents()
    own.correct("clip,split", "a1/face-1/0,test")
    own.prepare()
    assert outside_train(own) == {"a1/face-1": {"test"}, "probable/face-1": {"test"}}
    assert "one split: a1/face-1 (test) and possible/face-1 (train)" in caplog.text
    own.correct("clip,split", "a1/face-1/0,test", "probable/face-1/0,train")
    own.prepare()
    assert "a1/face-1 (test) and probable/face-1 (train)" in caplog.text
    own.correct("clip,split")
    own.prepare()
    assert own.contents() == before


@pytest.mark.parametrize("light", [PROBABLE, POSSIBLE])
@pytest.mark.parametrize("is_joined", [False, True])
def test_a_newcomer_goes_where_their_match_was_moved(light, is_joined, own):
    with page(own) as (actions, _):
        actions.move({"speaker": "b1/face-1" if is_joined else "a1/face-1", "split": "test"})
        actions.rename({"speaker": "a1/face-1", "name": "b1/face-1" if is_joined else "Anna"})
    own.record("new", {"a": 1, "dusk": light}, "go")
    own.prepare()
    assert own.splits()["new/face-1"] == {"test"}
    own.correct("clip,split")
    own.prepare()
    assert outside_train(own) == {}


def test_a_run_without_shares_keeps_the_splits_and_other_shares_are_warned_of(own, caplog):
    own.prepare(val=0.25, test=0.25)
    before = own.contents()
    with caplog.at_level(logging.INFO):
        own.prepare()
    assert (own.contents(), "the splits stay" in caplog.text) == (before, True)
    assert "drawn anew" not in caplog.text
    own.prepare(val=0.25)
    assert "drawn anew, since the last run had `val=0.25`, `test=0.25`" in caplog.text


def test_the_rows_of_a_video_that_moved_are_said_not_to_apply(own, caplog):
    own.correct("clip,keep", "a1/face-1/1,FALSE", "gone/face-1/1,no")
    (own.raw / "sub").mkdir()
    (own.raw / "a1.mp4").rename(own.raw / "sub/a1.mp4")
    own.prepare()
    assert "these corrections do not apply" in caplog.text
    assert "a1/face-1/1 (now sub/a1/face-1/1?), gone/face-1/1;" in caplog.text


def test_a_share_that_finds_nobody_is_not_called_missing(project, caplog):
    own = project(layout="lrw", val=0.1)
    for name in "abc":
        own.record(f"train/{name}", name, "go")
    with caplog.at_level(logging.INFO):
        own.prepare()
    assert "`val` had too few people without a split" in caplog.text


def test_a_corpus_gives_the_words_of_its_lists_and_not_of_an_edited_label_file(project):
    own = project(layout="auto-avsr")
    own.record("a", "a", "it's blue")
    own.prepare()
    (label,) = own.root.glob("raw/raw_text_seg16s/**/*.txt")
    written = label.read_text().strip()
    label.write_text("EDITED")
    assert [example.transcript for example in enface.Corpus(own.root)._examples] == [written]
