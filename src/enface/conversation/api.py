"""`enface.speakers`."""

from dataclasses import dataclass
from pathlib import Path

from enface.clip import Clip, open_clip
from enface.conversation.tables import speaker_name, write_faces, write_rttm, write_turns
from enface.core.errors import UsageError
from enface.core.files import PathLike, check_targets, remove_earlier_results
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_folder, staged_folder
from enface.core.threads import serial_libraries
from enface.face.render.settings import Method
from enface.synchrony.api import checked_predictor, noticed_matching
from enface.text.whisper import DEFAULT_WHISPER, WhisperChoice
from enface.text.words import TimedWord
from enface.text.writing import write_words
from enface.timeline.sync.offset import Synchrony
from enface.timeline.sync.predictor import LipPredictor
from enface.timeline.turns import Turn

_FILES = ("speakers.csv", "speakers.rttm", "faces.csv", "timeline.png")
_SUBTITLES = ("speakers.srt", "speakers.vtt")


@dataclass(frozen=True)
class Speakers:
    """Who speaks when.

    `seen` has the start and end of each time that a face is in view, by its number.
    """

    turns: list[Turn]
    seen: dict[int, list[tuple[float, float]]]
    synchrony: Synchrony
    files: list[Path]


@serial_libraries()
def speakers(
    video: PathLike | Clip,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    audio_track: int | None = None,
    transcribe: bool = False,
    whisper: PathLike = DEFAULT_WHISPER,
    language: str | None = None,
    max_offset: float | None = None,
    method: Method | None = None,
    model: LipPredictor | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Speakers:
    """Find who speaks when, by matching each face's lips to the sound.

    The folder `output` gets speakers.csv, speakers.rttm, faces.csv and timeline.png. With
    `transcribe`, the voices are also parted and each turn gets its `text`, which goes in
    speakers.srt and speakers.vtt too. That needs the `transcribe` extra. `whisper` and `language`
    are as in `enface.transcribe`, and the other options as in `sync`.
    """
    if language and not transcribe:
        raise UsageError("`language` goes with `transcribe=True`")
    choice = WhisperChoice.of(whisper, language) if transcribe else None
    files = [Path(output, name) for name in _FILES + _SUBTITLES * transcribe] if output else []
    with (
        open_clip(
            video, method=method, audio=audio, audio_track=audio_track, progress=progress
        ) as clip,
        reserved_folder(output),
    ):
        check_targets(files, overwrite=overwrite, sources=clip.files)
        earlier = [] if transcribe or not output else _earlier_subtitles(Path(output))
        matching = noticed_matching(clip, checked_predictor(clip, max_offset, model))
        turns, seen = matching.turns(max_offset), {k: list(v) for k, v in matching.in_view.items()}
        words: dict[str, list[TimedWord]] = {}
        if choice:
            from enface.conversation.attribution import who_said_what

            said = who_said_what(clip, matching, max_offset, choice, progress)
            turns = [turn for turn, _ in said]
            for turn, own in said:
                words.setdefault(speaker_name(turn, "face "), []).extend(own)
        if output:
            from enface.conversation.chart import draw_timeline

            portraits = {number: person.portrait for number, person in enumerate(clip.people, 1)}
            with staged_folder(Path(output)) as scratch:
                table, rttm, faces, chart, *subtitles = (scratch / path.name for path in files)
                write_turns(table, turns, with_text=transcribe)
                write_rttm(rttm, turns, Path(clip.name).stem)
                write_faces(faces, seen)
                draw_timeline(chart, turns, seen, portraits, clip.seconds)
                for path in subtitles:
                    write_words(path, words, clip.seconds)
            remove_earlier_results(earlier)
        return Speakers(turns, seen, matching.offset(max_offset)[0], files)


def _earlier_subtitles(folder: Path) -> list[Path]:
    """A run that wrote subtitles gave its table the column `text`. Any others are the user's."""
    table = folder / _FILES[0]
    header = table.read_bytes().partition(b"\n")[0] if table.is_file() else b""
    return [folder / name for name in _SUBTITLES] if b"text" in header else []
