"""A long recording is worked on in parts, which change nothing of its results."""

import os

import pytest
import scenes

import enface
from enface.corpus import clip_writer, job
from enface.corpus.segments import Segment
from enface.face.tracking.piece_scan import PieceScanner


def contents(corpus):
    files = [
        corpus / "manifest.csv",
        *(path for path in corpus.glob("[!.]*/**/*") if path.is_file()),
    ]
    return {path.relative_to(corpus): path.read_bytes() for path in files}


@pytest.fixture
def videos(encode, tmp_path):
    """A folder with one recording of three pieces."""
    (folder := tmp_path / "videos").mkdir()
    encode(scenes.talking_frames() + scenes.talking_frames()[:-11:-1]).rename(folder / "long.mp4")
    return folder


def test_a_stopped_run_resumes_by_the_piece(videos, inline, tmp_path, monkeypatch):
    scan, scanned, stop_at = PieceScanner.__call__, [], [40]

    def noted(scanner, piece, *arguments, **options):
        if piece.numbers.start in stop_at:
            raise KeyboardInterrupt
        scanned.append(piece.numbers.start)
        return scan(scanner, piece, *arguments, **options)

    def run(output):
        scanned.clear()
        enface.prepare(videos, tmp_path / output, workers=1)
        assert not (tmp_path / output / ".enface/pieces").exists()
        return contents(tmp_path / output)

    monkeypatch.setattr(PieceScanner, "__call__", noted)
    for output in ("out", "changed"):
        with pytest.raises(KeyboardInterrupt):
            run(output)
    stop_at.clear()
    (damaged,) = tmp_path.glob("out/.enface/pieces/*/*/20-40/faces")
    damaged.write_bytes(bytes(damaged.stat().st_size))
    resumed = run("out")
    assert sorted(scanned) == [20, 40]

    os.utime(videos / "long.mp4", (0, 0))
    assert run("changed") == resumed
    assert scanned == [0, 20, 40]
    with enface.Clip(videos / "long.mp4", threads=1) as clip:
        (written,) = enface.frontalize(clip, tmp_path / "alone", outputs="track")
    assert written.files["track"].read_bytes() == (tmp_path / "out/long/track.npz").read_bytes()


def test_clips_that_are_written_in_batches_are_the_same(videos, inline, tmp_path, monkeypatch):
    def halves(labeller, wholes):
        (whole,) = labeller.whole(wholes)
        spans = {"first": (0, 1.2), "second": (1.2, 2.4)}
        return [whole._replace(segment=Segment(*spans[part], 1, part=part)) for part in spans]

    def in_this_process(function, batches, **_):
        sizes.extend(map(len, batches))
        return map(function, batches)

    sizes = []
    monkeypatch.setattr(job.Job, "_labelled", lambda _, *arguments: halves(*arguments))
    monkeypatch.setattr(job, "map_on_cores", in_this_process)
    monkeypatch.setattr(clip_writer, "_LEAST_BATCH_SECONDS", 1)
    for workers in (1, 2):
        enface.prepare(videos, tmp_path / str(workers), outputs="mouth,pose", workers=workers)
    assert sizes == [1, 1]
    assert len(contents(tmp_path / "1")) == 5
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
