"""`enface.prepare`: a folder of videos to a training corpus."""

import logging
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from typing import get_args

from enface.core.choices import parse_name
from enface.core.errors import InputError, UsageError
from enface.core.files import DISK_FULL, PathLike, Paths, check_targets, existing_folder
from enface.core.progress import Progress, silent
from enface.core.staging import clear_leftovers, reserved_folder
from enface.core.threads import serial_libraries, usable_cores
from enface.corpus.causes import UNLABELLED
from enface.corpus.clips import Thresholds, printable
from enface.corpus.corrections import Corrections, read_corrections
from enface.corpus.finding import find_recordings, find_released, stamp_of, unique_names
from enface.corpus.job import Job
from enface.corpus.options import ListOptions, SplitBy
from enface.corpus.publishing import lists, tokenizers
from enface.corpus.publishing.api import publish
from enface.corpus.publishing.report import REPORT
from enface.corpus.publishing.summary import SplitSize
from enface.corpus.publishing.swap import finish_swap
from enface.corpus.reviewing.lost_edits import warn_of_lost_edits
from enface.corpus.runner.pools import open_pool
from enface.corpus.runner.run import Runner
from enface.corpus.runner.work import Work
from enface.corpus.settings import check_settings, face_model_digest, settings_of
from enface.corpus.store.facts import Store
from enface.corpus.store.opening import open_store
from enface.datasets.example import Example
from enface.datasets.layouts.catalog import LayoutName, make_layout
from enface.datasets.manifest import MANIFEST
from enface.datasets.outputs import Output
from enface.datasets.record import (
    RECORD_NOTE,
    STATE_FOLDER,
    CorpusRecord,
    face_model_path,
    is_recorded,
)
from enface.face.landmarks.weights import fetch_weights
from enface.face.render.settings import Method, ViewSettings
from enface.face.shape.model import FaceModel
from enface.face.tracking.choice import FacesChoice, parse_faces
from enface.frontal.outputs.crop import CROP_MARGIN, CROP_SIZE, CropSettings
from enface.media.lens import checked_fov
from enface.media.video import exact_rate
from enface.text.alignment.mending import LEAST_TEXT_SCORE
from enface.text.languages import Language
from enface.text.recognition.choice import DEFAULT_WHISPER, WhisperChoice

_SEGMENT_THRESHOLDS = Thresholds(confidence=0.5, sync=0.75)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """How a run ended. `done` includes the clips of earlier runs, and `new` counts the videos that
    this one worked on.

    `failures` has the causes of the first 500 failed sources; the manifest has them all. `splits`
    has the `clips`, `seconds` and `people` of each.
    """

    done: int
    failed: int
    left_out: int
    new: int
    failures: dict[str, str]
    manifest: Path
    report: Path
    splits: dict[str, SplitSize]


