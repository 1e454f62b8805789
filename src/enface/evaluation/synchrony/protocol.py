"""`enface evaluate sync`: the trials on a folder of clips, by method and by head turn."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from enface.clip import Clip
from enface.core.choices import split_list
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.progress import Progress, silent
from enface.core.tables import markdown_table
from enface.core.threads import serial_libraries
from enface.datasets.example import Example
from enface.datasets.people import person_of_path
from enface.datasets.raw import read_videos
from enface.datasets.sounds import read_clip_sound
from enface.evaluation.common import Scores, limited, scoring, write_scores
from enface.evaluation.synchrony.trials import Matcher, Talk, dialogues, dubbed, offset_errors
from enface.face.geometry.rigid import rotation_from_angles, turn_degrees
from enface.face.render.settings import Method, ViewSettings, parse_method
from enface.timeline.sync.predictor import load_predictor

METHODS: tuple[Method, ...] = ("dynamic", "similarity")
_TOLERATED_ERROR_SECONDS = 0.04  # one frame at 25 a second
_TURNED_DEGREES = 15  # the mean head turn that divides frontal clips from turned ones
_LONG_SECONDS = 2.5  # the length that divides short clips from long ones
_COLUMNS = {
    "method": "method",
    "group": "clips that are",
    "clips": "clips",
    "real_match": "real: match, %",
    "real_mismatch": "real: mismatch, %",
    "dubbed_match": "dubbed: match, %",
    "dubbed_mismatch": "dubbed: mismatch, %",
    "score": "real: score",
    "offsets": "offsets",
    "offset_found": "within 40 ms, %",
    "offset_error_ms": "mean error if found, ms",
    "dialogues": "dialogues",
    "right_face": "right face, %",
}

logger = logging.getLogger(__name__)


@serial_libraries()
def evaluate_sync(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    methods: str | Sequence[Method] = METHODS,
    model: PathLike | None = None,
    audio_track: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Scores:
    """Score `sync` and `speakers`, with a row for each method and each group of clips.

    Parameters
    ----------
    folder
        Clips that each show one person, who is heard speaking. A subfolder holds one person's
        clips, and a clip outside any subfolder counts as a person of its own.
    output
        A folder that gets the rows as scores.csv.
    methods
        The methods of removing head motion to compare.
    model
        A file of `enface train sync`. By default, the shipped lip predictor.
    """
    wanted = list(dict.fromkeys(map(parse_method, split_list(methods) or METHODS)))
    matcher = Matcher(load_predictor(model))
    with scoring(output, limit=limit, overwrite=overwrite):
        talks = read_talks(limited(read_videos(folder), limit), wanted, progress, audio_track)
        if len({talk.person for talk in talks[wanted[0]]}) < 2:
            raise InputError(f"{folder}: needs usable clips of two people or more")
        rows = [
            {"method": method, **row}
            for method in wanted
            for row in score_talks(matcher, talks[method], seed, progress)
        ]
        write_scores(output, rows)
    return rows


def read_talks(
    examples: Sequence[Example],
    methods: Sequence[Method],
    progress: Progress = silent,
    audio_track: int | None = None,
) -> dict[Method, list[Talk]]:
    """Each clip's largest face, as each method sees it. Bad clips are named and left out."""
    talks: dict[Method, list[Talk]] = {method: [] for method in methods}
    for done, example in enumerate(examples, 1):
        try:
            with Clip(example.path, audio_track=audio_track) as clip:
                samples = read_clip_sound(clip)
                motion = clip.fit(clip.choose())
                turn = np.nanmean(turn_degrees(rotation_from_angles(motion.poses.angles)))
                person = person_of_path(example.file) or example.file
                talk = Talk(person, samples, clip._lips(clip.choose()), float(turn), example.path)
                for method in methods:
                    views = ViewSettings.of(method)
                    lips = clip._using(views)._lips(clip.choose())
                    talks[method].append(replace(talk, lips=lips))
        except InputError as error:
            logger.warning("%s; left out", error)
        progress("reading clips", done, len(examples))
    return talks


def score_talks(
    matcher: Matcher, talks: Sequence[Talk], seed: int, progress: Progress = silent
) -> Scores:
    """A row for all the clips, for long and short ones, and for frontal and turned heads."""
    rng = np.random.default_rng(seed)
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def record(talk: Talk, **values: Sequence[float]) -> None:
        length = f"{'over' if talk.seconds >= _LONG_SECONDS else 'under'} {_LONG_SECONDS} s"
        turn = f"turned {'over' if talk.turn >= _TURNED_DEGREES else 'under'} {_TURNED_DEGREES}°"
        for group in ("all", length, turn):
            for name, found in values.items():
                results[group][name] += found

    for done, talk in enumerate(talks, 1):
        real = matcher.sync(talk.samples, talk.lips, talk.seconds)
        others = [result.verdict for result in dubbed(matcher, talk, talks)]
        record(
            talk,
            real_match=[100 * (real.verdict == "match")],
            real_mismatch=[100 * (real.verdict == "mismatch")],
            dubbed_match=[100 * (verdict == "match") for verdict in others],
            dubbed_mismatch=[100 * (verdict == "mismatch") for verdict in others],
            score=[real.score],
            errors=offset_errors(matcher, talk, real.offset or 0.0, rng),
        )
        progress("matching", done, len(talks))
    for dialogue in dialogues(talks, matcher.predict, rng):
        faces = [talk.lips for talk in dialogue.talks]
        turns = matcher.turns(dialogue.samples, faces, dialogue.seconds)
        record(dialogue.talks[0], right_face=[100 * dialogue.share_right(turns)])
    return [_summary(group, results[group]) for group in sorted(results)]


def format_table(rows: Scores) -> str:
    """The rows as a Markdown table."""

    def cell(name: str, value: object) -> str:
        if isinstance(value, float):
            return f"{value:.2f}" if name == "score" else f"{value:.1f}"
        return "-" if value is None else str(value)

    lines = [[cell(name, row[name]) for name in _COLUMNS] for row in rows]
    return markdown_table(list(_COLUMNS.values()), lines)


def _summary(group: str, found: dict[str, list[float]]) -> dict[str, object]:
    def mean(values: Sequence[float]) -> float | None:
        return float(np.mean(values)) if values else None

    errors = found["errors"]
    verdicts = ("real_match", "real_mismatch", "dubbed_match", "dubbed_mismatch", "score")
    return {
        "group": group,
        "clips": len(found["score"]),
        **{name: mean(found[name]) for name in verdicts},
        "offsets": len(errors),
        "offset_found": mean([100 * (error <= _TOLERATED_ERROR_SECONDS) for error in errors]),
        "offset_error_ms": mean([1000 * error for error in errors if error < np.inf]),
        "dialogues": len(found["right_face"]),
        "right_face": mean(found["right_face"]),
    }
