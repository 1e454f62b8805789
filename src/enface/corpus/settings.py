"""The settings that decide a corpus's files, and noticing that they have changed."""

import tempfile
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.corpus.job import Job
from enface.corpus.options import ListOptions
from enface.corpus.runner.ledger import Ledger
from enface.corpus.runner.ownership import Fingerprint
from enface.datasets.layouts.auto_avsr import AutoAvsr
from enface.face.shape.model import FaceModel


def face_model_digest(face_model: FaceModel | PathLike | None) -> str:
    """That of the model's file."""
    if not isinstance(face_model, FaceModel):
        return "" if face_model is None else Fingerprint.of(Path(face_model)).digest
    with tempfile.TemporaryDirectory() as folder:
        face_model.save(path := Path(folder, "model.npz"))
        return face_model_digest(path)


def settings_of(job: Job, listing: ListOptions) -> dict[str, object]:
    """What decides a clip's files, by the names of their parameters."""
    layout, whisper = job.layout, job.whisper
    if_given = {
        "segment": job.segment,
        "whisper": whisper and whisper.name,
        "language": (whisper or job.segment) and listing.language,
        "audio_track": job.audio_track,
        "fov": job.fov,
        "from_manifest": job.is_rebuilding,
    }
    has_crop = "crop" in layout.outputs
    crop = {"crop_size": job.crop.size, "crop_margin": job.crop.margin} if has_crop else {}
    return {name: value for name, value in if_given.items() if value} | {
        **crop,
        "layout": layout.name,
        "outputs": ",".join(layout.outputs),
        "dataset": layout.dataset if isinstance(layout, AutoAvsr) else "",
        "method": job.views.method,
        "face": job.face,
        "fps": "" if job.fps is None else str(job.fps),
        "face_model": job.face_model_digest,
    }


def check_settings(
    ledger: Ledger, settings: dict[str, object], output: PathLike, *, overwrite: bool
) -> bool:
    """Whether the settings differ from the last run's. Without `overwrite`, they may not."""
    before = ledger.settings() or settings
    changes = [
        f"`{name}` was {before.get(name) or 'not given'}"
        for name in {**before, **settings}
        if before.get(name) != settings.get(name)
    ]
    if changes and not overwrite:
        raise InputError(
            f"{output}: was prepared with other settings ({'; '.join(changes)}); "
            f"use `overwrite=True` to redo it, or choose another `output`"
        )
    return bool(changes)
