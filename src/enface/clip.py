"""One tracked video, which every task works from."""

import copy
import logging
import weakref
from collections import deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from enface.core.arrays import Floats, Image, Ints
from enface.core.choices import parse_names
from enface.core.errors import InputError, NoFaceError, UsageError
from enface.core.files import PathLike
from enface.core.processes import map_on_cores
from enface.core.progress import Progress, counted, silent
from enface.face.geometry.sampling import grey
from enface.face.lips.features import VisualFeatures, follow_lips
from enface.face.lips.second_look import lips_seen_twice
from enface.face.render.renderer import Views
from enface.face.render.sequence import PieceViews, render_views, views_by_piece
from enface.face.render.settings import Method, ViewSettings
from enface.face.render.views import FPS, VIEWS, ViewName
from enface.face.shape.model import FaceModel, as_model
from enface.face.tracking.choice import (
    FaceChoice,
    FacesChoice,
    choose_person,
    describe,
    parse_face,
    parse_faces,
    someone,
)
from enface.face.tracking.footage import Footage, Source
from enface.face.tracking.motion import Motion
from enface.face.tracking.people import Person
from enface.face.tracking.scan import Scan, unsaved_pieces
from enface.face.tracking.stride import stride_for
from enface.media.audio import NoSoundError, Sound, required_tracks
from enface.media.frame import Frame
from enface.media.lens import checked_fov
from enface.media.pieces import VideoPiece
from enface.media.video import Video, exact_rate, frame_count, nearest_frames

if TYPE_CHECKING:  # these are slow to import, and views need none of them
    from enface.timeline.sync.hearing import Heard
    from enface.timeline.sync.matching import Matching
    from enface.timeline.sync.offset import Synchrony
    from enface.timeline.sync.predictor import LipPredictor
    from enface.timeline.timeline import Timeline

_KEPT_FITS = 4
_SHORT_SECONDS = 15

