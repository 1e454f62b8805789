"""Following every face in view from frame to frame, and finding those that come."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from enface.core.arrays import Floats, Picture
from enface.core.threads import map_ahead
from enface.face.landmarks.appearance import FaceDescriber
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.detector import tile_windows, whole_window
from enface.face.landmarks.finder import (
    MAX_FACES,
    SAME_HEAD,
    SAME_PLACE,
    confirm,
    is_misread,
    networks,
    turned_crops,
)
from enface.face.landmarks.flow import NO_FLOW, carry, measure_flow
from enface.face.landmarks.mesh import FaceMesh
from enface.face.tracking.heads import Head
from enface.face.tracking.seams import Seam
from enface.face.tracking.tracklet import CONTINUOUS, Observation, Snapshot, Tracklet
from enface.media.frame import Frame

# How often new faces are searched for: with someone in view, with no one, and in every tile.
_BUSY_SEARCH_SECONDS = 1.0
_EMPTY_SEARCH_SECONDS = 0.2
_TILE_SEARCH_SECONDS = 1.0
# Recent frames are kept up to this many pixels, to follow a new face back to where it came in.
_HISTORY_PIXELS = 26_000_000
# While a lone face moves smoothly, its look is checked in one frame of this many.
_LOOK_EVERY = 5
# The network sees a new face so often before the flow may carry it, or false alarms would last.
_CONFIRMING_FRAMES = 3


@dataclass
class _Work:
    """A frame, the crops to try in it, what was seen there, and the faces that are kept."""

    frame: Frame
    crops: dict[Tracklet, Crop]
    seen: dict[Tracklet, FaceMesh | None] = field(default_factory=dict)
    kept: list[FaceMesh] = field(default_factory=list)

    @property
    def taken(self) -> list[Crop]:
        return [face.next_crop for face in self.kept]

    def has_room_for(self, face: FaceMesh) -> bool:
        is_free = all(face.next_crop.offset(place) >= SAME_PLACE for place in self.taken)
        return is_free and not is_misread(face, self.kept)

    def look(self) -> "_Work":
        picture = self.frame.picture
        self.seen = {t: networks.mesh.settle(picture, crop) for t, crop in self.crops.items()}
        return self


class FaceTracker:
    """Turns one clip's frames into observations, each on a tracklet. Use `push` or `follow`.

    A tracklet breaks wherever its face might have become another's: at a loss, a cut, a dissolve,
    or where two faces meet. `people.join_tracklets` mends the breaks that were harmless.

    The network runs on one frame in every `stride`. In between, the optical flow carries each face
    along, for as long as its skin moves as a whole.
    """

    def __init__(self, appearance: FaceDescriber, stride: int = 1) -> None:
        self._appearance, self._stride = appearance, stride
        self._active: list[Tracklet] = []
        self._heads: list[Head] = []
        self._history: deque[_Work] = deque()
        self._searched = self._searched_tiles = self._searched_turned = -float("inf")
        self._searches = 0
        self.was_crowded = False
        """Whether more faces were in view at once than are followed."""
        self.found_at_once: list[Crop] = []
        """The faces that `follow` found in its first frame, without the help of a seam."""

    def push(self, frame: Frame) -> list[Observation]:
        """The faces in the next frame of a live stream. An empty view is searched every frame."""
        return self._advance(_Work(frame, self._expected(frame.index)).look(), patience=0)

    def follow(
        self, frames: Iterable[Frame], seam: Seam | None = None, *, on_two_cores: bool = False
    ) -> Iterator[Observation]:
        """All faces in some frames, each tracklet's in order. `seam` ends the piece before.

        Crops are placed a frame early, so that the network can run on a thread of its own where
        there are no pieces to share out. The result is the same without that thread.
        """
        work, plans = None, (_Work(frame, self._expected(frame.index)) for frame in frames)
        looked = map_ahead(_Work.look, plans, workers=int(on_two_cores), ahead=1)
        for number, work in enumerate(looked):
            height, width = work.frame.picture.shape[:2]
            yield from self._advance(work)
            if number == 0:
                yield from self._take_over(work, seam or Seam())
            self._history.append(work)
            while self._history and (
                len(self._history) * height * width > _HISTORY_PIXELS
                or self._history[0].frame.time < work.frame.time - _BUSY_SEARCH_SECONDS
            ):
                self._history.popleft()
        if work is not None and work.frame.time - self._searched >= _EMPTY_SEARCH_SECONDS:
            self._history = deque(past for past in self._history if past is not work)
            yield from self._search(work, thorough=False)

    @property
    def seam(self) -> Seam:
        """What is being followed now, for the piece that comes next."""
        return Seam({t: t.face for t in self._active if t.face}, self._heads)

    def _expected(self, index: int) -> dict[Tracklet, Crop]:
        if index % self._stride:
            return {}
        return {tracklet: tracklet.expected_crop(index) for tracklet in self._active}

    def _found_again(self, tracklet: Tracklet, work: _Work) -> tuple[FaceMesh, Floats, bool] | None:
        """A tracklet's face in the next frame, the skin's flow, and whether that was smooth."""
        before, frame = tracklet.face, work.frame
        assert before is not None
        face, tried = work.seen.get(tracklet), work.crops.get(tracklet)
        if frame.index % self._stride:
            tried = tracklet.expected_crop(frame.index)
            is_confirmed = tracklet.frames >= _CONFIRMING_FRAMES
            if is_confirmed and (carried := carry(before, frame.picture, tried)):
                return *carried, True
            face = networks.mesh.settle(frame.picture, tried)
        if face is None and tried != before.next_crop:
            face = networks.mesh.settle(frame.picture, before.next_crop)
        return None if face is None else (face, *measure_flow(before, face))

    def _take_over(self, work: _Work, seam: Seam) -> list[Observation]:
        self.found_at_once = work.taken
        faces, heads = seam.missed(work.frame, self.found_at_once)
        room = MAX_FACES - len(self._active)
        observations = [seen for face in faces[:room] for seen in self._begin(work, face)]
        self._heads = [head for head in heads if not self._has_a_face(head)]
        return observations

    def _advance(
        self, work: _Work, *, patience: float = _EMPTY_SEARCH_SECONDS
    ) -> list[Observation]:
        frame, found = work.frame, []
        for tracklet in self._active:
            if again := self._found_again(tracklet, work):
                face, flow, is_smooth = again
                is_due = frame.index % _LOOK_EVERY < self._stride or len(self._active) > 1
                is_described = face.is_measured and (is_due or not is_smooth)
                look = self._appearance(face) if is_described else tracklet.last.look
                found.append((tracklet, face, flow, Snapshot.of(frame, face, look), is_smooth))
        work.seen = {}
        if len(found) > 1:  # where two tracklets meet on one face, its owner keeps it
            faces = [item[1] for item in found]
            found = [item for item in found if not is_misread(item[1], faces)]
            found.sort(key=lambda item: -item[0].likeness(item[3]))

        observations = []
        for tracklet, face, flow, snapshot, is_smooth in found:
            if not work.has_room_for(face):
                continue
            work.kept.append(face)
            if snapshot.look is not tracklet.last.look:
                is_cut = not is_smooth and tracklet.last.look.likeness(snapshot.look) < CONTINUOUS
                if is_cut or tracklet.is_taken_over(snapshot):
                    if not (is_cut or tracklet.is_turned):
                        tracklet.end()  # a dissolve, through which the head would be followed
                    tracklet, flow = Tracklet(snapshot), NO_FLOW
            observations.append(tracklet.extend(snapshot, face, flow, frame.picture))
        before, self._active = self._active, [observation.tracklet for observation in observations]
        ended = [tracklet for tracklet in before if tracklet not in self._active]
        for tracklet in ended:
            if tracklet.face:
                self._heads.append(Head(tracklet, tracklet.face))
            tracklet.end()
        self._heads = [head for head in self._heads if head.follow(frame)]
        detected = [head.crop for head in self._heads if head.is_detected_in(frame)]
        for face in confirm(frame.picture, detected, work.taken)[: MAX_FACES - len(self._active)]:
            observations += self._begin(work, face)

        waited = frame.time - self._searched
        # Large frames leave a short history, and a new face must not enter before it begins.
        is_forgetting = bool(self._history) and self._history[0].frame.time > self._searched
        is_due = waited >= (
            _BUSY_SEARCH_SECONDS if self._active and not is_forgetting else patience
        )
        if ended or is_due:
            observations += self._search(work, thorough=bool(ended) or not self._active)
        self._heads = [head for head in self._heads if not self._has_a_face(head)]
        return observations

    def _has_a_face(self, head: Head) -> bool:
        """Whether a face is followed there: its own again, or that of someone in front of it."""
        for tracklet in self._active:
            if tracklet.face and tracklet.face.next_crop.offset(head.crop) < SAME_HEAD:
                if tracklet.first.index > head.tracklet.last.index:
                    head.tracklet.successor = tracklet
                return True
        return False

    def _search(self, work: _Work, *, thorough: bool) -> list[Observation]:
        frame, picture = work.frame, work.frame.picture
        whole = whole_window(picture.shape)
        crops = networks.far(picture, whole) + (networks.near(picture, whole) if thorough else [])
        faces = confirm(picture, crops, work.taken)
        levels = tile_windows(picture.shape)
        is_first = self._searches == 0
        self._searched, self._searches = frame.time, self._searches + 1
        if not thorough:  # one tile in turn, now and then, finds a small face beside a large one
            tiles = list(itertools.chain(*levels))
            is_due = tiles and self._searches % 2
            levels = [[tiles[self._searches // 2 % len(tiles)]]] if is_due else []
        elif frame.time - self._searched_tiles < _TILE_SEARCH_SECONDS:
            levels = []
        for depth, tiles in enumerate(levels):
            if thorough and (faces or self._active) and not (is_first and depth == 0):
                break
            self._searched_tiles = frame.time
            crops = [crop for tile in tiles for crop in networks.far(picture, tile)]
            faces += confirm(picture, crops, work.taken + [face.crop for face in faces])
        if (
            not (faces or self._active)
            and frame.time - self._searched_turned >= _TILE_SEARCH_SECONDS
        ):
            self._searched_turned = frame.time
            faces = confirm(picture, turned_crops(picture))
        room = MAX_FACES - len(self._active)
        self.was_crowded |= len(faces) > room
        faces = (
            sorted(faces, key=lambda face: -face.crop.side)[:room] if len(faces) > room else faces
        )
        return [observation for face in faces for observation in self._begin(work, face)]

    def _begin(self, work: _Work, detected: FaceMesh) -> list[Observation]:
        """Start a tracklet on a new face, as far back as the recent frames show it."""
        run: list[tuple[Snapshot, FaceMesh, Picture]] = []
        crop = detected.next_crop
        for past in [work, *reversed(self._history)]:
            face = networks.mesh.settle(past.frame.picture, crop) or (None if run else detected)
            if face is None or not past.has_room_for(face):
                break
            snapshot, crop = Snapshot.of(past.frame, face, self._appearance(face)), face.next_crop
            if run and run[-1][0].look.likeness(snapshot.look) < CONTINUOUS:
                break
            past.kept.append(face)
            run.append((snapshot, face, past.frame.picture))
        if not run:
            return []
        tracklet, observations = Tracklet(run[-1][0]), []
        self._active.append(tracklet)
        for snapshot, face, picture in reversed(run):
            flow = NO_FLOW if tracklet.face is None else measure_flow(tracklet.face, face)[0]
            observations.append(tracklet.extend(snapshot, face, flow, picture))
        return observations
