"""`enface.prepare`: a folder of videos to a training corpus."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Literal

from enface.core.errors import InputError, UsageError
from enface.core.files import DISK_FULL, PathLike, Paths, check_targets, existing_folder
from enface.core.progress import Progress, silent
from enface.core.staging import clear_leftovers, reserved_folder
from enface.core.threads import usable_cores
from enface.corpus.job import Job
from enface.corpus.ledger import open_ledger
from enface.corpus.lists import ListKeeper
from enface.corpus.planning import Planner
from enface.corpus.pools import open_pool
from enface.corpus.report import REPORT, Summary, report_page, summarize
from enface.corpus.results import ClipResult, Thresholds, manifest_row
from enface.corpus.run import CorpusRun, unique_names
from enface.corpus.settings import check_settings, face_model_digest, settings_of
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.catalog import LayoutName, make_layout
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.manifest import MANIFEST, manifest_text
from enface.datasets.outputs import Output
from enface.datasets.raw import read_videos
from enface.datasets.record import (
    STATE_FOLDER,
    CorpusRecord,
    face_model_path,
    is_recorded,
    recorded_zoom,
    write_record,
)
from enface.datasets.splits import validation_clips, with_shares, with_training_split
from enface.datasets.timings import TIMINGS, timings_text
from enface.face.landmarks.weights import fetch_weights
from enface.face.render.settings import Method, ViewSettings
from enface.face.shape.model import FaceModel
from enface.face.tracking.choice import FaceChoice, parse_face, wants_everyone
from enface.media.video import exact_rate
from enface.text.whisper import DEFAULT_WHISPER, require_whisper, whisper_name

Results = Callable[[], Iterator[tuple[Example, ClipResult]]]
_SEGMENT_THRESHOLDS = Thresholds(confidence=0.5, sync=0.75)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """How a run ended. `done` includes the clips of earlier runs, and `new`
    counts the videos that this one worked on.

    `failures` has the causes of the first 500 failed sources; the manifest has them all.
    """

    done: int
    failed: int
    left_out: int
    new: int
    failures: dict[str, str]
    manifest: Path
    report: Path


def prepare(
    folder: PathLike,
    output: PathLike,
    *,
    layout: LayoutName = "folders",
    outputs: str | Sequence[Output] | None = None,
    transcripts: Paths = (),
    tokenizer: PathLike | None = None,
    dataset: str | None = None,
    method: Method = "dynamic",
    face: FaceChoice | Literal["all"] = "largest",
    segment: bool = False,
    min_confidence: float | None = None,
    min_sync: float | None = None,
    transcribe: bool = False,
    whisper: PathLike = DEFAULT_WHISPER,
    language: str | None = None,
    val: float = 0.0,
    test: float = 0.0,
    fps: float | Fraction | None = None,
    face_model: FaceModel | PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Prepared:
    """Frontalize every video below `folder`. Called again, it does only what is unfinished.

    A clip that fails does not raise: see the result. Options not listed are those of `frontalize`.

    Parameters
    ----------
    layout : str
        `folders` (a folder a clip), `auto-avsr`, `av-hubert` or `lrw`.
    transcripts : paths
        Tables with the column `clip`, and `transcript`, `word` or `split`.
    tokenizer : path, optional
        A SentencePiece model, for auto-avsr's token ids or av-hubert's dictionary. Without
        one, it is trained on the transcripts.
    dataset : str, optional
        auto-avsr's name for the set; by default, the folder's.
    segment : bool
        Write a clip for each utterance of each person who is seen saying it.
    min_confidence, min_sync : float, optional
        Leave out clips below these, from 0 to 1. With `segment` they are 0.5 and 0.75 by default.
    transcribe : bool
        Label what has no transcript or subtitles with `whisper`: a size, a name on the model hub,
        or a folder. Without `language`, it is detected for each recording.
    val, test : float
        The shares of the recordings without a split that go in these.
    workers : int, optional
        Processes on this machine; by default, one a core.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the same paths.
    overwrite : bool
        Allow redoing clips under other settings, and replacing files that no run here wrote.
    """
    if workers is not None and (workers < 1 or scheduler is not None):
        raise UsageError("`workers` must be 1 or more, and does not go with `scheduler`")
    source, target = existing_folder(folder).resolve(), Path(output).resolve()
    plan = make_layout(layout, outputs=outputs, dataset=dataset or source.name, tokenizer=tokenizer)
    views = replace(ViewSettings.of(method, face_model), centring=plan.centring, zoom=plan.zoom)
    if plan.fps and fps not in (None, plan.fps):
        raise UsageError(f"`layout={plan.name!r}` is always {plan.fps} fps; leave `fps` out")
    if source.is_relative_to(target):
        raise InputError(f"{output}: holds the videos themselves; choose another `output`")
    fps = plan.fps or fps
    thresholds = _thresholds(min_confidence, min_sync, segment=segment)
    if not (min(val, test) >= 0 and val + test < 1):
        raise UsageError("`val` and `test` must be shares that add up to under 1")
    planner = _planner(plan, face, segment, str(whisper) if transcribe else None, language)
    job = Job(
        scratch=target / STATE_FOLDER / "scratch",
        planner=planner,
        views=replace(views, face_model=None),
        fps=None if fps is None else exact_rate(fps),
        face_model=None if face_model is None else face_model_path(target),
        face_model_digest=face_model_digest(face_model),
    )

    progress("listing", 0, None)
    examples, unreadable = _listed(folder, transcripts, planner, target, val=val, test=test)
    with reserved_folder(output):
        if not is_recorded(target):  # a refusal then leaves the folder as it was
            lists = (Path(output, name) for name in _list_names(plan, examples, target))
            check_targets(lists, overwrite=overwrite)
        if scheduler is None:
            fetch_weights()
        with (
            open_pool(workers or usable_cores(), scheduler) as pool,
            open_ledger(target) as ledger,
            _scratch_folder(job.scratch, output),
        ):
            keeper = ListKeeper(Path(output), job.scratch, ledger, overwrite=overwrite)
            settings = settings_of(job, (val, test))
            is_changed = check_settings(ledger, settings, output, overwrite=overwrite)
            if ledger.settings() == settings:
                # All clips of a corpus must have one size, whichever release began it.
                views = replace(views, zoom=recorded_zoom(target))
            keeper.check(_list_names(plan, unique_names(examples, ledger), target))
            if is_changed:
                keeper.replace_all([])  # they describe files that are about to go
            number = ledger.use_settings(settings)
            write_record(target, CorpusRecord(plan.name, views, source))

            run = CorpusRun(
                target,
                job.scratch,
                ledger,
                number,
                thresholds=thresholds,
                reads_cues=segment or transcribe,
                overwrite=overwrite,
            )
            run.retire(examples)
            examples = unique_names(examples, ledger)
            todo = run.unfinished(examples, progress)
            spare = 1 if scheduler else (workers or usable_cores()) // max(len(todo), 1)
            job = replace(job, views=replace(views, face_model=None), threads=min(max(spare, 1), 4))
            run.work_through(todo, job, pool, progress)

            results = _with_validation(lambda: chain(unreadable, run.results(examples)), plan)
            progress("writing the manifest", 0, None)
            summary = summarize(results())
            page = report_page(source.name, summary, ledger.thumbnail)
            keeper.replace_all(chain(_lists(plan, results, target), [(REPORT, page)]))
    return _prepared(summary, len(todo), Path(output))


def _listed(
    folder: PathLike, transcripts: Paths, planner: Planner, target: Path, *, val: float, test: float
) -> tuple[list[Example], list[tuple[Example, ClipResult]]]:
    """The videos under the names that the layout wants, and a failure for each unread folder."""
    source, unreadable = Path(folder).resolve(), []

    def note(name: str, cause: str) -> None:
        unreadable.append((Example(source, name, name), ClipResult(cause)))

    examples = with_training_split(read_videos(folder, transcripts, skip=target, unreadable=note))
    layout = planner.layout
    if val or test:
        examples = with_shares(examples, val=val, test=test)
    if layout.is_by_word:  # its clips' paths hold their splits, so those must be known now
        held_out = validation_clips(examples)
        examples = [replace(e, split="val") if e.name in held_out else e for e in examples]
    for number, example in enumerate(examples):
        is_plain = planner.segment and layout.is_by_word
        name = example.name.replace("/", "_") if is_plain else layout.wanted_name(example)
        examples[number] = replace(example, folder=source, name=name)
    return examples, unreadable


def _planner(
    layout: Layout,
    face: FaceChoice | Literal["all"],
    segment: bool,
    whisper: str | None,
    language: str | None,
) -> Planner:
    choice: FaceChoice | Literal["all"] = (
        "all" if wants_everyone(face) else parse_face(face, others=["all"])
    )
    if segment and choice not in ("largest", "all", "speaking"):
        raise UsageError("`segment=True` takes everyone who speaks; leave `face` out")
    if language and not whisper:
        raise UsageError("`language` goes with `transcribe=True`")
    if whisper:
        language = require_whisper(language)
        whisper = str(Path(whisper).resolve()) if Path(whisper).is_dir() else whisper_name(whisper)
    return Planner(layout, "all" if segment else choice, segment, whisper, language)


def _thresholds(confidence: float | None, sync: float | None, *, segment: bool) -> Thresholds:
    usual = _SEGMENT_THRESHOLDS if segment else Thresholds()
    for name, value in (("min_confidence", confidence), ("min_sync", sync)):
        if value is not None and not 0 <= value <= 1:
            raise UsageError(f"`{name}` must be from 0 to 1, not {value}")
    return Thresholds(
        usual.confidence if confidence is None else confidence, usual.sync if sync is None else sync
    )


def _with_validation(results: Results, layout: Layout) -> Results:
    """No recipe trains without a validation split, so a corpus that lacks one is given one."""
    if not isinstance(layout, Recipe) or layout.is_by_word:
        return results
    done = [clip for clip, result in results() if not result.cause]
    held_out = validation_clips([clip for clip in done if clip.words] or done)
    if held_out:
        logger.warning("there is no val split, so %d training clips make one", len(held_out))
    return lambda: (
        (replace(clip, split="val") if clip.name in held_out else clip, result)
        for clip, result in results()
    )


def _list_names(layout: Layout, examples: Sequence[Example], target: Path) -> Iterator[str]:
    yield from (name for name, _ in layout.lists(examples, target))
    yield from (MANIFEST, REPORT)


def _lists(layout: Layout, results: Results, target: Path) -> Iterator[tuple[str, str | bytes]]:
    """The layout's lists, and then the manifest, whose presence says that they are whole."""
    done = [clip for clip, result in results() if not result.cause]
    for notice in layout.notices(done):
        logger.warning("%s", notice)
    for name, lines in layout.lists(done, target):
        yield name, lines() if callable(lines) else "".join(f"{line}\n" for line in lines)
    if any(clip.timed for clip in done):
        yield TIMINGS, timings_text(done)
    del done
    yield MANIFEST, manifest_text(manifest_row(*clip) for clip in results())


def _prepared(summary: Summary, new: int, output: Path) -> Prepared:
    failures = {example.file: result.cause for example, result in summary.failures}
    return Prepared(
        summary.done,
        summary.failed,
        summary.left_out,
        new,
        failures,
        output / MANIFEST,
        output / REPORT,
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
