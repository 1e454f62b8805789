"""`enface train lipread`: a prepared corpus to a model file."""

import hashlib
import logging
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from enface.choices import parse_name
from enface.errors import InputError, UsageError
from enface.files import PathLike, check_targets
from enface.frontal.renderer import parse_method
from enface.learning.extra import require_speech_extra
from enface.lipreading.corpus import Utterance, prepared_method, read_corpus
from enface.lipreading.framing import FPS, MAX_WINDOW
from enface.lipreading.timings import WORD_WINDOW
from enface.progress import Progress, silent

if TYPE_CHECKING:
    from enface.learning.checkpoint import Check
    from enface.lipreading.network import LipReader

_RATE, _FINE_TUNING_RATE = 4e-3, 5e-4
_VALIDATION_CLIPS = 2000
_MEASURED_CLIPS = 50
_GUIDED_STEPS = 300

logger = logging.getLogger(__name__)


def train_lipread(
    corpus: PathLike,
    output: PathLike,
    *,
    timings: PathLike | None = None,
    start_from: PathLike | None = None,
    labels: PathLike | None = None,
    network: str | None = None,
    width: float | None = None,
    units: str | None = None,
    method: str | None = None,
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
    timings : path, optional
        A table of clip, start_s, end_s and word. With it, both heads are trained.
    start_from : path or "shipped", optional
        A model to fine-tune. A published LRW checkpoint keeps its word head only with `labels`.
    network : "small" or "full", optional
        By default small. `width` replaces its share of the published channels.
    units : "words" or "letters", optional
        Of the sentence head. By default words, unless there are more than 1000 and no timings.
    method : str, optional
        How the views were made, for the model to remember; by default, as `prepare` recorded.
    patience : int
        Stop after this many validations without a better score.
    """
    require_speech_extra("training a lip reader")
    import torch

    from enface.learning import loop
    from enface.learning.muon import Muon
    from enface.learning.store import save_model
    from enface.lipreading import building, objective, published
    from enface.lipreading.batches import Batches, cached_reader
    from enface.lipreading.network import LipReader

    output, method = Path(output), parse_method(method or prepared_method(corpus))
    units = units and parse_name(units, ("words", "letters"), option="--units")
    if min(epochs, batch_size, patience) < 1 or not (learning_rate is None or learning_rate > 0):
        raise UsageError("--epochs, --batch-size, --patience and --learning-rate must be above 0")
    if published.is_checkpoint(output):
        raise UsageError(f"{output}: the model is a safetensors file; name it *.safetensors")
    loop.choose_device(device)
    inputs = [Path(path) for path in (timings, start_from, labels) if path and Path(path).exists()]
    check_targets([output], overwrite=overwrite, sources=inputs)
    earlier = building.earlier_model(start_from, labels)
    design = building.choose_design(network, width, earlier)
    training, validation = _split(read_corpus(corpus, timings), corpus)

    lengths = [len(clip.views()) for clip in _spread(training, _MEASURED_CLIPS)]
    read = cached_reader(max(lengths))
    # The margin lets a clip that is a little longer than those measured be read in one piece.
    window = WORD_WINDOW if timings else min(math.ceil(1.2 * max(lengths)), MAX_WINDOW)
    torch.manual_seed(seed)
    model = LipReader(
        **design, **building.choose_heads(training, units, earlier), window=window, method=method
    )
    if earlier:
        building.take_over(model, earlier)
    _announce(model, training, validation)

    steps_an_epoch = math.ceil(len(training) / batch_size)
    steps = epochs * steps_an_epoch
    plan = loop.Plan(
        steps=steps,
        learning_rate=learning_rate or (_FINE_TUNING_RATE if earlier else _RATE),
        weight_decay=0.05,
        check_every=min(math.ceil(epochs / 10) * steps_an_epoch, max(steps_an_epoch, 500)),
        patience=patience,
        bf16=bf16,
        seed=seed,
    )
    needs_guide = model.sentence_head is not None and not (timings or earlier)
    guided = min(steps // 2, _GUIDED_STEPS) if needs_guide else 0
    listing = [(clip.name, clip.words, clip.timed) for clip in [*training, *validation]]
    identity = [listing, batch_size, start_from and Path(start_from).name]
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    checks = loop.train(
        model,
        plan,
        draw_batch=Batches(model, training, read, size=batch_size, seed=seed, guided_steps=guided),
        loss=partial(objective.loss, model),
        validate=partial(objective.validation_score, model, validation, read),
        make_optimizer=Muon,
        checkpoint=checkpoint,
        data_identity=hashlib.sha256(repr(identity).encode()).hexdigest(),
        device=device,
        workers=loader_threads,
        progress=progress,
    )
    best = min(checks, key=lambda check: check.score)
    model.notes = {"clips": len(training), "step": best.step, "score": best.score, "seed": seed}
    save_model(model, output)
    checkpoint.unlink()
    return checks


def _split(clips: list[Utterance], corpus: PathLike) -> tuple[list[Utterance], list[Utterance]]:
    clips = [clip for clip in clips if clip.split != "test"]
    if long := {clip for clip in clips if clip.is_longer(MAX_WINDOW)}:
        logger.warning("%s: leaving out %d clips of over %d s", corpus, len(long), MAX_WINDOW / FPS)
        clips = [clip for clip in clips if clip not in long]
    training = [clip for clip in clips if clip.split == "train"]
    validation = [clip for clip in clips if clip.split == "val"]
    if len(training) < 2:
        raise InputError(f"{corpus}: has {len(training)} clips to train on, and needs at least 2")
    if not validation:
        validation = _spread(training, math.ceil(len(training) / 10))
        held_out = set(validation)
        training = [clip for clip in training if clip not in held_out]
        logger.info("%s: has no val split, so a tenth of the clips is held out", corpus)
    return training, _spread(validation, _VALIDATION_CLIPS)


def _spread(clips: Sequence[Utterance], count: int) -> list[Utterance]:
    """Up to `count` clips from all over the list, the same ones whatever the seed."""
    return [clips[k] for k in sorted(np.random.default_rng(0).permutation(len(clips))[:count])]


def _announce(model: "LipReader", training: list[Utterance], validation: list[Utterance]) -> None:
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
