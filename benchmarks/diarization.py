"""Who speaks when, through `enface.speakers`, on made-up dialogues and shows of real talkers.

    python benchmarks/diarization.py FOLDER VIDEO... [--pictures 30] [--set merge_odds=2]

The videos show one person each: clips in a folder a person, and long recordings. FOLDER keeps the
cases, which `dialogues.py` describes. The diarization error rate needs pyannote.metrics, and has no
collar. The embedding alone is the timeline without faces. For the lips alone, see `by_lips`.
"""

import argparse
import ast
import itertools
import logging
from collections import defaultdict
from pathlib import Path

import numpy as np
from dialogues import face_numbers, make_cases
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

import enface
from enface.media.audio import Sound
from enface.timeline import rules
from enface.timeline.arrays import timeline_of_arrays
from enface.timeline.diarization import forward_backward
from enface.timeline.steps import by_frame
from enface.timeline.turns import runs

FRAME_RATE = 50


def by_frames(turns, frames):
    """Each frame's faces. Zero stands for a speaker without one."""
    faces = [set() for _ in range(frames)]
    for turn in turns:
        for own in faces[round(turn.start * FRAME_RATE) : round(turn.end * FRAME_RATE)]:
            own.add(turn.face or 0)
    return faces


def by_lips(timeline):
    """The same hidden Markov model with a state for each face, and one for everyone unseen."""
    numbers, steps = timeline._faces.numbers, timeline._steps
    scores = np.zeros((len(steps.speech), len(numbers) + 1))
    for track in timeline._tracks:
        scores[track.steps, numbers.index(track.face)] += track.expected(track.evidence)
    costs = np.interp(
        steps.speech, [0, 1], [rules.TURNS.change_in_pause_cost, rules.TURNS.change_cost]
    )
    chances = by_frame(forward_backward(np.exp(scores), np.exp(-costs)), len(timeline.times))
    return np.where(timeline.speech > 0.5, chances.argmax(axis=1).astype(str), "")


def annotation(spans):
    found = Annotation()
    for number, (start, end, name) in enumerate(spans):
        found[Segment(start, end), number] = name
    return found


def of_labels(labels):
    names = sorted(set(labels) - {""})
    return annotation(
        (a / FRAME_RATE, b / FRAME_RATE, k) for k in names for a, b in runs(labels == k)
    )


def of_turns(turns):
    return annotation((turn.start, turn.end, turn.speaker) for turn in turns)


def score(clip, case, shares, errors):
    heard = clip._using(clip.settings, audio=case.sound)
    result, numbers = enface.speakers(heard), face_numbers(clip, case)
    found, kept = by_frames(result.turns, len(case.speaker)), np.zeros(len(case.speaker), bool)
    for segment in enface.segment(heard):
        if not segment.cause and segment.sync >= 0.75:
            kept[slice(*(max(round(time * FRAME_RATE), 0) for time in segment.heard))] = True
    for frame in np.flatnonzero(case.speaker != ""):
        kind, faces = case.kind[frame], found[frame]
        if kind == "unseen":
            shares["an unseen person's speech given to a face"].append(any(faces))
            shares["an unseen person's speech kept by `segment`"].append(kept[frame])
        else:
            is_right = len(faces) == 1 and faces <= numbers[case.speaker[frame]]
            shares[f"the right face and no other: {kind}"].append(is_right)
            if kind != "cutaway":
                shares["seen speech kept by `segment`"].append(kept[frame])
    alone = timeline_of_arrays(Sound(case.sound).read_mono(16000), {}, seconds=clip.seconds)
    # Turns bridge short pauses, which the truth does not, so only its speech is scored.
    truth = of_labels(case.speaker)
    for name, hypothesis in (
        ("lips and embedding", of_turns(result.turns)),
        ("the embedding alone", of_turns(alone.turns)),
        ("the lips alone", of_labels(by_lips(result.timeline))),
    ):
        errors[name](truth, hypothesis, uem=Timeline(truth.itersegments()).support())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--pictures", type=int, default=30, help="of each kind")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for name, value in (text.split("=") for text in arguments.set):
        groups = (rules.VOICES, rules.LIPS, rules.OWNERS, rules.TURNS)
        group = next(group for group in groups if hasattr(group, name))
        object.__setattr__(group, name, ast.literal_eval(value))
    shares, errors, count = defaultdict(list), defaultdict(DiarizationErrorRate), 0
    cases = make_cases(arguments.folder, arguments.videos, arguments.pictures)
    for video, own in itertools.groupby(cases, lambda case: case.video):
        with enface.Clip(video) as clip:
            for case in own:
                score(clip, case, shares, errors)
                count += 1
    print(f"| of {count} cases | % |\n| --- | --- |")
    for name, each in sorted(shares.items()):
        print(f"| {name} | {100 * np.mean(each):.1f} |")
    for name, metric in errors.items():
        print(f"| diarization error rate: {name} | {100 * abs(metric):.1f} |")


if __name__ == "__main__":
    main()
