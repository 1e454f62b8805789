"""`enface train lipread`: a prepared corpus to a model file."""

import hashlib
import logging
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from enface.core.choices import parse_name
from enface.core.devices import choose_device
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, existing_file
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.core.threads import serial_libraries
from enface.datasets.example import Example
from enface.datasets.prepared import PreparedCorpus, open_corpus
from enface.datasets.splits import training_and_validation
from enface.face.render.settings import Method
from enface.face.render.views import FPS
from enface.learning.extra import require_speech_extra
from enface.lipreading.framing import MAX_WINDOW
from enface.media.video import Video
from enface.text.words import WORD_WINDOW

if TYPE_CHECKING:
    from enface.learning.checkpoint import Check
    from enface.lipreading.network import LipReader

Units = Literal["words", "letters"]
_UNITS: tuple[Units, ...] = ("words", "letters")
_LOWEST_FPS = 10
_LEARNING_RATE = 4e-3
_FINE_TUNING_LEARNING_RATE = 5e-4
_VALIDATION_CLIPS = 2000
_MEASURED_CLIPS = 50
_FLAT_START_STEPS = 300

logger = logging.getLogger(__name__)


@serial_libraries()
def train_lipread(
    corpus: PathLike,
    output: PathLike,
    *,
    timings: PathLike | None = None,
    start_from: PathLike | None = None,
    labels: PathLike | None = None,
    tokenizer: PathLike | None = None,
    network: Literal["small", "full"] | None = None,
    width: float | None = None,
    units: Units | None = None,
    method: Method | None = None,
    epochs: int = 40,
    batch_size: int = 16,
    learning_rate: float | None = None,
    patience: int = 8,
    bf16: bool = False,
    device: str = "auto",
    loader_threads: int = 0,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> "list[Check]":
    """Train a lip reader on a prepared corpus, and write its best weights to `output`.

    The same call resumes an interrupted run from `<output>.checkpoint`. The test split is not read.

    Parameters
    ----------
    corpus
        A folder that `prepare` wrote, in any layout.
    output
        The .safetensors file to write.
    timings : path, optional
        A table of clip, start_s, end_s and word. With it, both heads are trained.
    start_from : path or "shipped", optional
        A model to fine-tune. A published LRW checkpoint keeps its word head only with `labels`.
        One of auto_avsr needs its `tokenizer`, and only small adapters in it are trained.
    labels
        The list of words of a published LRW checkpoint, one on each line.
    tokenizer
        The SentencePiece .model file of an auto_avsr checkpoint.
    network : "small" or "full", optional
        The size of the network, by default small.
    width
        The number of channels, as a share of the published network's: 0.25 in `small`, and 1 in
        `full`.
    units : "words" or "letters", optional
        Of the sentence head. By default words, unless there are more than 1000 and no timings.
    method : str, optional
        How the views of another tool's corpus were made. Ours record that, for the model to keep.
    epochs
        The number of passes over the training clips.
    batch_size
        The number of clips in a step.
    learning_rate
        The peak learning rate. By default 0.004, or 0.0005 to fine-tune.
    patience : int
        Stop after this many validations without a better score.
    loader_threads
        The number of extra threads that read and augment the clips.
    """
    require_speech_extra("training a lip reader")
    import torch

    from enface.learning import loop
    from enface.learning.checkpoint import checkpoint_of
    from enface.learning.muon import Muon
    from enface.learning.store import save_model
    from enface.lipreading.checkpoints import is_checkpoint
    from enface.lipreading.network import LipReader
    from enface.lipreading.open.network import OpenReader
    from enface.lipreading.training import building, objective
    from enface.lipreading.training.adapting import adapt
    from enface.lipreading.training.batches import Batches, cached_reader, read_views

    output, prepared = Path(output), open_corpus(corpus, method)
    units = units and parse_name(units, _UNITS, parameter="units")
    counts = {"epochs": epochs, "batch_size": batch_size, "patience": patience}
    for name, value in {**counts, "learning_rate": learning_rate}.items():
        if value is not None and not value > 0:
            raise UsageError(f"`{name}` must be above 0, not {value}")
    if is_checkpoint(output):
        raise UsageError(f"{output}: the model is a safetensors file; name it *.safetensors")
    choose_device(device)
    inputs = [Path(path) for path in (timings, start_from, labels) if path and Path(path).exists()]
    with reserved_file(output, overwrite=overwrite, sources=inputs):
        earlier = building.earlier_model(start_from, labels, tokenizer)
        if isinstance(earlier, OpenReader) and (network or width or units or timings):
            raise UsageError(
                f"{start_from}: is adapted as it is, from transcripts alone; leave out "
                "`network`, `width`, `units` and `timings`"
            )
        training, validation = _split(prepared, timings)
        steps_an_epoch = math.ceil(len(training) / batch_size)
        plan = loop.Plan(
            steps=epochs * steps_an_epoch,
            learning_rate=learning_rate
            or (_FINE_TUNING_LEARNING_RATE if earlier else _LEARNING_RATE),
            weight_decay=0.05,
            check_every=min(math.ceil(epochs / 10) * steps_an_epoch, max(steps_an_epoch, 500)),
            patience=patience,
            bf16=bf16,
            seed=seed,
        )
        listing = [(clip.name, clip.words, clip.timed) for clip in [*training, *validation]]
        identity = [listing, batch_size, start_from and Path(start_from).name]
        checkpoint = checkpoint_of(output)
        run: dict[str, Any] = {
            "checkpoint": checkpoint,
            "data_identity": hashlib.sha256(repr(identity).encode()).hexdigest(),
            "device": device,
            "progress": progress,
        }
        torch.manual_seed(seed)
        model: LipReader | OpenReader
        if isinstance(earlier, OpenReader):
            model = earlier
            checks = adapt(model, training, validation, plan, batch_size=batch_size, **run)
        else:
            assert earlier is None or isinstance(earlier, LipReader)
            design = building.choose_design(network, width, earlier)
            lengths = [len(read_views(clip)) for clip in _spread(training, _MEASURED_CLIPS)]
            # The margin lets a clip a little longer than those measured be read in one piece.
            window = WORD_WINDOW if timings else min(math.ceil(1.2 * max(lengths)), MAX_WINDOW)
            heads = building.choose_heads(training, units, earlier)
            model = LipReader(**design, **heads, window=window, method=prepared.views.method)
            if earlier:
                building.take_over(model, earlier)
            _announce(model, training, validation)
            needs_guide = model.sentence_head is not None and not (timings or earlier)
            guided = min(plan.steps // 2, _FLAT_START_STEPS) if needs_guide else 0
            read = cached_reader(max(lengths))
            checks = loop.train(
                model,
                plan,
                draw_batch=Batches(
                    model, training, read, size=batch_size, seed=seed, guided_steps=guided
                ),
                loss=partial(objective.loss, model),
                validate=partial(objective.validation_score, model, validation, read),
                make_optimizer=Muon,
                workers=loader_threads,
                **run,
            )
        model.views = prepared.views

        best = min(checks, key=lambda check: check.score)
        model.notes |= {
            "clips": len(training),
            "step": best.step,
            "score": best.score,
            "seed": seed,
        }
        save_model(model, output)
        checkpoint.unlink()
    return checks


def _split(corpus: PreparedCorpus, timings: PathLike | None) -> tuple[list[Example], list[Example]]:
    """The clips to train and to validate on, of those that have words and fit the network."""
    listed, root = corpus.for_training(timings=timings), corpus.root
    clips = [clip for clip in listed if clip.words]
    if not clips:
        raise InputError(
            f"{root}: no clip in the train or val split has a transcript; "
            f"prepare it with a table of `transcripts`"
        )
    if untold := len(listed) - len(clips):
        logger.warning("%s: leaving out %d clips that have no transcript", root, untold)
    for clip in clips:
        existing_file(clip.path)
    if long := set(filter(_is_too_long, clips)):
        logger.warning("%s: leaving out %d clips of over %d s", root, len(long), MAX_WINDOW / FPS)
    training, validation = training_and_validation([c for c in clips if c not in long], root)
    if validation[0].split != "val":
        logger.info("%s: has no val split, so a tenth of the clips is held out", root)
    return training, _spread(validation, _VALIDATION_CLIPS)


def _is_too_long(clip: Example) -> bool:
    if clip.frames / _LOWEST_FPS <= MAX_WINDOW / FPS:  # the manifest spares opening most clips
        return False
    return (Video(clip.path, fps=FPS).expected_frames or 0) > MAX_WINDOW


def _spread(clips: Sequence[Example], count: int) -> list[Example]:
    """Up to `count` clips from all over the list, the same ones whatever the seed."""
    return [clips[k] for k in sorted(np.random.default_rng(0).permutation(len(clips))[:count])]


def _announce(model: "LipReader", training: list[Example], validation: list[Example]) -> None:
    vocabulary = model.vocabulary
    heads = [f"{len(model.words)} isolated words"] if model.words else []
    if vocabulary.units:
        grammar = f" in a grammar of {len(vocabulary.slots)} slots" if vocabulary.slots else ""
        kind = "letters" if vocabulary.spelled else "words"
        heads.append(f"sentences of {len(vocabulary.units)} {kind}{grammar}")
    logger.info(
        "learning %s from %d clips; validating on %d",
        " and ".join(heads),
        len(training),
        len(validation),
    )
