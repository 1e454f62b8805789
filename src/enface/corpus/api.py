"""`enface.prepare`: a folder of videos to a training corpus."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from enface.choices import parse_name, parse_names
from enface.corpus.job import Job
from enface.corpus.layouts.auto_avsr import AutoAvsr
from enface.corpus.layouts.av_hubert import AvHubert
from enface.corpus.layouts.base import Layout
from enface.corpus.layouts.lrw import Lrw
from enface.corpus.ledger import Ledger, ledger_path, open_ledger
from enface.corpus.manifest import write_manifest
from enface.corpus.pools import open_pool
from enface.corpus.records import Entry
from enface.corpus.report import write_report
from enface.corpus.run import MANIFEST, REPORT, Run, unique_names
from enface.corpus.transcripts import Labels
from enface.errors import InputError, UsageError
from enface.files import DISK_FULL, PathLike, Paths, check_targets, existing_folder
from enface.frontal.outputs import DEFAULT_OUTPUTS, OUTPUTS
from enface.frontal.renderer import parse_method
from enface.landmarks.people import FaceChoice, parse_face
from enface.landmarks.weights import fetch_weights
from enface.media.listing import list_media
from enface.media.video import exact_rate
from enface.progress import Progress, silent
from enface.shape.model import as_model
from enface.threads import usable_cores

LAYOUTS = ("folders", "auto-avsr", "av-hubert", "lrw")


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
    layout: str = "folders",
    outputs: str | Sequence[str] | None = None,
    transcripts: Paths = (),
    tokenizer: PathLike | None = None,
    dataset: str | None = None,
    method: str = "dynamic",
    face: FaceChoice = "largest",
    fps: float | Fraction | None = None,
    face_model: PathLike | None = None,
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
        raise UsageError("--workers must be 1 or more, and does not go with --scheduler")
    method, face = parse_method(method), parse_face(face)
    layout = parse_name(layout, LAYOUTS, option="--layout")
    source, target = Path(folder).resolve(), Path(output).resolve()
    plan = _layout(layout, outputs, dataset or source.name, tokenizer)
    if plan.fps and fps not in (None, plan.fps):
        raise UsageError(f"--layout {layout} is always {plan.fps} fps; leave --fps out")
    fps = plan.fps or fps
    rate = None if fps is None else exact_rate(fps)
    existing_folder(folder)
    if source.is_relative_to(target):
        raise InputError(f"{output}: holds the videos themselves; choose another -o")
    as_model(face_model)
    model_path = None if face_model is None else Path(face_model).resolve()
    digest = hashlib.sha256(model_path.read_bytes()).hexdigest()[:16] if model_path else ""
    settings: dict[str, object] = {
        "--layout": layout,
        "--outputs": ",".join(plan.outputs),
        "--dataset": plan.dataset if isinstance(plan, AutoAvsr) else "",
        "--method": method,
        "--face": face,
        "--fps": "" if rate is None else str(rate),
        "--face-model": digest,
    }

    progress("listing", 0, None)
    sources = list_media(folder, skip=target)
    labels = Labels(source, sources, transcripts)
    described = ((s, labels.split(s), labels.transcript(s)) for s in sources)
    wanted = [
        Entry(s, plan.wanted_name(s, split, text), split, text) for s, split, text in described
    ]
    if not ledger_path(target).exists():
        check_targets([Path(output, MANIFEST), Path(output, REPORT)], overwrite=overwrite)
    if scheduler is None:
        fetch_weights()

    with open_pool(workers or usable_cores(), scheduler) as pool, open_ledger(target) as ledger:
        if not overwrite:
            _check_settings(ledger, settings, output)
        run = Run(source, target, ledger, ledger.use_settings(settings), overwrite=overwrite)
        entries = unique_names(wanted, ledger)
        todo = run.unfinished(entries, progress)
        job = Job(source, run.scratch, plan, method, face, rate, model_path, digest)
        try:
            run.work_through(todo, job, pool, progress)
            progress("writing the manifest", 0, None)
            plan.finish(
                lambda: (clip for clip in run.outcomes(entries) if not clip[1].cause), target
            )
            write_manifest(target / MANIFEST, run.outcomes(entries))
            tally = write_report(
                target / REPORT, source.name, run.outcomes(entries), ledger.thumbnail
            )
        except OSError as error:
            if error.errno not in DISK_FULL:
                raise
            raise InputError(
                f"{output}: the disk is full. Finished clips are kept; make room and run again"
            ) from error
        finally:
            shutil.rmtree(run.scratch, ignore_errors=True)
    failures = {entry.source: outcome.cause for entry, outcome in tally.failures}
    return Prepared(
        tally.done, tally.failed, len(todo), failures, Path(output, MANIFEST), Path(output, REPORT)
    )


def _layout(
    name: str, outputs: str | Sequence[str] | None, dataset: str, tokenizer: PathLike | None
) -> Layout:
    if tokenizer is not None and name not in ("auto-avsr", "av-hubert"):
        raise UsageError("--tokenizer goes with --layout auto-avsr or av-hubert")
    wanted = [] if outputs is None else parse_names(outputs, OUTPUTS, option="--outputs")
    pieces = None if tokenizer is None else Path(tokenizer)
    if name == "auto-avsr":
        return AutoAvsr(
            wanted, "".join(c if c.isalnum() or c == "-" else "_" for c in dataset), pieces
        )
    if name == "av-hubert":
        return AvHubert(wanted, pieces)
    return Lrw(wanted) if name == "lrw" else Layout(wanted or DEFAULT_OUTPUTS)


def _check_settings(ledger: Ledger, settings: dict[str, object], output: PathLike) -> None:
    before = ledger.settings() or settings
    changes = [
        f"{option} was {before[option] or 'not given'}"
        for option, value in settings.items()
        if before[option] != value
    ]
    if changes:
        raise InputError(
            f"{output}: was prepared with other settings ({'; '.join(changes)}); "
            "use --overwrite to redo it, or choose another -o"
        )
