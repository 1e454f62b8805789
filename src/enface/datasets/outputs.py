"""The outputs of `frontalize` and of a corpus's clips, and their files' names."""

from collections.abc import Sequence
from typing import Literal, get_args

Output = Literal["mouth", "face", "pose", "track", "crop", "preview", "lips", "openface"]
OUTPUTS: tuple[Output, ...] = get_args(Output)
DEFAULT_OUTPUTS: tuple[Output, ...] = ("mouth", "face", "pose", "track")
PICTURES = ("mouth", "face", "preview")
WITH_LANDMARKS = frozenset({"track", "preview", "lips"})
"""The outputs that hold or show the landmarks of every frame."""
_OTHERS = {"pose": "pose.csv", "track": "track.npz", "lips": "lips.png", "openface": "openface.csv"}
OPENFACE_HEADER = (
    "frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz"
)
CROP_HEADER = "frame,time,left,top,side,face_left,face_top,face_right,face_bottom"

SIGNATURE = "enface frontalize"
"""Written into each video and picture, so that a later run can tell it from a user's own."""


def file_names(outputs: Sequence[str], *, photo: bool) -> dict[str, str]:
    """The file name of each output. The crop comes with a table, `crop_boxes`."""
    names = {name: _OTHERS.get(name, f"{name}.{'png' if photo else 'mp4'}") for name in outputs}
    return names | ({"crop_boxes": "crop.csv"} if "crop" in outputs else {})
