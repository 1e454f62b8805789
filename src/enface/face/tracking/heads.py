"""Following a head whose landmarks are lost, as they are in profile.

Its picture is matched from frame to frame, and the face detector, which sees profiles, confirms
it. A face that is found there later is the same person's, however different it looks.
"""

from dataclasses import replace

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Picture
from enface.face.geometry.sampling import sample_affine
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import SAME_HEAD, networks
from enface.face.landmarks.mesh import FaceMesh
from enface.face.tracking.rules import PEOPLE
from enface.face.tracking.tracklet import Tracklet
from enface.media.frame import Frame

_SIDE = 96
_REACH = 18  # pixels that it may move in a frame
_DETECT_EVERY_SECONDS = 0.15
_SEARCHED_SIDES = 2.0


class Head:
    """The head of a `tracklet` that has ended with some face, and the `crop` that it is now in."""

    def __init__(self, tracklet: Tracklet, face: FaceMesh) -> None:
        self.tracklet, self.crop = tracklet, face.crop
        self._detail = _detail(face.grey)
        self._detected = self._searched = tracklet.last.time

    def follow(self, frame: Frame) -> bool:
        """Move on to the next frame. False if the head is gone."""
        if not self._match(frame.picture):
            return False
        if frame.time - self._searched >= _DETECT_EVERY_SECONDS:
            self._searched = frame.time
            if self._detect(frame.picture):
                self._detected = self.tracklet.head_seen = frame.time
        self._detail = _detail_in(frame.picture, self.crop)
        return frame.time - self._detected < PEOPLE.undetected_head_seconds

    def is_detected_in(self, frame: Frame) -> bool:
        return self._detected == frame.time

    def _match(self, picture: Picture) -> bool:
        template = self._detail[_REACH:-_REACH, _REACH:-_REACH]
        scores = cv2.matchTemplate(_detail_in(picture, self.crop), template, cv2.TM_CCOEFF_NORMED)
        _, best, _, place = cv2.minMaxLoc(scores)
        x, y = self.crop.to_picture(_SIDE)[:, :2] @ np.subtract(place, _REACH)
        self.crop = replace(self.crop, x=self.crop.x + x, y=self.crop.y + y)
        return best > PEOPLE.same_head_detail

    def _detect(self, picture: Picture) -> bool:
        window = Crop(self.crop.x, self.crop.y, _SEARCHED_SIDES * self.crop.side)
        for detector in (networks.near, networks.far):
            for crop in detector(picture, window):
                if crop.offset(self.crop) < SAME_HEAD:
                    self.crop = Crop(crop.x, crop.y, crop.side)  # a profile's eyes give no angle
                    return True
        return False


def _detail_in(picture: Picture, crop: Crop) -> Floats:
    view = sample_affine(picture, crop.to_picture(_SIDE), (_SIDE, _SIDE))
    return _detail(np.asarray(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)))


def _detail(grey: Image) -> Floats:
    """Without the broad shading, which all heads share."""
    levels = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(levels, (0, 0), 1.5) - cv2.GaussianBlur(levels, (0, 0), 5))
