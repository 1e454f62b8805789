"""Each person is on one side."""

import csv
import shutil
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
    assert column(root, "split") == splits | {"anna/1": "test"}
    assert "1 people are in more than one split, such as anna" in caplog.text


def test_one_person_is_split_by_recording_with_a_warning(corpus, inline, tmp_path, caplog):
    raw = corpus("a.mp4", "b.mp4")
    with pytest.raises(enface.InputError, match="too few"):
        enface.prepare(raw, tmp_path / "out", val=0.1, test=0.1)
    shutil.copy(raw / "a.mp4", raw / "c.mp4")
    result = enface.prepare(raw, tmp_path / "out", outputs="pose", val=0.1, test=0.1)
    assert [size.clips for size in result.splits.values()] == [1, 1, 1]
    assert "splitting by recording" in caplog.text