@serial_libraries()
def prepare(
    folder: PathLike,
    output: PathLike,
    *,
    layout: LayoutName = "folders",
    outputs: str | Sequence[Output] | None = None,
    crop_size: int = CROP_SIZE,
    crop_margin: float = CROP_MARGIN,
    transcripts: Paths = (),
    tokenizer: PathLike | None = None,
    new_tokenizer: bool = False,
    dataset: str | None = None,
    method: Method = "dynamic",
    face: FacesChoice | None = None,
    segment: bool = False,
    min_confidence: float | None = None,
    min_sync: float | None = None,
    min_text_score: float = LEAST_TEXT_SCORE,
    min_face_size: float = 0.0,
    min_sharpness: float = 0.0,
    max_turn: float | None = None,
    max_mean_turn: float | None = None,
    from_manifest: PathLike | None = None,
    transcribe: bool = False,
    whisper: PathLike = DEFAULT_WHISPER,
    language: str | None = None,
    device: str = "auto",
    val: float | None = None,
    test: float | None = None,
    split_by: SplitBy = "speaker",
    fps: float | Fraction | None = None,
    fov: float | None = None,
    face_model: FaceModel | PathLike | None = None,
    audio_track: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Prepared:
    """Frontalize every video below `folder`. Called again, it does only what is unfinished.

    A clip that fails does not raise: see the result. Options not listed are those of `frontalize`.

    Parameters
    ----------
    folder : path
        The folder of videos. Its subfolders are searched too.
    layout : str
        `folders` (a folder a clip), `auto-avsr`, `av-hubert` or `lrw`.
    transcripts : paths
        Tables with the column `clip`, and `transcript`, `word`, `split` or `speaker`.
    tokenizer : path, optional
        A SentencePiece model, for auto-avsr's token ids or av-hubert's dictionary. Without
        one, it is trained on the transcripts, once.
    new_tokenizer : bool
        Train that again, on today's transcripts. All token ids change.
    dataset : str, optional
        auto-avsr's name for the set; by default, the folder's.
    face : str or int, optional
        As in `frontalize`. By default the one who is seen to speak, or else the largest.
    segment : bool
        Write a clip for each utterance of each person who is seen saying it.
    min_confidence, min_sync : float, optional
        Leave out clips below these, from 0 to 1. With `segment` they are 0.5 and 0.75 by default.
    min_text_score : float
        With `transcribe`, leave out clips whose label fits their sound worse.
    min_face_size, min_sharpness : float
        Leave out clips whose face is less high, in pixels of the source, or less sharp.
    max_turn, max_mean_turn : float, optional
        Leave out clips whose head turns by more degrees, at any moment or on average.
    from_manifest : path, optional
        A published manifest.csv. Exactly its clips are cut, with their words, speakers and splits.
    transcribe : bool
        Label what has no transcript or subtitles with `whisper`: a size, a name on the model hub,
        or a folder. Every label is then aligned to its sound, and subtitles and .txt files are
        mended where the sound favours Whisper's words.
    language : str, optional
        That of the subtitles to use. With `transcribe`, speech in any other is left out.
    device : str
        Where the speech models run. By default, on a GPU if there is one.
    val, test : float, optional
        The shares of the time that go in these. Each person stays in one split. By default they
        are those of the last run.
    split_by : str
        With `recording`, whole recordings are shared out in place of people, as a corpus of one
        speaker needs.
    workers : int, optional
        Processes on this machine; by default, one a core.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the same paths.
    overwrite : bool
        Allow redoing clips under other settings, and replacing files that no run here wrote.
    """
    if workers is not None and (workers < 1 or scheduler is not None):
        raise UsageError("`workers` must be 1 or more, and does not go with `scheduler`")
    keeps_shares, val, test = val is None and test is None, val or 0.0, test or 0.0
    if not (min(val, test) >= 0 and val + test < 1):
        raise UsageError("`val` and `test` must be shares that add up to under 1")
    for name, share in (
        ("min_confidence", min_confidence),
        ("min_sync", min_sync),
        ("min_text_score", min_text_score),
        ("min_sharpness", min_sharpness),
    ):
        if share is not None and not 0 <= share <= 1:
            raise UsageError(f"`{name}` must be from 0 to 1, not {share}")
    for name, limit in (
        ("min_face_size", min_face_size),
        ("max_turn", max_turn),
        ("max_mean_turn", max_mean_turn),
    ):
        if limit is not None and not 0 <= limit < math.inf:
            raise UsageError(f"`{name}` must be 0 or more, not {limit}")
    deciding = {"segment": segment, "transcribe": transcribe, "transcripts": transcripts}
    deciding |= {"val": bool(val), "test": bool(test), "face": face is not None}
    if from_manifest is not None and (given := next(filter(deciding.get, deciding), None)):
        raise UsageError(f"`from_manifest` decides the clips and their labels; leave `{given}` out")
    source, target = existing_folder(folder).resolve(), Path(output).resolve()
    if source.is_relative_to(target):
        raise InputError(f"{output}: holds the videos themselves; choose another `output`")
    plan = make_layout(layout, outputs=outputs, dataset=dataset or source.name)
    given_tokenizer = tokenizers.read_given(plan, tokenizer, is_new_wanted=new_tokenizer)
    if plan.fps and fps not in (None, plan.fps):
        raise UsageError(f"`layout={plan.name!r}` is always {plan.fps} fps; leave `fps` out")
    views = replace(ViewSettings.of(method, face_model), centring=plan.centring, zoom=plan.zoom)
    spoken = Language.of(language) if language else None
    job = Job(
        layout=plan,
        face=_faces("largest" if face is None else face, segment=segment),
        prefers_speaker=face is None,
        segment=segment,
        whisper=WhisperChoice.of(whisper, language, device) if transcribe else None,
        language_names=spoken.names if spoken else frozenset(),
        audio_track=audio_track,
        thresholds=replace(
            _thresholds(min_confidence, min_sync, segment=segment),
            face_size=min_face_size,
            sharpness=min_sharpness,
            turn=max_turn,
            mean_turn=max_mean_turn,
        ),
        views=views,
        fps=None if (rate := plan.fps or fps) is None else exact_rate(rate),
        face_model=None if face_model is None else face_model_path(target),
        face_model_digest=face_model_digest(face_model),
        fov=checked_fov(fov),
        crop=CropSettings(crop_size, crop_margin),
        is_rebuilding=from_manifest is not None,
    )
    listing = ListOptions(
        title=printable(source.name),
        layout=layout,
        dataset=dataset or source.name,
        tokenizer=None if tokenizer is None else str(Path(tokenizer).resolve()),
        min_confidence=job.thresholds.confidence,
        min_sync=job.thresholds.sync,
        min_text_score=min_text_score,
        language=spoken.code if spoken else "",
        val=val,
        test=test,
        split_by=parse_name(split_by, get_args(SplitBy), parameter="split_by"),
        min_face_size=min_face_size,
        min_sharpness=min_sharpness,
        max_turn=max_turn,
        max_mean_turn=max_mean_turn,
    )

    # A bad table is refused before any work.
    corrections = read_corrections(Path(output), is_by_word=plan.is_by_word)
    progress("listing", 0, None)
    if from_manifest is None:
        found, unreadable = find_recordings(folder, transcripts, job, target, val=val, test=test)
    else:
        found, unreadable = find_released(folder, from_manifest, target)
    with reserved_folder(output):
        if not is_recorded(target):  # a refusal then leaves the folder as it was
            names = lists.expected_names(plan, found)
            check_targets((Path(output, name) for name in names), overwrite=overwrite)
        if scheduler is None:
            fetch_weights()
        with (
            open_pool(cores := workers or usable_cores(), scheduler) as pool,
            open_store(Path(output)) as store,
            _scratch_folder(scratch := target / STATE_FOLDER / "scratch", output),
        ):
            progress("checking", 0, None)
            finish_swap(store)
            record = CorpusRecord(plan.name, views, source)
            number, views = _begin(store, job, listing, record, found, overwrite=overwrite)
            _recut_corrected(store, corrections, job)
            runner = Runner(
                store.ledger,
                number,
                partial(stamp_of, with_cues=segment or transcribe, is_cut=segment),
                overwrite,
                fault_log=scratch.with_name("tracebacks.log"),
                before_removal=cache(partial(lists.withdraw, store, but_for=plan.labels_folder)),
            )
            runner.retire(found)
            found = unique_names(found, plan, store)
            todo = runner.unfinished(found, progress)
            pieces = scratch.with_name("pieces")
            job = replace(
                job,
                views=replace(views, face_model=None),
                bytes_a_core=None if scheduler else runner.source_bytes(todo) // cores,
                pieces_root=pieces / str(number),
            )
            runner.run(todo, Work(job, scratch), pool, progress)
            shutil.rmtree(pieces, ignore_errors=True)  # with any that a stopped run left in vain

            progress("recording what is given", 0, None)
            with store.database.transaction():
                store.finish_run(found, unreadable, listing, keeps_shares=keeps_shares)
                tokenizers.choose(store, given_tokenizer, is_new_wanted=new_tokenizer)
            new = len(todo)
            del found, todo
            summary = publish(store, overwrite=overwrite, progress=progress).summary
            warn_of_lost_edits(store)
    for notice in summary.notices:
        logger.log(logging.WARNING if notice.is_warning else logging.INFO, "%s", notice.text)
    failures = {row.source: row.text for row in summary.failures}
    counts = summary.done, summary.failed, summary.left_out, new
    return Prepared(*counts, failures, Path(output, MANIFEST), Path(output, REPORT), summary.splits)


def _begin(
    store: Store,
    job: Job,
    listing: ListOptions,
    record: CorpusRecord,
    found: Sequence[Example],
    *,
    overwrite: bool,
) -> tuple[int, ViewSettings]:
    """Adopt the job's settings, unless that would lose something. Gives their number and views."""
    settings, views = settings_of(job, listing), record.views
    is_changed = check_settings(store.ledger, settings, store.corpus, overwrite=overwrite)
    lists.check_before_work(store, job.layout, found, overwrite=overwrite)
    if is_changed:
        lists.withdraw(store)  # they describe files that are about to go
    elif store.ledger.settings() and (begun := store.note(RECORD_NOTE)):
        # All clips of a corpus must be made in one way, whichever release began it.
        earlier = ViewSettings.from_json({**begun["views"], "face_model": "shipped"}, None)
        views = replace(views, zoom=earlier.zoom, projection=earlier.projection)
    if views.face_model is not None:
        views.face_model.save(face_model_path(store.corpus))
    with store.database.transaction():
        store.set_note(RECORD_NOTE, replace(record, views=views).to_json(store.corpus))
        number = store.ledger.use_settings(settings)
    if views.face_model is None:
        face_model_path(store.corpus).unlink(missing_ok=True)
    return number, views


def _recut_corrected(store: Store, corrections: Corrections, job: Job) -> None:
    """Releases up to 0.3 wrote no files for a clip without words. A correction asks for them."""
    with store.database.transaction():
        for name, correction in () if job.layout.is_by_word else corrections.rows.items():
            facts = store.facts_of(name) if correction.transcript or correction.keep else None
            if facts and facts.clip.cause in UNLABELLED and not facts.clip.frames:
                store.ledger.invalidate(os.fsdecode(facts.source))


def _faces(face: FacesChoice, *, segment: bool) -> FacesChoice:
    if segment and parse_faces(face) not in ("largest", "all", "speaking"):
        raise UsageError("`segment=True` takes everyone who speaks; leave `face` out")
    return "all" if segment else parse_faces(face)


def _thresholds(confidence: float | None, sync: float | None, *, segment: bool) -> Thresholds:
    usual = _SEGMENT_THRESHOLDS if segment else Thresholds()
    return Thresholds(
        usual.confidence if confidence is None else confidence, usual.sync if sync is None else sync
    )


@contextmanager
def _scratch_folder(scratch: Path, output: PathLike) -> Iterator[None]:
    shutil.rmtree(scratch, ignore_errors=True)
    clear_leftovers(scratch.parent)
    try:
        scratch.mkdir(exist_ok=True)
        yield
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        raise InputError(
            f"{output}: the disk is full. Finished clips are kept; make room and run again"
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
