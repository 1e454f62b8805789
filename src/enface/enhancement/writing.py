"""Separating a whole recording, into files or into memory."""

import copy
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from enface.core.arrays import Floats
from enface.core.progress import Progress
from enface.enhancement.assignment import Removal
from enface.enhancement.preparing import Prepared
from enface.enhancement.report import EnhanceReport, Tally
from enface.enhancement.result import Enhanced
from enface.enhancement.separation import separate
from enface.media.audio import Sound
from enface.media.container import open_input
from enface.media.encoding import HeldSound, write_sound
from enface.media.rewriting import NewSound, rewrite, without_padding
from enface.media.video import Video

SOUND_FORMATS = (".wav", ".flac")
_NEXT_TO_NOTHING = 0.05  # of the power
_MOST_NAMED = 12  # stretches in one warning
# Sound before the first frame is cut off only if it is too short to hold a word.
_LEAD_IN_SECONDS = 0.1

logger = logging.getLogger(__name__)


def write_results(
    prepared: Prepared,
    sound: Sound,
    video: Video | None,
    removal: Removal,
    targets: Sequence[Path],
    progress: Progress,
) -> list[EnhanceReport]:
    """Each voice goes to its own target and the rest to any further one, or all to one video."""
    faces, start = prepared.faces, _start(sound, targets[0])
    has_tracks = prepared.only is None and targets[0].suffix.lower() not in SOUND_FORMATS
    keeps_rest = has_tracks or len(targets) > len(faces)
    with _separated(prepared, sound, removal, start, keeps_rest, progress) as (held, reports):
        if has_tracks:
            assert video is not None
            titles = [*(f"face {face}" for face in faces), "rest"]
            _write_tracks(video, targets[0], sound, dict(zip(titles, held, strict=True)), start)
        else:
            for target, blocks in zip(targets, held, strict=False):
                _write(video, target, sound, blocks, start)
    paths = [targets[0]] * len(faces) if has_tracks else targets
    reports = [replace(report, path=path) for report, path in zip(reports, paths, strict=False)]
    for report in reports:
        _warn(str(report.path), report, is_one_of_several=prepared.only is None)
    return reports


def results_in_memory(
    prepared: Prepared, sound: Sound, removal: Removal, progress: Progress
) -> Enhanced:
    with _separated(prepared, sound, removal, 0.0, True, progress) as (held, reports):
        *voices, rest = (part.read(0, sys.maxsize) for part in held)
    for report in reports:
        _warn(str(sound.path), report, is_one_of_several=prepared.only is None)
    return Enhanced(reports, sound.rate, None, voices, rest)


@contextmanager
def _separated(
    prepared: Prepared,
    sound: Sound,
    removal: Removal,
    start: float,
    keeps_rest: bool,
    progress: Progress,
) -> Iterator[tuple[list[HeldSound], list[EnhanceReport]]]:
    """Each face's voice and then the rest, from `start` on the picture's clock; and the reports."""
    enhancer, talkers, only, has_face = prepared
    tallies = {face: Tally(sound.rate, face) for face in prepared.faces}
    with open_input(sound.path) as container:
        total, done = round((container.duration or 0) / 1e6) or None, 0
    with ExitStack() as stack:
        *voices, rest = (
            stack.enter_context(closing(HeldSound(sound.channels))) for _ in range(len(tallies) + 1)
        )
        progress("cleaning, seconds", done, total)
        blocks = sound.blocks(start=sound.zero + start)
        for parts in separate(
            enhancer, blocks, talkers, rate=sound.rate, start=start, removal=removal, only=only
        ):
            for (face, tally), voice in zip(tallies.items(), voices, strict=True):
                tally.add(parts)
                voice.add(parts.kept[face])
            if keeps_rest:
                rest.add(parts.noise + parts.others)
            done += parts.noise.shape[1]
            progress("cleaning, seconds", round(done / sound.rate), total)
        reports = [
            replace(tally.report(face if has_face else None), audio_track=sound.track)
            for face, tally in tallies.items()
        ]
        yield [*voices, rest], reports


def _start(sound: Sound, target: Path) -> float:
    """When the result begins, on the picture's clock. A sound file cannot start late."""
    start = sound.start - sound.zero
    if target.suffix.lower() not in SOUND_FORMATS:
        return start
    if start > -_LEAD_IN_SECONDS:
        return 0.0
    logger.warning("%s: starts %.2f s before the first frame, as its input", target, -start)
    return start


def _write(
    video: Video | None, path: Path, like: Sound, blocks: Iterable[Floats], start: float
) -> None:
    if video is None or path.suffix.lower() in SOUND_FORMATS:
        write_sound(path, blocks, rate=like.rate, layout=like.layout, depth=like.depth)
    else:  # the other tracks still hold what was removed
        new = NewSound(like, without_padding(blocks, like), start)
        rewrite(video, path, sounds=[new], keeps_other_sounds=False)


def _write_tracks(
    video: Video, path: Path, sound: Sound, tracks: dict[str, HeldSound], start: float
) -> None:
    like = copy.copy(sound)
    # A track that had to be turned down would no longer add up with the others.
    would_clip = max(held.peak for held in tracks.values()) > 1
    like.depth = "float" if would_clip or sound.depth in ("32", "float") else "24"
    sounds = [
        NewSound(like, without_padding(held, sound), start, title) for title, held in tracks.items()
    ]
    rewrite(video, path, sounds=sounds, keeps_other_sounds=False)


def _warn(name: str, report: EnhanceReport, *, is_one_of_several: bool) -> None:
    if report.kept < _NEXT_TO_NOTHING:
        is_noise = report.noise > report.other_voices
        cause = "music and song count as noise" if is_noise else f"face {report.face} hardly speaks"
        logger.warning("%s: next to nothing is left: %s", name, cause)
    if report.unsure and report.face:
        times = [f"{start:.1f}-{end:.1f} s" for start, end in report.unsure]
        shown = ", ".join(times[:_MOST_NAMED]) + ", ..." * (len(times) > _MOST_NAMED)
        fate = "its track has a best guess" if is_one_of_several else "all voices are kept"
        message = "%s: unsure which voice is that of face %d, so %s at %s"
        logger.warning(message, name, report.face, fate, shown)
