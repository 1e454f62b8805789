"""Finding clips that show the same moment as a clip of an earlier recording.

Only clips of one person, or of lookalikes, are compared. A short window around each peak of a
fingerprint finds the nearest window in an earlier one, which suggests how the two line up. All that
they then have in common must agree.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.corpus.people.fingerprints import CHANNELS, RATE, Fingerprint, fingerprint_name
from enface.corpus.store.facts import Store
from enface.datasets.identity import IDENTITY

_COMPARED_UP_TO = "copies were looked for up to clip"
_WINDOW = np.arange(-12, 13, 3)  # frames around a peak
_LEAST_FRAMES_BETWEEN_PEAKS = 12
_NEAREST_WINDOWS = 2  # that each window suggests
_SLACK_FRAMES = 2  # around a suggested shift
_WINDOWS_AT_ONCE = 128
# A clip is compared with the person's latest ten hours or so, so that time grows with the corpus.
_MOST_WINDOWS_COMPARED = 100_000
_CACHED_FINGERPRINTS = 256


@dataclass(frozen=True)
class CopyRules:
    """Likenesses are correlations. `benchmarks/leaks.py` scores these on the validation clips."""

    window_likeness: float = 0.8
    """That of two windows, for their clips to be compared."""
    sound_mismatch: float = 0.06
    """How far below 1 that of two copies' sound may be over a second. Two takes can come close."""
    mouth_mismatch: float = 0.055
    """The same for their mouths, which count only if one has no sound."""
    most_degrees_apart: float = 12.0
    """With head poses further apart, they are two cameras' views of one moment."""
    least_seconds: float = 0.8
    """Less than this in common is too little to tell."""
    least_shared: float = 0.8
    """The share of the shorter clip that they must have in common."""
    enough_seconds: float = 3.0
    """So much in common is enough, if it is half of the shorter. Long speech is cut anywhere.

    Up to this length, the mismatch that is allowed grows with the root of the time in common.
    """


COPIES = CopyRules()


class _Clip(NamedTuple):
    """Clips sort by the run in which their recording arrived, and then by its name."""

    arrival: int
    stem: bytes
    source: bytes
    id: int
    name: str


Load = Callable[[_Clip], Fingerprint]


def find_copies(store: Store) -> None:
    """Record the copies among the clips that are new since the last call, and of them."""
    database, last = store.database, store.note(_COMPARED_UP_TO) or 0
    query = "SELECT DISTINCT person FROM clips JOIN tracks USING (source, face) WHERE id > ?"
    people, alike = database.column(query, last), defaultdict(list)
    pairs = "SELECT person, other FROM lookalikes WHERE log_odds >= ?"
    for one, other in database.execute(pairs, [IDENTITY.same_if_expected]) if people else ():
        alike[one].append(other)
        alike[other].append(one)

    @lru_cache(_CACHED_FINGERPRINTS)
    def load(clip: _Clip) -> Fingerprint:
        return Fingerprint.from_bytes(store.attachment(clip.source, fingerprint_name(clip.name)))

    is_by_word = store.options.plan.is_by_word
    for person in {*people, *(other for own in people for other in alike[own])}:
        own = _clips_of(store, person)
        clips = sorted([*own, *(c for other in alike[person] for c in _clips_of(store, other))])
        # A recording that was redone is new, and may still be the earlier of two.
        first_new = next((clip for clip in clips if clip.id > last), None)
        asked = {clip for clip in own if first_new and clip >= first_new}
        rows = [
            (copy.id, original.id)
            for copy, original in _copies(clips, asked, load)
            # The clips of two words that follow each other have most of their frames in common,
            # so under different words, only those that start at the same frame are copies.
            if not is_by_word
            or copy.name.split("/")[0] == original.name.split("/")[0]
            or are_copies(load(copy), load(original), 0, slack=0)
        ]
        database.executemany("INSERT OR IGNORE INTO copies VALUES (?, ?)", rows)
    store.set_note(_COMPARED_UP_TO, max(database.value("SELECT max(id) FROM clips") or 0, last))


def are_copies(
    one: Fingerprint, other: Fingerprint, shift: int, *, slack: int = _SLACK_FRAMES
) -> bool:
    """Whether they agree if the other's first frame is this frame of the one, or one beside it."""
    shorter = min(len(one), len(other))
    enough = max(COPIES.enough_seconds * RATE, shorter / 2)
    needed = max(COPIES.least_seconds * RATE, min(COPIES.least_shared * shorter, enough))
    if one.sound.any() and other.sound.any():
        first, second, mismatch = one.sound, other.sound, COPIES.sound_mismatch
    else:
        first, second, mismatch = one.mouth, other.mouth, COPIES.mouth_mismatch
    for start in range(shift - slack, shift + slack + 1):
        begin, end = max(start, 0), min(len(one), start + len(other))
        here, there = slice(begin, end), slice(begin - start, end - start)
        if end - begin < needed:
            continue
        least = 1 - mismatch * min((end - begin) / RATE, COPIES.enough_seconds) ** 0.5
        if _likeness(first[here], second[there]) >= least:
            apart = np.median(one.pose[here] - other.pose[there], axis=0)
            return bool(np.linalg.norm(apart) <= COPIES.most_degrees_apart)
    return False


