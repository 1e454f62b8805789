"""Random edits, undos, new recordings, reruns and kills, in every layout.

After each, the corpus must hold to these:

1. No person is in two splits, unless the user's own rows say so, and then that is said plainly.
2. A rerun changes nothing. A correction that is taken back leaves no trace.
3. An edit changes only the rows that it concerns, and no other clip's token ids.
4. Every list agrees with the manifest and with the files, after a refusal or a kill too.

`ENFACE_SEEDS=50 pytest` tries more histories.
"""

import csv
import html
import os
import random
import sys
from contextlib import contextmanager

import pytest
import sentencepiece
from made_up import LAYOUTS

import enface
from enface.corpus.publishing import index
from enface.corpus.reviewing import queries
from enface.corpus.reviewing.actions import Actions
from enface.corpus.reviewing.catalog import open_catalog
from enface.corpus.reviewing.edits import Edit
from enface.corpus.store.facts import STALE

STEPS = 20
WORDS = ["bin", "blue", "soon", "place", "red", "now", "again", "café"]
PEOPLE = ["anna", "ben", "cleo", "dan", "eve", "finn"]
SPLITS = ["train", "val", "test"]


def listed_by_recipe(root, layout):
    """The split and the words of each clip in those of the recipe's lists that are there."""

    def lines(path):
        return path.read_text("utf-8").splitlines() if path.exists() else None

    found = {}
    units = lines(root / "spm/unigram/unigram5000_units.txt")
    for split in SPLITS:
        if layout == "auto-avsr":
            for row in lines(root / f"labels/raw_{split}_transcript_lengths_seg16s.csv") or ():
                _, video, _, ids = row.split(",")
                name = video.partition("/")[2].removesuffix(".mp4")
                spelled = units and "".join(units[int(k) - 1].split()[0] for k in ids.split())
                found[name] = split, spelled and spelled.replace("▁", " ").strip().lower()
                label = lines(root / f"raw/raw_text_seg16s/{name}.txt")
                assert not (label and units) or label[0].lower() == found[name][1]
                assert (root / "raw" / video).exists()
        if layout == "av-hubert":
            stem = root / "433h_data" / split.replace("val", "valid")
            rows, labels = (lines(stem.with_suffix(suffix)) for suffix in (".tsv", ".wrd"))
            rows = (rows or [""])[1:]
            for row, label in zip(
                rows, labels if rows and labels else [None] * len(rows), strict=True
            ):
                name, video, *_ = row.split("\t")
                found[name] = split, label
                assert os.path.exists(video)  # noqa: PTH110
        if layout == "lrw":
            for path in root.glob(f"*/{split}/*.npz"):
                found[path.relative_to(root).as_posix().removesuffix(".npz")] = split, None
    return found


def check_agreement(project, layout):
    """Without a manifest, the corpus says that it is unfinished, and what is there agrees."""
    root, listed = project.root, listed_by_recipe(project.root, layout)
    if not (root / "manifest.csv").exists():
        with pytest.raises(enface.InputError, match="unfinished"):
            enface.Corpus(root)
        return
    done = {name: row for name, row in project.manifest().items() if row["status"] == "done"}
    if layout != "folders":
        assert listed == {
            name: (row["split"] or "train", None if layout == "lrw" else row["transcript"])
            for name, row in done.items()
            if row["transcript"]
        }
    for example in enface.Corpus(root)._examples if done else ():
        row = done[example.name]
        assert example.path.read_text() == f"{row['source']} {row['start']}"
    if layout == "av-hubert":
        pieces = sentencepiece.SentencePieceProcessor(str(root / "spm1000/spm_unigram1000.model"))
        assert not any(pieces.unk_id() in pieces.encode(row["transcript"]) for row in done.values())
    if (timings := root / "timings.csv").exists():
        timed = {}
        for row in csv.DictReader(timings.read_text("utf-8").splitlines()):
            timed.setdefault(row["clip"], []).append(row["word"])
        assert all(" ".join(timed[name]) == done[name]["transcript"] for name in timed)


def killed(action, operations):
    """Do it in a process of its own, which dies at once before so many changes to the disk."""
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == 0
        return
    left = [operations]

    def count(event, arguments):
        is_writing = event == "open" and "w" in str(arguments[1])
        if is_writing or event in ("os.rename", "os.remove"):
            left[0] -= 1
            if left[0] < 0:
                os._exit(0)

    try:
        sys.addaudithook(count)
        action()
        os._exit(0)
    finally:
        os._exit(1)


