"""Each person is in one split."""

import csv
import logging
from itertools import cycle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import enface
from enface.datasets.speakers import person_folders
from enface.datasets.splits import share_out

SIZES = st.lists(st.floats(1, 100), min_size=3, max_size=60)


def column(corpus, name):
    with (corpus / "manifest.csv").open() as table:
        return {row["clip"]: row[name] for row in csv.DictReader(table)}


@pytest.fixture
def place(data, ffmpeg, tmp_path):
    """Put a moment of a GRID speaker's next clip at each path."""
    clips = {
        who: enumerate(cycle(sorted((data / "grid/others").glob(f"{who}_*"))))
        for who in ("s4", "s26", "s27")
    }

    def put(**paths):
        for who, names in paths.items():
            for name in names.split():
                (path := tmp_path / "raw" / f"{name}.mp4").parent.mkdir(parents=True, exist_ok=True)
                start, source = next(clips[who])
                ffmpeg("-ss", start / 2, "-i", source, "-t", 0.4, "-an", path)
        return tmp_path / "raw"

    return put


@given(SIZES, st.floats(0.05, 0.4), st.floats(0.05, 0.4))
def test_no_split_is_empty_and_each_is_within_a_group_of_its_share(sizes, val, test):
    groups = dict(zip(map(str, range(99)), sizes, strict=False))
    splits = share_out(groups, {}, val=val, test=test)
    assert set(splits.values()) == {"train", "val", "test"}
    tested = sum(size for group, size in groups.items() if splits[group] == "test")
    assert abs(tested - test * sum(sizes)) <= max(sizes)


def test_shares_are_of_the_time_and_one_long_recording_does_not_take_them():
    rng = np.random.default_rng(0)
    sizes = {"long": 820.0} | {str(k): rng.uniform(5, 15) for k in range(18)}
    splits = share_out(sizes, {}, val=0.1, test=0)
    assert sum(sizes[k] for k in sizes if splits[k] == "val") == pytest.approx(100, abs=8)


def test_a_person_s_folder_lies_below_the_splits_and_what_all_share():
    vox = ["dev/mp4/id1/a/1.mp4", "dev/mp4/id2/b/1.mp4", "test/mp4/id3/c/1.mp4"]
    assert list(person_folders(vox).values()) == ["id1", "id2", "id3"]
    assert person_folders(["a.mp4", "anna/b.mp4"]) == {"anna/b.mp4": "anna"}


def test_three_people_fill_three_splits_and_stay_as_the_corpus_grows(place, inline, tmp_path):
    raw, root = place(s4="b1 e", s26="c f", s27="d"), tmp_path / "out"
    options = {"outputs": "pose", "val": 0.33, "test": 0.33}
    result = enface.prepare(raw, root, **options)
    speakers, splits = column(root, "speaker"), column(root, "split")
    assert [speakers[clip] for clip in "ef"] == ["b1/face-1", "c/face-1"]
    assert {name: size.people for name, size in result.splits.items()} == dict.fromkeys(
        ["train", "val", "test"], 1
    )
    assert sum(size.seconds for size in result.splits.values()) == pytest.approx(2)

    enface.prepare(place(s27="a0 a1"), root, **options)
    assert column(root, "split") == splits | dict.fromkeys(["a0", "a1"], splits["d"])
    assert column(root, "speaker")["a0"] == "d/face-1"


def test_folders_tables_and_corrections_name_people(place, inline, tmp_path, caplog):
    raw = place(s4="anna/1 anna/2 news/1", s26="news/2 cleo/1", s27="ben/1")
    (table := tmp_path / "who.csv").write_text("clip,speaker\nben/1,Ben B\n")
    options = {"outputs": "pose", "val": 0.3, "transcripts": table}
    enface.prepare(raw, root := tmp_path / "out", **options)
    named = ["anna", "anna", "Ben B", "cleo", "anna", "cleo"]
    assert list(column(root, "speaker").values()) == named
    splits = column(root, "split")
    assert len(set(zip(named, splits.values(), strict=True))) == 3
    assert set(splits.values()) == {"train", "val"}

    (root / "corrections.csv").write_text("clip,split\nanna/1,test\n")
    enface.prepare(raw, root, **options)
    assert column(root, "split") == splits | dict.fromkeys(["anna/1", "anna/2", "news/1"], "test")
    assert "more than one split" not in caplog.text


def test_one_person_is_split_by_recording_only_on_request(project, caplog, tmp_path):
    own = project(val=0.1, test=0.1)
    (table := tmp_path / "splits.csv").write_text("clip,split\na,train\n")
    for name in "abc":
        own.record(name, "anna", "go")
    with pytest.raises(enface.InputError, match="too few"):
        own.prepare(segment=False, transcripts=table)
    assert list(own.prepare().splits) == ["train"]
    assert "val split is empty; with too few people to fill it, give `split_by" in caplog.text
    assert [size.clips for size in own.prepare(split_by="recording").splits.values()] == [1, 1, 1]
    assert "1 person is in more than one split: a/face-1 (test, train, val)" in caplog.text
    before = own.column("split")
    own.record("0", "anna", "go")
    own.prepare(split_by="recording")
    assert before.items() < own.column("split").items()