def _clips_of(store: Store, person: str) -> list[_Clip]:
    """Those that have a fingerprint, which releases up to 0.3 did not keep."""
    rows = store.database.execute(
        """SELECT arrival, source, id, name
        FROM tracks CROSS JOIN clips USING (source, face) CROSS JOIN recordings USING (source)
        WHERE person = ? AND is_present AND EXISTS (
            SELECT 1 FROM attachments WHERE key = CAST(source || x'00' || ? || name AS BLOB))""",
        [person, fingerprint_name("")],
    )
    return [_Clip(run, source.rpartition(b".")[0], source, *rest) for run, source, *rest in rows]


def _copies(clips: Sequence[_Clip], asked: set[_Clip], load: Load) -> set[tuple[_Clip, _Clip]]:
    """The pairs of a clip that is `asked` about and an earlier one."""
    found: set[tuple[_Clip, _Clip]] = set()
    if not asked or clips[0].source == clips[-1].source:
        return found
    suggested = set(_suggestions(clips, asked, lambda clip: load(clip).sound))
    if not all(load(clip).sound.any() for clip in clips):
        suggested.update(_suggestions(clips, asked, lambda clip: load(clip).mouth))
    for copy, original, shift in sorted(suggested):
        if (copy, original) not in found and are_copies(load(copy), load(original), shift):
            found.add((copy, original))
    return found


def _suggestions(
    clips: Sequence[_Clip], asked: set[_Clip], signal_of: Callable[[_Clip], Floats]
) -> Iterator[tuple[_Clip, _Clip, int]]:
    """A clip, one of an earlier recording, and the first's frame at which the second may start."""
    peaks, windows = zip(*(_peaks_and_windows(signal_of(clip)) for clip in clips), strict=True)
    counts = list(map(len, peaks))
    frames, vectors = np.concatenate(peaks), np.concatenate(windows)
    owners = np.repeat(np.arange(len(clips)), counts)
    firsts: dict[bytes, int] = {}  # each recording's first window
    for clip, first in zip(clips, np.cumsum([0, *counts]).tolist(), strict=False):
        firsts.setdefault(clip.source, first)
    limits = np.array([firsts[clip.source] for clip in clips])[owners]
    wanted = np.flatnonzero(np.array([clip in asked for clip in clips])[owners] & (limits > 0))
    for rows in np.array_split(wanted, np.arange(0, len(wanted), _WINDOWS_AT_ONCE))[1:]:
        start, stop = max(limits[rows[0]] - _MOST_WINDOWS_COMPARED, 0), limits[rows[-1]]
        likeness = vectors[rows] @ vectors[start:stop].T
        for own, limit in zip(likeness, limits[rows], strict=True):
            own[limit - start :] = -1
        for _ in range(_NEAREST_WINDOWS):
            nearest = np.arange(len(rows)), likeness.argmax(axis=1)
            is_near = likeness[nearest] >= COPIES.window_likeness
            for row, other in zip(rows[is_near], start + nearest[1][is_near], strict=True):
                yield clips[owners[row]], clips[owners[other]], int(frames[row] - frames[other])
            likeness[nearest] = -1


def _peaks_and_windows(signal: Floats) -> tuple[Ints, Floats]:
    """The frames at which it is strongest, and a unit vector of what lies around each."""
    peaks = _peaks((signal**2).sum(axis=1))
    peaks = peaks[(peaks + _WINDOW[0] >= 0) & (peaks + _WINDOW[-1] < len(signal))]
    windows = signal[peaks[:, None] + _WINDOW].reshape(len(peaks), len(_WINDOW) * CHANNELS)
    return peaks, windows / np.linalg.norm(windows, axis=1, keepdims=True)


def _peaks(power: Floats) -> Ints:
    """The highest that keep their distance. SciPy's `find_peaks` takes 0.6 s to import."""
    tops = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    reach, is_free, kept = _LEAST_FRAMES_BETWEEN_PEAKS - 1, np.ones(len(power), bool), []
    for top in tops[np.argsort(-power[tops])].tolist():
        if is_free[top]:
            kept.append(top)
            is_free[max(top - reach, 0) : top + reach + 1] = False
    return np.array(sorted(kept), int)


def _likeness(one: Floats, other: Floats) -> float:
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))