Item = TypeVar("Item")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class Clip:
    """A video's people, their motion and lips, and its sound. Use it in a `with` block.

    Each is worked out when it is first needed, and only once. Every function that
    takes a video takes a clip too, so several tasks can share that work.

    Parameters
    ----------
    source : path, Video, uint8 pictures or Frames
    method, face_model
        As in `frontalize`.
    settings : ViewSettings, optional
        In place of those two, such as a model's `views`.
    fps : float, optional
        Resample a video by timestamp first. For pictures, their rate; by default 25.
    fov : float, optional
        The lens's horizontal field of view in degrees. By default it is read from the file's tags.
        Without those, the camera's distance is estimated from the face.
    audio : path, optional
        A separate recorder's sound, in place of the video's own.
    audio_track : int, optional
        The sound track to hear, from 1. By default the one that the lips match, or else the one
        with speech.
    threads : int, optional
        The number of cores to use; by default all. The result does not depend on it. A long video
        is shared out among helper processes, unless this is a data loader's worker.

    Attributes
    ----------
    name : str
        For messages.
    video : Video or None
    rate : Fraction
        Frames a second.
    settings : ViewSettings
    """

    def __init__(
        self,
        source: Source,
        *,
        method: Method = "dynamic",
        face_model: FaceModel | PathLike | None = None,
        settings: ViewSettings | None = None,
        fps: float | Fraction | None = None,
        fov: float | None = None,
        audio: PathLike | None = None,
        audio_track: int | None = None,
        threads: int | None = None,
        progress: Progress = silent,
    ) -> None:
        self.settings = settings or ViewSettings.of(method, face_model)
        self._fov = checked_fov(fov)
        self._footage = Footage(source, fps=fps, threads=threads)
        self.name, self.video = self._footage.name, self._footage.video
        self.rate, self.is_photo = self._footage.rate, self._footage.is_photo
        self._audio, self._audio_track, self._progress = _path(audio), audio_track, progress
        self._work, self._is_excerpt = _Work(self.settings.face_model), False

    def __repr__(self) -> str:
        if self._work.is_closed:
            return f"Clip({self.name!r}, closed)"
        if not self._work.is_scanned:
            return f"Clip({self.name!r}, not yet tracked)"
        people = "1 person" if len(self.people) == 1 else f"{len(self.people)} people"
        return f"Clip({self.name!r}, {len(self.times)} frames, {people})"

    def __enter__(self) -> Self:
        self._require_open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete the temporary files, as the end of a `with` block does."""
        self._work.close()

    def _using(
        self,
        settings: ViewSettings,
        *,
        fov: float | None = None,
        audio: PathLike | None = None,
        audio_track: int | None = None,
        progress: Progress = silent,
    ) -> Self:
        """The same landmarks, to be fitted, rendered or heard in another way."""
        other = copy.copy(self)
        other.settings, other._fov = settings, checked_fov(fov) or self._fov
        other._progress = self._progress if progress is silent else progress
        if audio is not None or audio_track is not None:
            other._audio, other._audio_track = _path(audio) or self._audio, audio_track
        return other

    def _excerpt(self, frames: range, sound: Sound | None) -> Self:
        """Some frames as a clip of their own, with this sound. Use it in a `with` block."""
        part = copy.copy(self)
        part._is_excerpt = True
        part._work = _Work(self.settings.face_model, self._scan.excerpt(frames))
        part._work.once(
            ("tracks", self._audio, self._audio_track), lambda: [sound] if sound else []
        )
        return part

    @property
    def _files(self) -> list[Path]:
        """The files that it is read from."""
        return [Path(path) for path in (self._footage.path, self._audio) if path]

    @property
    def _workers(self) -> int:
        """How many threads may work beside the caller's."""
        return self._footage.workers

    def _expect_views(self, names: Container[str]) -> None:
        """Say before tracking which views are to come, so that it keeps the pixels for them."""
        self._footage.keeps_whole_faces |= "face" in names and not self._work.is_scanned

    def _expect_landmarks(self, least_rate_hz: float) -> None:
        """Say before tracking that this clip's one task needs no landmarks more often than that."""
        # Only this method knows the pose from the optical flow.
        if self.settings.smoothing and self.settings.warp == "3d":
            self._footage.stride = stride_for(self.rate, least_rate_hz)

    def _pieces_to_track(self, folder: Path) -> list[Callable[[], None]] | None:
        """Calls, for any process, that track a long video into `folder`. None for a short one."""
        return unsaved_pieces(self._footage, self.settings.face_model, folder)

    def _expect_pieces_in(self, folder: Path) -> None:
        """Say before tracking where those calls have left their results."""
        self._footage.saved_pieces = folder

    def _require_open(self) -> None:
        if self._work.is_closed:
            raise UsageError(f"{self.name}: this clip is closed; use it inside its with block")

    def _require_file(self) -> Video:
        """`video`, for a task that writes it back."""
        if self.video is None:
            raise InputError(f"{self.name}: is no video file, so it cannot be written back")
        return self.video

    def _require_motion(self, task: str) -> None:
        """Refuse a photo."""
        if self.is_photo:
            raise InputError(f"{self.name}: is a photo, and {task} needs a video")

    # The picture

    @property
    def people(self) -> list[Person]:
        """In order of appearance. A face's number is its place in this list, from 1."""
        return self._scan.people

    @property
    def in_view(self) -> dict[int, list[tuple[float, float]]]:
        """The start and end of each time that a head is in view, in profile too, by its number."""
        period = float(1 / self.rate)
        return {number: person.head_spans(period) for number, person in enumerate(self.people, 1)}

    @property
    def times(self) -> Floats:
        """Each frame's time in seconds."""
        return self._scan.times

    @property
    def shape(self) -> tuple[int, ...]:
        """That of a frame's pixels."""
        return self._scan.shape

    @property
    def seconds(self) -> float:
        """How long the picture lasts."""
        return self._scan.seconds

    @property
    def cuts(self) -> Sequence[float]:
        """The times at which another shot begins."""
        return self._scan.cuts

    @property
    def _shots(self) -> list[range]:
        """The frames of each shot."""
        edges = sorted({0, *np.searchsorted(self.times, self.cuts).tolist(), len(self.times)})
        return list(starmap(range, pairwise(edges)))

    def frames(self, *, faces_only: bool = False) -> Iterator[Frame]:
        """`faces_only` saves decoding the video again, if pixels far from faces are not needed."""
        self._require_open()
        return self._scan.frames(range(len(self.times)), faces_only=faces_only)

    def _frames_at(self, fps: float) -> Ints:
        """The number of the frame that is nearest to each tick of a frame rate."""
        return nearest_frames(self.times, frame_count(self.seconds, fps), fps)

    def notices(self, face: FacesChoice = "all") -> list[str]:
        """What a user should know: damage to the file, and whom the default `face` picks."""
        of_picture = self._scan.notices  # the scan finds the damage too
        found = [self.video.damage] if self.video and self.video.damage else []
        found += of_picture
        if face == "largest" and len(self.people) > 1:
            found.append(
                f"{len(self.people)} faces found ({describe(self.people)}); following face "
                f"{self.people.index(self.choose()) + 1}; choose another with `face`"
            )
        return found

    def _log_notices(self, face: FacesChoice = "all") -> None:
        for notice in self.notices(face):
            logger.warning("%s: %s", self.name, notice)

    # People

    def choose(self, face: FaceChoice = "largest") -> Person:
        """Pick `largest`, `left`, `right`, `speaking` or a number from 1."""
        if parse_face(face) != "speaking" or not (self.people and self._sounds):
            return choose_person(self.people, face, name=self.name)
        timeline = self.timeline
        speaker = timeline.main_face()
        if len(self.people) == 1 and timeline.synchrony.verdict != "mismatch":
            speaker = 1  # a lone face counts, unless its lips deny the sound
        if speaker is None:
            raise NoFaceError(
                f"{self.name}: no face in it is seen to speak ({describe(self.people)}); "
                "choose one by number with `face`"
            )
        return self.people[speaker - 1]

    def _speaking_face(self) -> int | None:
        """Of several faces, the number of the one that is seen to speak most, if any is."""
        return self.timeline.main_face() if len(self.people) > 1 and self._sounds else None

    def faces(self, face: FacesChoice) -> dict[int, Person]:
        """The chosen person, or for `all` everyone, by their number. There must be someone."""
        if (one := parse_faces(face)) == "all":
            return dict(enumerate(someone(self.people, name=self.name), 1))
        person = self.choose(one)
        return {self.people.index(person) + 1: person}

    def fit(self, person: Person) -> Motion:
        """Fit one person in every frame that shows them."""
        self._require_open()
        if not isinstance(person, Person):
            raise UsageError(
                f"`person` must be one of clip.people; or call clip.follow({person!r})"
            )
        settings = self.settings.for_fit(self._fov)
        return self._work.fit(
            (person, settings), lambda: self._scan.fit(person, settings, self._progress)
        )

    def follow(self, face: FaceChoice = "largest") -> Motion:
        """`choose` and `fit`, and log what a user should know of the clip."""
        person = self.choose(face)
        self._log_notices(parse_face(face))
        return self.fit(person)

    def views(
        self,
        motion: Motion,
        names: str | Sequence[ViewName],
        *,
        faces_only: bool = False,
        fps: float | None = None,
    ) -> Iterator[tuple[Frame, Views]]:
        """Each frame, or those of `frames_at(fps)`, with its views: `mouth`, `face` or both."""
        self._require_open()
        wanted = parse_names(names, VIEWS, parameter="names")
        shown = self._frames_at(fps) if fps else np.arange(len(self.times))
        faces_only &= self._footage.keeps_whole_faces or "face" not in wanted
        frames = self._scan.frames(shown.tolist(), faces_only=faces_only)
        # The caller needs a core too, to encode, but far less time than a face view takes.
        workers = max(self._footage.workers - ("face" not in wanted), 0)
        rendered = render_views(frames, shown, motion, self.settings, wanted, workers=workers)
        return counted(rendered, self._progress, "rendering", len(shown))

    @property
    def _pieces(self) -> list[VideoPiece]:
        """Those that it can be worked on in. A short video has none, and nor has an excerpt."""
        return [own.piece for own in self._scan.pieces]

    def _views_by_piece(self, motion: Motion, names: Sequence[ViewName]) -> Iterator[PieceViews]:
        faces_only = self._footage.keeps_whole_faces or "face" not in names
        return views_by_piece(
            self._scan.pieces, motion, self.settings, names, faces_only=faces_only
        )

    def _map_pieces(
        self, function: Callable[[Item], Result], items: Iterable[Item], stage: str
    ) -> Iterator[Result]:
        """Call a function on all cores, with one item for each of the `_pieces`."""
        results = map_on_cores(function, items, cores=self._scan.processes)
        for piece, result in zip(self._pieces, results, strict=True):
            yield result
            self._progress(stage, piece.numbers.stop, len(self.times))

    def mouths(self, motion: Motion) -> Iterator[Image]:
        """A person's mouth views as the speech models take them: grey, 25 a second."""
        rendered = self.views(motion, "mouth", faces_only=True, fps=FPS)
        return (grey(views.pixels["mouth"]) for _, views in rendered)

    def _lips(self, person: Person, *, quickly: bool = False) -> VisualFeatures:
        """The eight lip measures that are held against sound, where the person is in view.

        A short clip has little evidence, so it gets a second look unless it is wanted `quickly`.
        """
        views = self.settings
        looks_twice = not quickly and views.warp == "3d" and self.seconds <= _SHORT_SECONDS

        def follow() -> VisualFeatures:
            if not looks_twice:
                return follow_lips(self.fit(person), views.warp, in_view_only=True)
            return lips_seen_twice(self.frames(), self.fit(person), workers=self._workers)

        key = ("lips", person, views.for_fit(self._fov), views.warp, looks_twice)
        return self._work.once(key, follow)

    def _steady(self) -> Self:
        """The same clip under the default method and projection, which read the lips best."""
        return self._using(replace(self.settings, projection="pinhole").with_method("dynamic"))

    # Sound

    @property
    def _sounds(self) -> list[Sound]:
        """The sound tracks to choose from, each from the first frame on."""

        def tracks() -> list[Sound]:
            if self._audio is None:
                return self.video.sounds(self._audio_track) if self.video else []
            return required_tracks(self._audio, self._audio_track)

        return self._work.once(("tracks", self._audio, self._audio_track), tracks)

    @property
    def _sound(self) -> Sound | None:
        """The track that is heard."""
        return self._heard[0].sound if len(self._sounds) > 1 else next(iter(self._sounds), None)

    @property
    def _speech(self) -> Sound | None:
        """That track for use in mono: by one channel, if the others would bury its speech."""
        return self._heard[0].sound if self._sound and self._sound.channels > 1 else self._sound

    @property
    def _sound_notice(self) -> str:
        """Which track is heard and why, if there is a choice."""
        return self._heard[1] if len(self._sounds) > 1 else ""

    def _require_sound(self) -> list[Sound]:
        """`sounds`, where there must be some."""
        if not self._sounds:
            raise NoSoundError(f"{self.name}: has no sound; give it with `audio`")
        return self._sounds

    def _matching(
        self,
        predictor: "LipPredictor | None" = None,
        *,
        sound: Sound | None = None,
        only: Person | None = None,
    ) -> "Matching":
        """Everyone's lips, or `only` one person's, against the heard track or another `sound`."""
        from enface.timeline.sync.matching import Matching
        from enface.timeline.sync.predictor import load_predictor

        predictor, views = load_predictor(predictor), self.settings
        heard = self._listen(sound or self._heard[0].sound, predictor)

        def match() -> Matching:
            people = enumerate(self.people, 1)
            lips = {
                number: self._lips(person, quickly=only is not None)
                for number, person in people
                if only in (None, person)
            }
            return Matching(heard, lips, predictor, seconds=self.seconds, cuts=self.cuts)

        key = ("matching", id(heard), only, views.for_fit(self._fov), views.warp)
        return self._work.once(key, match)

    @property
    def timeline(self) -> "Timeline":
        """Who speaks when, by lips and by voice. Every task on this clip reads this one."""
        return self._steady()._find_timeline()

    def _find_timeline(
        self, predictor: "LipPredictor | None" = None, max_offset: float | None = None
    ) -> "Timeline":
        """`timeline`, under this clip's own method, another predictor or a bound on the offset."""
        from enface.timeline.embedding import embed_windows
        from enface.timeline.sync.spectrum import RATE
        from enface.timeline.timeline import Timeline

        matching = self._matching(predictor)

        def embed(centres: Ints) -> Floats:
            blocks = (block[0] for block in matching.sound.blocks(rate=RATE, mono=True))
            return embed_windows(blocks, centres, self._progress, workers=self._workers)

        def find() -> Timeline:
            signals, offset = matching.signals, matching.offset(max_offset)
            return Timeline(signals, matching.lips, self.in_view, offset, embed, max_offset)

        return self._once(("timeline", id(matching), max_offset), find)

    def _once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Keep a task's result under a key, for the other tasks on this clip."""
        return self._work.once(key, compute)

    @property
    def _heard(self) -> "tuple[Heard, str]":
        from enface.timeline.sync.hearing import choose_track

        def match(track: "Heard") -> "Synchrony":
            return self._steady()._matching(sound=track.sound).offset()[0]

        def choose() -> "tuple[Heard, str]":
            heard, notice = choose_track(list(map(self._listen, self._require_sound())), match)
            if len(self._sounds) > 1:
                logger.info("%s: %s", heard.sound.path, notice)
            return heard, notice

        return self._work.once(("heard", self._audio, self._audio_track), choose)

    def _listen(self, sound: Sound, predictor: "LipPredictor | None" = None) -> "Heard":
        from enface.timeline.sync.hearing import listen
        from enface.timeline.sync.predictor import load_predictor

        predictor = load_predictor(predictor)
        key = ("listened", sound.path, sound.track, sound.zero, predictor)
        seconds = self.seconds if self._is_excerpt else None
        return self._work.once(
            key, lambda: listen(sound, predictor, seconds=seconds, progress=self._progress)
        )

    @property
    def _scan(self) -> Scan:
        if not self._work.is_scanned:
            self._require_open()
        return self._work.scan(self._footage, self._progress)


