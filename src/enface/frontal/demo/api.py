"""The main job, on a clip made from NASA's public-domain portrait of Eileen Collins."""

from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from enface.core.arrays import Image
from enface.core.files import PathLike, check_targets
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_folder, staged_folder
from enface.core.threads import serial_libraries
from enface.datasets.outputs import DEFAULT_OUTPUTS, Output, file_names
from enface.frontal.api import frontalize, frontalize_frames
from enface.frontal.demo.puppet import Puppet
from enface.media.image import write_image
from enface.media.video import Video
from enface.media.writer import VideoWriter

_RATE = 25  # frames a second
_SECONDS = 4
_OUTPUTS: tuple[Output, ...] = (*DEFAULT_OUTPUTS, "preview", "lips")
_CELL = 160
_SHOWN_FRAMES = [0, 15, 27, 45, 70, 82]


def portrait() -> Image:
    """The head and shoulders of the portrait that scikit-image ships."""
    return np.ascontiguousarray(skimage.data.astronaut()[:288, 48:408])


@serial_libraries()
def demo(
    output: PathLike = "demo", *, overwrite: bool = False, progress: Progress = silent
) -> list[Path]:
    """Make a clip with synthetic head and lip motion, frontalize it, and list what was written."""
    output = Path(output)
    names = ["input.mp4", *file_names(_OUTPUTS, photo=False).values(), "comparison.png"]
    with reserved_folder(output), staged_folder(output) as scratch:
        check_targets([output / name for name in names], overwrite=overwrite)
        progress("loading (slow the first time)", 0, None)
        puppet = Puppet(portrait())
        with VideoWriter(scratch / "input.mp4", (288, 360), Fraction(_RATE)) as writer:
            for index in range(_RATE * _SECONDS):
                phase = 2 * np.pi * index / (_RATE * _SECONDS)
                angles = np.array([30, 10, 12]) * np.sin(phase * np.array([1, 3, 2]))
                writer.write(puppet.render(angles, opening=4 * np.sin(9 * phase) - 1))
                progress("making the clip", index + 1, _RATE * _SECONDS)
        frontalize(scratch / "input.mp4", scratch, outputs=_OUTPUTS, progress=progress)
        write_image(scratch / "comparison.png", _comparison(scratch))
    return [output / name for name in names]


def _comparison(folder: Path) -> Image:
    """Some frames of the input, above the usual 2D crop, above ours."""
    frames = [frame.pixels for frame in Video(folder / "input.mp4")]
    flat = frontalize_frames(frames, views="mouth", method="similarity").mouth
    assert flat is not None
    rows = {
        "input (synthetic)": [frame[20:240, 66:286] for frame in frames],
        "usual 2D crop": list(flat),
        "enface": [frame.pixels for frame in Video(folder / "mouth.mp4")],
    }
    strips = []
    for label, pictures in rows.items():
        cells = [
            cv2.resize(pictures[k], (_CELL, _CELL), interpolation=cv2.INTER_CUBIC)
            for k in _SHOWN_FRAMES
        ]
        title = np.full((24, _CELL * len(cells), 3), 255, np.uint8)
        cv2.putText(
            title, label, (4, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
        )
        strips += [title, np.hstack(cells)]
    return np.vstack(strips)