class Machine:
    """A corpus, and its twin, which gets the same recordings and never a correction."""

    def __init__(self, project, layout, seed, caplog):
        self.random, self.layout, self.caplog = random.Random(f"{layout} {seed}"), layout, caplog
        options = {"layout": layout, **self.random.choice([{"val": 0.2, "test": 0.2}] * 3 + [{}])}
        self.project, self.twin = project("own", **options), project("twin", **options)
        self.people, self.is_split_by_hand = {}, False
        for person in PEOPLE[:4]:
            self.record(person)
        for each in (self.project, self.twin):
            each.prepare()

    def record(self, person, name=None):
        name = name or f"{self.random.choice('abcdefgh')}{len(self.people)}"
        lengths = [1 if self.layout == "lrw" else 3] * self.random.randint(1, 3)
        said = [" ".join(self.random.sample(WORDS, length)) for length in lengths]
        confidence = 0.3 if len(self.people) > 4 and self.random.random() < 0.2 else 0.9
        self.people[name] = person
        # In other light, someone is not recognised, and is only tied to who they probably are.
        is_double = list(self.people.values()).count(person) > 1 and self.random.random() < 0.3
        face = {person: 1, f"light of {name}": 1.15 * is_double}
        for each in (self.project, self.twin):
            each.record(name, face, *said, confidence=confidence)

    def person(self, row):
        return self.people[row["source"].removesuffix(".mp4")]

    @contextmanager
    def page(self):
        with open_catalog(self.project.root) as catalog:
            yield Actions(catalog), queries.page_of_clips(catalog, {})["clips"], catalog

    def rows(self):
        """By what a clip is, since in one layout its name changes with its split."""
        return {(row["source"], row["start"]): row for row in self.project.manifest().values()}

    def token_ids(self):
        lists = self.project.root.glob("labels/*.csv")
        rows = [line.split(",") for path in lists for line in path.read_text().splitlines()]
        return {row[1].partition("/")[2].removesuffix(".mp4"): row[3] for row in rows}

    def act(self, actions, clips):
        """Do something on the page. Gives its answer, and the rows and columns it concerns."""
        clip, pick = self.random.choice(clips), self.random.choice
        speaker, is_own = clip["speaker"], lambda row: row["clip"] == clip["clip"]
        other, split = pick([*(c["speaker"] for c in clips), "Zoë", "Yan"]), pick(SPLITS)

        def is_theirs(row):
            return row["speaker"] == speaker

        def edit(field, new):
            asked = {"key": clip["key"], "field": field, "old": clip["correction"][field]}
            return actions.edit(asked | {"new": new})

        kinds = ["keep", "speaker", "split", "rename", "move", "separate"]
        kind = pick(kinds + ["words"] * 2 * (self.layout != "lrw"))
        if kind == "keep":
            return edit("keep", pick([True, False, False])), is_own, {"status"}
        if kind == "words":
            words = pick(["", clip["transcript"] + "q", "ñandú", " ".join(WORDS[:4])])
            return edit("transcript", words), is_own, {"status", "transcript"}
        if kind == "speaker":
            return edit("speaker", other), is_own, {"speaker", "split"}
        if kind == "rename":
            is_new = all(own["speaker"] != other for own in clips) and not self.is_split_by_hand
            columns = {"speaker"} if is_new else {"speaker", "split"}
            return actions.rename({"speaker": speaker, "name": other}), is_theirs, columns
        if kind == "separate" and len({c["source"] for c in clips if c["speaker"] == speaker}) > 1:
            answer = actions.separate({"speaker": speaker, "keys": [clip["key"]]})
            return answer, lambda row: row["source"] == clip["source"], {"speaker", "split"}
        moved = {"speaker": speaker, "split": split}
        answer = edit("split", split) if kind == "split" else actions.move(moved)
        actions.publish({})
        assert self.project.splits().get(speaker, {split}) == {split}
        return answer, is_theirs, {"split"}

    def step_edit(self):
        before, ids, contents = self.rows(), self.token_ids(), self.project.contents()
        with self.page() as (actions, clips, _):
            answer, concerns, columns = self.act(actions, clips)
            actions.publish({})
            company = answer["name"].partition(", and with them ")[2]
            speakers = {row["speaker"] for row in before.values() if concerns(row)}
            people = {self.person(row) for row in before.values() if row["speaker"] in speakers}
            for key, row in self.rows().items():
                was = before[key]
                changed = {c for c in ("status", "transcript", "speaker") if row[c] != was[c]}
                changed |= (
                    {"split"} if (row["split"] or "train") != (was["split"] or "train") else set()
                )
                if f"{row['speaker']}," in company and not concerns(was):
                    assert any(
                        self.person(own) in people
                        for own in before.values()
                        if own["speaker"] == row["speaker"]
                    ), answer
                    changed -= {"split"}
                # Where the user's own rows divide a speaker, one of them may decide for the others.
                assert changed - {"split" * self.is_split_by_hand} <= (
                    columns if concerns(was) else set()
                ), answer
                if not concerns(was) and "ñ" not in was["transcript"]:
                    assert self.token_ids().get(row["clip"]) == ids.get(was["clip"])
            if self.random.random() < 0.4:
                edited = self.project.contents()
                for action, wanted in [(actions.undo, contents), (actions.redo, edited)][
                    : self.random.randint(1, 2)
                ]:
                    action(answer)
                    actions.publish({})
                    assert self.project.contents() == wanted

    def step_edit_by_hand(self):
        """Nothing here looks after the other rows, as the page does."""
        with self.page() as (_, clips, catalog):
            clip = self.random.choice(clips)
            field, new = self.random.choice(
                [("speaker", "Yan"), ("split", "test"), ("split", "val")]
            )
            catalog.apply([Edit(clip["key"], field, clip["correction"][field], new)])
            rows = {}
            for own in queries.page_of_clips(catalog, {})["clips"]:
                rows.setdefault(own["speaker"], set()).add(own["correction"]["split"])
            self.is_split_by_hand |= any(len(splits - {None}) > 1 for splits in rows.values())
        self.project.prepare()

    def step_new_recording(self):
        before = self.rows()
        self.record(self.random.choice(PEOPLE))
        for each in (self.project, self.twin):
            each.prepare()
        if "val" in self.project.options:
            assert before.items() <= self.rows().items()

    def step_rerun(self):
        before = self.project.contents()
        if self.random.random() < 0.5:  # so that all is decided anew, and not block by block
            with self.page() as (*_, catalog):
                catalog.store.set_note(STALE, True)
        assert self.project.prepare().new == 0
        assert self.project.contents() == before

    def step_refusal(self):
        path = self.random.choice(
            [*self.project.root.rglob("*.txt"), self.project.root / "report.html"]
        )
        with self.page() as (actions, clips, _):
            self.act(actions, clips)
            path = path if path.exists() else self.project.root / "report.html"
            path.write_text("edited by hand")
            before = self.project.contents()
            with pytest.raises(enface.InputError, match="was changed since"):
                actions.publish({})
            assert self.project.contents() == before
            path.unlink()
            actions.publish({})

    def step_killed_update(self):
        with self.page() as (actions, clips, _):
            actions.move({"speaker": clips[0]["speaker"], "split": self.random.choice(SPLITS)})
            actions.edit(
                {
                    "key": clips[-1]["key"],
                    "field": "keep",
                    "new": False,
                    "old": clips[-1]["correction"]["keep"],
                }
            )

        def update():
            with self.page() as (actions, *_):
                actions.publish({})

        killed(update, self.random.randrange(25))
        check_agreement(self.project, self.layout)
        update()

    def step_killed_run(self):
        """One recording is new, and another may have changed."""
        self.record(self.random.choice(PEOPLE))
        if self.random.random() < 0.5:
            name = self.random.choice(sorted(self.people))
            os.utime(self.project.raw / f"{name}.mp4")
        killed(self.project.prepare, self.random.randrange(40))
        check_agreement(self.project, self.layout)
        for each in (self.project, self.twin):
            each.prepare()

    def check(self):
        check_agreement(self.project, self.layout)
        self.check_people()
        if divided := [name for name, splits in self.project.splits().items() if len(splits) > 1]:
            assert self.is_split_by_hand
            self.caplog.clear()
            self.project.prepare()
            with self.page() as (*_, catalog):
                said = queries.totals(catalog), (self.project.root / "report.html").read_text()
            for text in (*said, self.caplog.text):
                assert f"in more than one split: {min(divided)} (" in text

    def check_people(self):
        """Whatever their names, someone who is in two splits is named in a warning."""
        places = {}
        for row in self.project.manifest().values():
            if row["status"] == "done":
                places.setdefault(self.person(row), set()).add(
                    (row["speaker"], row["split"] or "train")
                )
        report = html.unescape((self.project.root / "report.html").read_text("utf-8"))
        for own in places.values():
            if len({split for _, split in own}) > 1:
                assert any(f"{speaker} (" in report for speaker, _ in own), own

    def check_the_twin(self):
        """There each person is in one split. Without its corrections, the corpus is the same."""
        sides = {
            (self.people[row["source"][:-4]], row["split"]) for row in self.twin.manifest().values()
        }
        assert len(sides) == len(dict(sides))
        (self.project.root / "corrections.csv").unlink(missing_ok=True)
        self.project.prepare()
        assert self.project.contents() == self.twin.contents()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("ENFACE_SEEDS", "1"))))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_lists_follow_from_clips_and_corrections(layout, seed, project, monkeypatch, caplog):
    monkeypatch.setattr(index, "BLOCK_CLIPS", 4)
    machine = Machine(project, layout, seed, caplog)
    steps = [getattr(machine, name) for name in dir(machine) if name.startswith("step_")]
    steps += [machine.step_edit] * 7 + machine.random.choices(steps, k=STEPS - 7 - len(steps))
    for step in machine.random.sample(steps, len(steps)):
        step()
        machine.check()
    machine.check_the_twin()