class _Work:
    """What has been worked out of one video. All `using` views of a clip share it."""

    def __init__(self, face_model: FaceModel | None, scan: Scan | None = None) -> None:
        self._face_model, self._scan, self.is_closed = face_model, scan, False
        self._results: dict[Hashable, Any] = {}
        # A fit takes memory for every frame of the video, so only the last few are kept alive.
        self._fits = weakref.WeakValueDictionary[Hashable, Motion]()
        self._recent_fits: deque[Motion] = deque(maxlen=_KEPT_FITS)

    @property
    def is_scanned(self) -> bool:
        return self._scan is not None

    def scan(self, footage: Footage, progress: Progress) -> Scan:
        self._scan = self._scan or Scan(footage, self._face_model, progress)
        return self._scan

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]

    def fit(self, key: Hashable, compute: Callable[[], Motion]) -> Motion:
        motion = self._fits[key] = self._fits.get(key) or compute()
        if motion not in self._recent_fits:
            self._recent_fits.append(motion)
        return motion

    def close(self) -> None:
        self.is_closed = True
        if self._scan:
            self._scan.close()


@contextmanager
def open_clip(
    source: Source | Clip,
    *,
    settings: ViewSettings | None = None,
    method: Method | None = None,
    face_model: FaceModel | PathLike | None = None,
    fps: float | Fraction | None = None,
    fov: float | None = None,
    audio: PathLike | None = None,
    audio_track: int | None = None,
    progress: Progress = silent,
) -> Iterator[Clip]:
    """A task's clip: a new one of a file, or the caller's own, which stays open.

    Options that are given overrule those of the caller's clip.
    """
    views = settings or (source.settings if isinstance(source, Clip) else ViewSettings())
    views = views.with_method(method)
    if face_model is not None:
        views = replace(views, face_model=as_model(face_model))
    if not isinstance(source, Clip):
        with Clip(
            source,
            settings=views,
            fps=fps,
            fov=fov,
            audio=audio,
            audio_track=audio_track,
            progress=progress,
        ) as clip:
            yield clip
        return
    source._require_open()
    if fps is not None and exact_rate(fps) != source.rate:
        raise UsageError(f"{source.name}: a clip keeps its frame rate; give `fps` to Clip itself")
    yield source._using(views, fov=fov, audio=audio, audio_track=audio_track, progress=progress)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)
