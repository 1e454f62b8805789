"""`enface.prepare`: a folder of videos to a training corpus."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from pathlib import Path

from enface.corpus.job import Job
from enface.corpus.ledger import Ledger, content_digest, open_ledger
from enface.corpus.lists import ListKeeper
from enface.corpus.pools import open_pool
from enface.corpus.report import REPORT, Summary, report_page, summarize
from enface.corpus.results import ClipResult, manifest_row
from enface.corpus.run import CorpusRun, unique_names
from enface.datasets.example import Example
from enface.datasets.layouts.auto_avsr import AutoAvsr
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.catalog import LayoutName, make_layout
from enface.datasets.manifest import MANIFEST, manifest_text
from enface.datasets.raw import read_videos
from enface.datasets.record import (
    STATE_FOLDER,
    CorpusRecord,
    face_model_path,
    is_recorded,
    write_record,
)
from enface.errors import InputError, UsageError
from enface.files import DISK_FULL, PathLike, Paths, check_targets, existing_folder
from enface.frontal.outputs.names import Output
from enface.landmarks.weights import fetch_weights
from enface.media.video import exact_rate
from enface.progress import Progress, silent
from enface.render.settings import Method, ViewSettings
from enface.shape.model import FaceModel
from enface.spelling import is_on_command_line, option
from enface.staging import clear_leftovers, reserved_folder
from enface.threads import usable_cores
from enface.tracking.choice import FaceChoice, parse_face

Results = Callable[[], Iterator[tuple[Example, ClipResult]]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """How a run ended. `done` includes the clips of earlier runs, and `new` does not.

    `failures` has the causes of the first 500 failed sources; the manifest has them all.
    """

    done: int
    failed: int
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
    face: FaceChoice = "largest",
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
        A SentencePiece model, for auto-avsr's token ids or av-hubert's dictionary.
    dataset : str, optional
        auto-avsr's name for the set; by default, the folder's.
    workers : int, optional
        Processes on this machine; by default, one a core.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the same paths.
    overwrite : bool
        Allow redoing clips under other settings, and replacing files that no run here wrote.
    """
    if workers is not None and (workers < 1 or scheduler is not None):
        raise UsageError(
            f"{option('workers')} must be 1 or more, and does not go with {option('scheduler')}"
        )
    source, target = existing_folder(folder).resolve(), Path(output).resolve()
    plan = make_layout(layout, outputs=outputs, dataset=dataset or source.name, tokenizer=tokenizer)
    views = replace(ViewSettings.of(method, face_model), centring=plan.centring)
    if plan.fps and fps not in (None, plan.fps):
        raise UsageError(
            f"{option('layout', plan.name)} is always {plan.fps} fps; leave {option('fps')} out"
        )
    if source.is_relative_to(target):
        raise InputError(
            f"{output}: holds the videos themselves; choose another {option('output')}"
        )
    fps = plan.fps or fps
    job = Job(
        scratch=target / STATE_FOLDER / "scratch",
        layout=plan,
        views=replace(views, face_model=None),
        face=parse_face(face),
        fps=None if fps is None else exact_rate(fps),
        face_model=None if face_model is None else face_model_path(target),
        face_model_digest=_digest(face_model),
        on_command_line=is_on_command_line(),
    )

    progress("listing", 0, None)
    examples, unreadable = _listed(folder, transcripts, plan, target)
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
            is_changed = _check_settings(ledger, _settings(job), output, overwrite=overwrite)
            keeper.check(_list_names(plan, unique_names(examples, ledger), target))
            if is_changed:
                keeper.replace_all([])  # they describe files that are about to go
            number = ledger.use_settings(_settings(job))
            write_record(target, CorpusRecord(plan.name, views, source))

            run = CorpusRun(target, job.scratch, ledger, number, overwrite=overwrite)
            run.retire(examples)
            examples = unique_names(examples, ledger)
            todo = run.unfinished(examples, progress)
            run.work_through(todo, job, pool, progress)

            def results() -> Iterator[tuple[Example, ClipResult]]:
                return chain(unreadable, run.results(examples))

            progress("writing the manifest", 0, None)
            summary = summarize(results())
            page = report_page(source.name, summary, ledger.thumbnail)
            keeper.replace_all(chain(_lists(plan, results, target), [(REPORT, page)]))
    return _prepared(summary, len(todo), Path(output))


def _listed(
    folder: PathLike, transcripts: Paths, layout: Layout, target: Path
) -> tuple[list[Example], list[tuple[Example, ClipResult]]]:
    """The videos under the names that the layout wants, and a failure for each unread folder."""
    source, unreadable = Path(folder).resolve(), []

    def note(name: str, cause: str) -> None:
        unreadable.append((Example(source, name, name), ClipResult(cause)))

    examples = read_videos(folder, transcripts, skip=target, unreadable=note)
    for number, example in enumerate(examples):
        examples[number] = replace(example, folder=source, name=layout.wanted_name(example))
    return examples, unreadable


def _list_names(layout: Layout, examples: Sequence[Example], target: Path) -> Iterator[str]:
    yield from (name for name, _ in layout.lists(examples, target))
    yield from (MANIFEST, REPORT)


def _lists(layout: Layout, results: Results, target: Path) -> Iterator[tuple[str, str]]:
    """The layout's lists, and then the manifest, whose presence says that they are whole."""
    done = [replace(clip, frames=result.frames) for clip, result in results() if not result.cause]
    for notice in layout.notices(done):
        logger.warning("%s", notice)
    for name, lines in layout.lists(done, target):
        yield name, "".join(f"{line}\n" for line in lines)
    del done
    yield MANIFEST, manifest_text(manifest_row(*clip) for clip in results())


def _prepared(summary: Summary, new: int, output: Path) -> Prepared:
    failures = {example.file: result.cause for example, result in summary.failures}
    return Prepared(summary.done, summary.failed, new, failures, output / MANIFEST, output / REPORT)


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


def _digest(face_model: FaceModel | PathLike | None) -> str:
    """That of the model's file."""
    if not isinstance(face_model, FaceModel):
        return "" if face_model is None else content_digest(Path(face_model).read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        face_model.save(path := Path(folder, "model.npz"))
        return _digest(path)


def _settings(job: Job) -> dict[str, object]:
    """What decides a clip's files, under the names that the ledger stores."""
    return {
        "--layout": job.layout.name,
        "--outputs": ",".join(job.layout.outputs),
        "--dataset": job.layout.dataset if isinstance(job.layout, AutoAvsr) else "",
        "--method": job.views.method,
        "--face": job.face,
        "--fps": "" if job.fps is None else str(job.fps),
        "--face-model": job.face_model_digest,
    }


def _check_settings(
    ledger: Ledger, settings: dict[str, object], output: PathLike, *, overwrite: bool
) -> bool:
    """Whether the settings differ from the last run's. Without `overwrite`, they may not."""
    before = ledger.settings() or settings
    changes = [
        f"{option(name[2:].replace('-', '_'))} was {before.get(name) or 'not given'}"
        for name in {**before, **settings}
        if before.get(name) != settings.get(name)
    ]
    if changes and not overwrite:
        raise InputError(
            f"{output}: was prepared with other settings ({'; '.join(changes)}); "
            f"use {option('overwrite', True)} to redo it, or choose another {option('output')}"
        )
    return bool(changes)
