"""The trials of `tune.py` for the stages that hold lips against sound."""

import itertools
import time
from dataclasses import replace

import enhancement_real
import numpy as np
from scipy.signal import resample_poly

import enface
from enface.datasets.example import Example
from enface.datasets.sounds import read_sounds
from enface.evaluation.enhancement.metrics import si_sdr
from enface.evaluation.synchrony import trials
from enface.evaluation.synchrony.protocol import read_talks, score_talks
from enface.face.lips.features import VisualFeatures
from enface.timeline.sync.offset import find_offset
from enface.timeline.sync.predictor import load_predictor
from enface.timeline.sync.signals import Signals
from enface.timeline.sync.spectrum import FRAME_RATE, HOP, RATE

PREDICTOR = load_predictor()
MATCHER = trials.Matcher(PREDICTOR)


def talks_of(clips):
    examples = [Example(clip.parents[1], f"{clip.parent.name}/{clip.name}") for clip in clips]
    return read_talks(examples, ["dynamic"])["dynamic"]


def match(clips, data):
    talks = talks_of(clips)
    names = ["real_match", "real_mismatch", "dubbed_match", "dubbed_mismatch", "offset_found"]
    rivals = talks[len(talks) // 2 :] + talks[: len(talks) // 2]

    def matches_if_still(talk):
        jitter = np.random.default_rng(0).normal(0, 0.05, talk.lips.features.shape)
        still = replace(talk.lips, features=jitter * talk.lips.features.std(axis=0))
        return MATCHER.sync(talk.samples, still, talk.seconds).verdict == "match"

    def with_rival(talk, rival):
        other = np.resize(rival.samples, len(talk.samples))
        return talk.samples + other * talk.samples.std() / other.std()

    def score():
        row = next(row for row in score_talks(MATCHER, talks, 0) if row["group"] == "all")
        mixed = map(with_rival, talks, rivals)
        verdicts = [
            MATCHER.sync(m, t.lips, t.seconds).verdict for m, t in zip(mixed, talks, strict=True)
        ]
        return {
            **{f"{name}, %": row[name] for name in names},
            "still lips that match, %": 100 * float(np.mean(list(map(matches_if_still, talks)))),
            "mismatch under a second voice, %": 100 * verdicts.count("mismatch") / len(talks),
        }

    return score


def joined(talks):
    """The talks one after another: their sound, lips and cuts. Each is put in step first."""
    sounds, parts, cuts = [], [], [0.0]
    for talk in talks:
        own = MATCHER.sync(talk.samples, talk.lips, talk.seconds).offset or 0
        length = int(talk.seconds * FRAME_RATE) * HOP
        sounds.append(np.roll(talk.samples[:length], -round(own * RATE)))
        shown = talk.lips.time < length / RATE
        lips = talk.lips
        parts.append((lips.time[shown] + cuts[-1], lips.features[shown], lips.seen[shown]))
        cuts.append(cuts[-1] + length / RATE)
    lips = VisualFeatures(*map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(sounds), lips, cuts[1:]


def spoilt(sound, cuts):
    """Each spoilt sound, and for each moment of the picture when it is heard; NaN if never."""
    yield sound, lambda t: t
    for late in (2, 9):
        yield np.r_[np.zeros(late * RATE), sound], lambda t, late=late: t + late
    for percent in (96, 101):
        yield resample_poly(sound, percent, 100), lambda t, rate=percent / 100: t * rate
    speech = MATCHER.predict(sound).audible_speech()
    quiet = np.convolve(speech, np.ones(15), "valid")[len(speech) // 3 : 2 * len(speech) // 3]
    pause = (len(speech) // 3 + quiet.argmin()) / FRAME_RATE
    for at in (pause, cuts[len(cuts) // 2 - 1]):
        before, after = np.split(sound, [round(at * RATE)])
        yield np.r_[before, np.zeros(RATE // 2), after], lambda t, at=at: t + 0.5 * (t > at)
        yield (
            np.r_[before, after[RATE // 4 :]],
            lambda t, at=at: np.where(t < at, t, np.where(t > at + 0.25, t - 0.25, np.nan)),
        )


def tracing(clips, data):
    talks = talks_of(clips)
    shows = [joined(talks[start::5]) for start in range(5)]
    shorter = [joined(talks[start::12]) for start in range(12)]

    def found(sound, lips, cuts, *, sees_cuts=True):
        heard, seen = MATCHER.predict(sound), cuts[:-1] if sees_cuts else ()
        return find_offset(
            Signals(heard, {1: lips}, PREDICTOR.directions, seconds=cuts[-1], cuts=seen)
        )

    def score():
        wrong = []
        for (sound, lips, cuts), sees_cuts in itertools.product(shows, (True, False)):
            speech = np.flatnonzero(MATCHER.predict(sound).audible_speech() > 0.5) / FRAME_RATE
            for heard, truth in spoilt(sound, cuts):
                _, retiming = found(heard, lips, cuts, sees_cuts=sees_cuts)
                errors = np.abs(retiming.sound_time(speech) - truth(speech))
                is_wrong = (errors > 0.04) | ~retiming.has_sound(speech)
                wrong.append(is_wrong[np.isfinite(errors)].mean())
        dubs = [found(dub[0], *show[1:])[0] for dub, show in itertools.permutations(shorter, 2)]
        row = next(row for row in score_talks(MATCHER, talks, 0) if row["group"] == "all")
        return {
            "speech given to the right face, %": row["right_face"],
            "speech left out of step, %": 100 * float(np.mean(wrong)),
            f"dubs that match, of {len(dubs)}": sum(dub.verdict == "match" for dub in dubs),
        }

    return score


def still(track, name):
    """A track's array, held at the frame in which the lips are nearest together."""
    values = getattr(track, name)
    return np.broadcast_to(values[np.nanargmin(track.lip_opening)], values.shape)


def removal(clips, data):
    (cafe,) = read_sounds([data / "noise/test/blanket_coffee-shop.opus"])
    cases = enhancement_real.conditions(clips, cafe)
    shapes = ("landmarks", "image_landmarks", "expression")
    tracks = {clip: enface.track(clip) for clip in clips}
    tracks |= {
        (clip, "listening"): replace(track, **{name: still(track, name) for name in shapes})
        for clip, track in tracks.items()
    }
    clean, quieter, as_loud = (
        cases[name]
        for name in ("clean (SI-SDR itself)", "a rival 10 dB quieter", "a rival as loud")
    )
    # With another person's picture, both voices must stay.
    strangers = clips[len(clips) // 2 :] + clips[: len(clips) // 2]
    misled = [(other, *case[1:]) for other, case in zip(strangers, as_loud, strict=True)]

    def decibels(clip, mixture, speech, only_seen=False):
        result = enface.enhance_samples(mixture, rate=RATE, track=tracks[clip], only_seen=only_seen)
        return si_sdr(result, speech) - (0 if mixture is speech else si_sdr(mixture, speech))

    def score():
        started = time.process_time()
        alone, rivals, wrong = (
            np.array(list(itertools.starmap(decibels, own)))
            for own in (clean, quieter + as_loud, misled)
        )
        dubs = [
            decibels(other, *case[1:], True) for other, case in zip(strangers, clean, strict=True)
        ]
        unheard = [decibels((clip, "listening"), sound, sound, True) for clip, sound, _ in clean]
        return {
            "lone voices under 20 dB": int((alone < 20).sum()),
            "gain against a rival, dB": float(rivals.mean()),
            f"mixtures harmed, of {len(rivals)}": int((rivals < -1).sum()),
            "harmed under a stranger's picture": int((wrong < -1).sum()),
            "with only_seen: dubs under 20 dB": int(np.less(dubs, 20).sum()),
            "voices left beside a listener": int(np.greater(unheard, 20).sum()),
            "CPU seconds": time.process_time() - started,
        }

    return score
