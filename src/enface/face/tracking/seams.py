"""Where two pieces of a video meet: carrying faces and heads from one into the next.

A piece is tracked without knowing the one before, so that all can be tracked at once. Nearly always
it finds the same faces again. If it misses one, it is tracked once more with what it missed. So the
result is that of tracking the pieces in order, however many cores there are.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from enface.core.arrays import Floats
from enface.face.landmarks.appearance import unit
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import SAME_PLACE, networks
from enface.face.landmarks.flow import measure_flow
from enface.face.landmarks.mesh import FaceMesh
from enface.face.tracking.heads import Head
from enface.face.tracking.rules import PEOPLE
from enface.face.tracking.tracklet import CONTINUOUS, Tracklet
from enface.media.frame import Frame


@dataclass(frozen=True)
class Seam:
    """What is being followed in the last frame of a piece."""

    faces: Mapping[Tracklet, FaceMesh] = field(default_factory=dict)
    heads: Sequence[Head] = ()

    def is_picked_up(self, found: Sequence[Crop]) -> bool:
        """Whether nothing can be `missed`, which takes no picture to tell."""
        return not self.heads and all(_is_among(face, found) for face in self.faces.values())

    def missed(self, frame: Frame, found: Sequence[Crop]) -> tuple[list[FaceMesh], list[Head]]:
        """The faces and heads that are still in the next frame, besides those `found` there."""
        faces, heads = [], [copy.copy(head) for head in self.heads]
        for tracklet, face in self.faces.items():
            if not _is_among(face, found):
                if again := networks.mesh.settle(frame.picture, face.next_crop):
                    faces.append(again)
                else:
                    heads.append(Head(tracklet, face))
        return faces, [head for head in heads if head.follow(frame)]

    def join(self, opening: Mapping[Tracklet, FaceMesh]) -> dict[Tracklet, Floats]:
        """Link the tracklets in the next piece's first frame to those that they go on from.

        Returns the skin's flow across the seam, for each that does.
        """
        flows, waiting = {}, dict(opening)
        for earlier, before in self.faces.items():
            earlier.end()
            later = next((t for t in waiting if _is_among(before, [waiting[t].next_crop])), None)
            if later is None:
                continue
            after = waiting.pop(later)
            flow, is_smooth = measure_flow(before, after)
            is_cut = not is_smooth and earlier.last.look.likeness(later.first.look) < CONTINUOUS
            # In a dissolve no one frame shows the change, but the looks on its two sides do.
            if not is_cut and unit(earlier.look_sum) @ unit(later.look_sum) > PEOPLE.same_person:
                later.predecessor, flows[later] = earlier, flow
                later.freezes.go_on_from(earlier.freezes, before, after)
        return flows


def _is_among(face: FaceMesh, crops: Sequence[Crop]) -> bool:
    return any(face.next_crop.offset(crop) < SAME_PLACE for crop in crops)
