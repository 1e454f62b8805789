"""`enface.speakers`."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from enface.clip import Clip, open_clip
from enface.core.errors import UsageError
from enface.core.files import PathLike, check_targets, remove_earlier_results
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_folder, staged_folder
from enface.core.threads import serial_libraries
from enface.diarization.names import Names, given_names, parse_names
from enface.diarization.tables import write_faces, write_rttm, write_turns
from enface.face.render.settings import Method
from enface.synchrony.api import checked_predictor, log_notices
from enface.text.recognition.choice import DEFAULT_WHISPER, WhisperChoice
from enface.text.words import TimedWord, joined
from enface.text.writing import write_words
from enface.timeline.sync.offset import Synchrony
from enface.timeline.sync.predictor import LipPredictor
from enface.timeline.timeline import Timeline
from enface.timeline.turns import Turn

_FILES = ("speakers.csv", "speakers.rttm", "faces.csv", "timeline.png")
_SUBTITLES = ("speakers.srt", "speakers.vtt")
_NOTICED_OFFSET_SECONDS = 0.2

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Speakers:
    """Who speaks when.

    Attributes
    ----------
    turns : list of Turn
    seen : dict
        The start and end of each time that a face is in view, by its number.
    synchrony : Synchrony
    files : list of Path
        Those that were written.
    timeline : Timeline
        What the turns were read from.
    words : dict
        With `transcribe`, each speaker's words and their times, by the speaker's name.
    """

    turns: list[Turn]
    seen: dict[int, list[tuple[float, float]]]
    synchrony: Synchrony
    files: list[Path]
    timeline: Timeline
    words: dict[str, list[TimedWord]] = field(default_factory=dict)

    def __repr__(self) -> str:
        names = ", ".join(dict.fromkeys(turn.speaker for turn in self.turns)) or "nobody"
        return f"<Speakers: {len(self.turns)} turn{'s' * (len(self.turns) != 1)}, by {names}>"


@serial_libraries()
def speakers(
    video: PathLike | Clip,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    audio_track: int | None = None,
    names: Names | None = None,
    transcribe: bool = False,
    whisper: PathLike = DEFAULT_WHISPER,
    language: str | None = None,
    device: str = "auto",
    max_offset: float | None = None,
    method: Method | None = None,
    fov: float | None = None,
    model: LipPredictor | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Speakers:
    """Find who speaks when (speaker diarization), by each face's lips and by each voice.

    Parameters
    ----------
    video
        The video, as a path or a `Clip`.
    output : path, optional
        A folder that gets speakers.csv, speakers.rttm, faces.csv and timeline.png.
    audio, audio_track, max_offset, model
        As in `sync`.
    names : dict or text, optional
        Such as `{1: "Ana", "voice 1": "Host"}`, or `"1=Ana,voice1=Host"`.
    transcribe : bool
        Give each turn its `text`, and write speakers.srt and speakers.vtt too. This needs the
        `transcribe` extra.
    whisper, language, device
        As in `enface.transcribe`.
    """
    if language and not transcribe:
        raise UsageError("`language` goes with `transcribe=True`")
    wanted_names = parse_names(names)
    choice = WhisperChoice.of(whisper, language, device) if transcribe else None
    files = [Path(output, name) for name in _FILES + _SUBTITLES * transcribe] if output else []
    with (
        open_clip(
            video, method=method, fov=fov, audio=audio, audio_track=audio_track, progress=progress
        ) as clip,
        reserved_folder(output),
    ):
        check_targets(files, overwrite=overwrite, sources=clip._files)
        earlier = [] if transcribe or not output else _earlier_subtitles(Path(output))
        predictor = checked_predictor(clip, max_offset, model)
        log_notices(clip)
        timeline = clip._find_timeline(predictor, max_offset)
        given = given_names(wanted_names, timeline.speakers, clip.name)
        turns = [replace(t, speaker=given.get(t.speaker, t.speaker)) for t in timeline.turns]
        words: dict[str, list[TimedWord]] = defaultdict(list)
        if choice:
            from enface.diarization.transcription import turn_words

            for place, own in enumerate(turn_words(clip, timeline, choice, progress)):
                turns[place] = replace(turns[place], text=joined(word.text for word in own))
                words[turns[place].speaker] += own
            if wordless := sum(not turn.text for turn in turns):
                message = "%s: no words were recognised in %d of its %d turns"
                logger.warning(message, clip.name, wordless, len(turns))
        if abs(timeline.offset or 0) > _NOTICED_OFFSET_SECONDS:
            logger.warning(
                "%s: the sound is %+.2f s from the lips, and times are the sound's; "
                "`enface sync` corrects that",
                clip.name,
                timeline.offset,
            )
        result = Speakers(turns, clip.in_view, timeline.synchrony, files, timeline, dict(words))
        if output:
            _write(clip, result, given, Path(output), files)
            remove_earlier_results(earlier)
        return result


def _write(
    clip: Clip, result: Speakers, names: Mapping[str, str], folder: Path, files: Sequence[Path]
) -> None:
    from enface.diarization.chart import draw_timeline

    with staged_folder(folder) as scratch:
        table, rttm, faces, chart, *subtitles = (scratch / path.name for path in files)
        write_turns(table, result.turns, with_text=bool(subtitles))
        write_rttm(rttm, result.turns, Path(clip.name).stem)
        write_faces(faces, result.seen)
        draw_timeline(chart, clip, result.timeline, names)
        for path in subtitles:
            write_words(path, result.words, clip.seconds, shown=names.values())


def _earlier_subtitles(folder: Path) -> list[Path]:
    """A run that wrote subtitles gave its table the column `text`. Any others are the user's."""
    table = folder / _FILES[0]
    header = table.read_bytes().partition(b"\n")[0] if table.is_file() else b""
    return [folder / name for name in _SUBTITLES] if b"text" in header else []
