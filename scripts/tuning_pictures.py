"""The trials of `tune.py` for the stages that look at pictures."""

import itertools
import tempfile
from pathlib import Path

import covers_by_group
import cv2
import hallucination_video
import numpy as np
import other_frames
import people as people_benchmark
import stillness as stillness_benchmark
from covered_mouth import paint

import enface
from enface.core.tables import read_table
from enface.evaluation.frontal.pairs import METHODS, score_pair
from enface.face.tracking.shots import ShotFinder
from enface.media.frame import Frame
from enface.media.video import Video

VALIDATION_SPEAKERS = ["s2", "s3", "s4", "s16", "s23"]
DISSOLVE_FRAMES = 20


def one_for_each_person(clips):
    return list({clip.parent: clip for clip in clips}.values())


def shots(clips, data):
    """Clips joined by cuts and dissolves. Some have a jump cut, and some a flash."""
    show, changes = [], []
    for number, clip in enumerate(one_for_each_person(clips)):
        frames = [cv2.resize(frame.pixels, (160, 160)) for frame in Video(clip, fps=25)]
        if len(frames) < 3 * DISSOLVE_FRAMES:
            continue
        if show and number % 3 == 0:
            for k in range(DISSOLVE_FRAMES):
                share, old = k / DISSOLVE_FRAMES, show[k - DISSOLVE_FRAMES]
                show[k - DISSOLVE_FRAMES] = cv2.addWeighted(old, 1 - share, frames[k], share, 0)
            changes.append(range(len(show) - DISSOLVE_FRAMES, len(show) + 1))
            del frames[:DISSOLVE_FRAMES]
        elif show:
            changes.append([len(show)])
        if number % 3 == 1:
            del frames[20:35]
            changes.append([len(show) + 20])
        else:
            frames[12] = cv2.add(frames[12], (70, 70, 70))
        show += frames

    def score():
        finder = ShotFinder()
        for index, pixels in enumerate(show):
            finder.add(Frame(index, index / 25, pixels))
        cuts = {round(25 * cut) for cut in finder.shots(np.arange(len(show)) / 25).cuts}
        return {
            f"changes found, of {len(changes)}": sum(not cuts.isdisjoint(c) for c in changes),
            "false cuts": len(cuts.difference(*changes)),
        }

    return score


def with_a_loss(before, after):
    """A face blurs beyond recognition for a second, and then a face is in its place."""
    one, other = (cv2.blur(frame, (60, 60)) for frame in (before[12], after[-12]))
    blurs = (cv2.addWeighted(one, 1 - k / 24, other, k / 24, 0) for k in range(25))
    return [*before[:12], *blurs, *after[-12:]]


def people(clips, data):
    close_ups = [(clip.parent.name, people_benchmark.close_up(clip)) for clip in clips]
    close_ups = [pair for pair in close_ups if len(pair[1]) >= people_benchmark.SHOT_FRAMES]
    scenes = [[frame for frame, _ in close_up] for _, close_up in close_ups]
    scenes += people_benchmark.turning_heads(data)
    scenes += people_benchmark.interviewers(data, VALIDATION_SPEAKERS, np.random.default_rng(0))
    firsts = list({person: [f for f, _ in frames] for person, frames in close_ups}.values())
    scenes += [with_a_loss(frames, frames) for frames in firsts]
    for _, close_up in close_ups:  # after a cut, a hand is over the mouth
        covered = [paint(*pair, "fingers", 0) for pair in close_up[-10:]]
        scenes.append([frame for frame, _ in close_up[:10]] + [0 * covered[0]] * 5 + covered)
    studio = [min(data.glob(f"grid/others/{name}_*")) for name in VALIDATION_SPEAKERS]
    sitters = [[frame for frame, _ in people_benchmark.close_up(clip)] for clip in studio]
    swaps = list(itertools.starmap(with_a_loss, itertools.permutations(sitters, 2)))
    mouths = [[people_benchmark.mouth_alone(*pair) for pair in c[:15]] for _, c in close_ups]

    def score():
        ids, merged = people_benchmark.across_cuts(close_ups, np.random.default_rng(0))
        counts = [len(people_benchmark.people_in(frames)) for frames in (*scenes, *mouths)]
        return {
            f"people split, of {len(scenes)}": sum(n > 1 for n in counts[: len(scenes)]),
            f"swaps missed, of {len(swaps)}": sum(
                len(people_benchmark.people_in(frames)) < 2 for frames in swaps
            ),
            "ids a person over cuts": ids,
            "ids with two people": merged,
            f"mouths taken for faces, of {len(mouths)}": sum(n > 0 for n in counts[len(scenes) :]),
        }

    return score


def covers(clips, data):
    def score():
        found = [
            covers_by_group.rates(clip, n) for n, clip in enumerate(one_for_each_person(clips))
        ]
        shares = {name: np.concatenate([own[name] for own in found]) for name in found[0]}
        return {f"{name}, %": 100 * float(values.mean()) for name, values in shares.items()}

    return score


def stillness(clips, data):
    def score():
        with tempfile.TemporaryDirectory() as folder:
            found = stillness_benchmark.trials(one_for_each_person(clips), Path(folder))
        return {f"{name}, %": 100 * float(np.mean(values)) for name, values in found.items()}

    return score


def views(clips, data):
    labels = read_table(data / "faces/pointing04/labels.tsv", ["file"])
    level = [row for row in labels if row["series"] == "2" and row.number("tilt") == 0]
    frontal = {row["person"]: row.path("file") for row in level if row.number("pan") == 0}
    pairs = [(row.path("file"), frontal[row["person"]]) for row in level if row.number("pan")]
    heads = list(other_frames.swinging_heads(data, VALIDATION_SPEAKERS))

    talks = [enface.Clip(clip) for clip in clips]

    def from_frontal(clip):
        """How far the mouth views of turned frames are from that of the most frontal one."""
        motion = clip.follow()
        yaws = np.where(motion.poses.confidence > 0.6, abs(motion.poses.angles[:, 0]), np.nan)
        if not np.any(yaws < 15):
            return []
        mouths = np.array([own.pixels["mouth"] for _, own in clip.views(motion, "mouth")], float)
        return np.sqrt(
            np.square(mouths[yaws > 25] - mouths[np.nanargmin(yaws)]).mean(axis=(1, 2, 3))
        )

    def score():
        rendered = []
        for clip, is_turned, truth in heads:
            for frame, own in clip.views(clip.follow(), other_frames.VIEWS):
                if is_turned[frame.index]:
                    rendered.append(other_frames.scores(own, truth, frame.index))
        photos = np.vstack([score_pair(*pair)[0] for pair in pairs]).mean(axis=0)
        return {
            "ZNCC on photos": float(photos[METHODS.index("dynamic")]),
            "error of real turned frames": float(
                np.concatenate(list(map(from_frontal, talks))).mean()
            ),
            "ZNCC on synthetic heads": float(np.mean(rendered, axis=0)[0]),
            "error of their filled pixels": float(np.mean(rendered, axis=0)[1]),
        }

    return score


def video(clips, data):
    """CLIPS must here be lone talkers of 20 s or more."""
    folder = tempfile.TemporaryDirectory()

    def score():
        pairs = itertools.pairwise([*clips, clips[0]])
        rows = [hallucination_video.trial(Path(folder.name), *pair) for pair in pairs]
        return {
            name: float(np.mean([row[name][0] for row in rows])) for name in ("PSNR", "flicker")
        }

    return score