def test_a_recipe_s_own_validation_split_is_whole_people_and_stays(project):
    own = project(layout="auto-avsr")
    for number in range(12):
        own.record(f"train/{number}", f"person {number % 4}", "go on", "up")
    own.prepare()
    before = own.splits()
    assert sorted(map(sorted, before.values())) == [["train"]] * 3 + [["val"]]
    for number in range(12, 40):
        own.record(f"train/{number}", f"person {number % 20}", "go on")
    own.prepare()
    assert before.items() < own.splits().items()
    number = next(name for name, splits in before.items() if splits == {"val"}).split("/")[1]
    own.record("train/alike", {f"person {int(number) % 4}": 1, "other light": 1.25}, "go")
    own.prepare()
    assert own.splits()["train/alike/face-1"] == {"val"}
    own.record("val/given", "someone else", "no")
    own.prepare()
    assert [clip for clip, split in own.column("split").items() if split == "val"] == [
        "val/given/face-1/0"
    ]


def test_channel_folders_keep_lookalikes_together_and_say_that_they_were_parted(project, caplog):
    own = project(val=0.2, test=0.2)
    for number in range(10):
        own.record(f"one/{number}", f"person {number}", "go")
        own.record(f"two/{number}", {f"person {number}": 1, f"other day {number}": 1.2}, "go")
    with caplog.at_level(logging.INFO):
        assert len(own.prepare().splits) == 3
    splits = list(own.column("split").values())
    assert (len(own.splits()), splits[:10]) == (20, splits[10:])
    assert "people of these folders were not all put in the same one" in caplog.text


def test_a_folder_of_two_people_names_neither(project):
    own = project()
    for number in range(6):
        own.record(f"pair/{number}", "ab"[number % 2], "go")
        own.record(f"host/{number}", "guest" if number == 3 else "host", "go")
    own.prepare()
    assert sorted(own.splits()) == ["host", "host/3/face-1", "pair/0/face-1", "pair/1/face-1"]


def test_a_split_that_is_given_draws_the_person_and_a_row_moves_one_clip_of_a_divided_one(project):
    own = project(val=0.3)
    for name, person in [
        ("test/a", "a"),
        ("a", "a"),
        ("train/b", "b"),
        ("test/b", "b"),
        ("c", "c"),
    ]:
        own.record(name, person, "go", "up")
    own.prepare()
    own.correct("clip,split", "train/b/face-1/0,val")
    own.prepare()
    splits = own.column("split")
    assert splits["a/face-1/0"] == "test"
    assert [splits[f"{clip}"] for clip in ("train/b/face-1/0", "train/b/face-1/1")] == [
        "val",
        "train",
    ]


def test_a_recording_that_is_moved_or_named_in_a_table_keeps_its_split(project, tmp_path):
    own = project(val=0.3, test=0.3)
    for number in range(6):
        own.record(str(number), str(number), "go")
    own.prepare()
    splits = list(own.column("split").values())
    (table := tmp_path / "who.csv").write_text(
        "clip,speaker\n" + "".join(f"{k},P{k}\n" for k in range(6))
    )
    own.prepare(transcripts=table)
    assert own.splits() == {f"P{k}": {split} for k, split in enumerate(splits)}
    own.prepare()
    assert own.splits() == {f"{k}/face-1": {split} for k, split in enumerate(splits)}
    (own.raw / "sub").mkdir()
    for number in range(6):
        (own.raw / f"{number}.mp4").rename(own.raw / f"sub/{number}.mp4")
    own.prepare()
    assert list(own.column("split").values()) == splits


def test_the_voice_parts_lookalikes_and_keeps_a_changed_face_in_its_split(project):
    own = project(val=0.25, test=0.25)
    for number in range(8):
        own.record(f"{number}a", f"face {number}", "go", voice=f"voice {number}")
        own.record(f"{number}b", f"bearded {number}", "go", voice=f"voice {number}")
    own.record("twin", {"face 0": 1, "twin": 0.9}, "go", voice="another")
    own.record("same", {"face 1": 1, "other light": 1.3}, "go", voice="voice 1")
    assert len(own.prepare().splits) == 3
    speakers, splits = own.column("speaker"), list(own.column("split").values())
    assert splits[:16:2] == splits[1:16:2]
    assert [speakers[f"{name}/face-1/0"] for name in ("twin", "same")] == [
        "twin/face-1",
        "1a/face-1",
    ]
