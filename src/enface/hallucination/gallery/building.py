"""Making a gallery out of a folder of photos."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from enface.clip import Clip, open_clip
from enface.core.arrays import Image
from enface.core.errors import InputError, NoFaceError
from enface.core.files import PathLike, existing_folder
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.core.threads import map_ahead, serial_libraries, usable_cores
from enface.datasets.listing import VIDEO_SUFFIXES, list_files
from enface.datasets.people import by_person
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.face.landmarks.finder import TooManyFacesError, find_faces
from enface.face.render.settings import ViewSettings
from enface.face.shape.head import fit_face
from enface.face.shape.model import shipped_model
from enface.face.tracking.choice import FacesChoice, parse_faces
from enface.face.tracking.people import Person
from enface.hallucination.gallery.heads import make_head
from enface.hallucination.gallery.stills import CloseUp, pick_stills
from enface.hallucination.gallery.store import Gallery, pack_head
from enface.hallucination.pictures import with_channels
from enface.media.image import as_rgb, is_image, read_image
from enface.media.lens import checked_fov

logger = logging.getLogger(__name__)

SMALLEST_FACE = 32
LARGEST_CROP = 1024
# A gallery serves faces in any pose, so it takes only frames that are clear and turned little.
_GALLERY_CONFIDENCE = 0.6

Part = TypeVar("Part")
PackedHead = tuple[dict[str, NDArray[Any]], Image]


class Photo(NamedTuple):
    name: str
    person: str
    head: PackedHead


@serial_libraries()
def build_gallery(
    folder: PathLike | Clip,
    output: PathLike | None = None,
    *,
    aligned: bool = False,
    face: FacesChoice = "all",
    fov: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Gallery:
    """Make a gallery from a folder with one subfolder of photos or videos for each person.

    Parameters
    ----------
    folder : path
        Photos outside any subfolder count as one person, named after the folder. A video gives up
        to 24 sharp and varied frames of each person in it.
    output : path, optional
        Where to save the gallery.
    aligned : bool
        The photos are ready crops of one size, framed as the tiny faces will be. No faces are
        looked for and no meshes are made.
    face : str or int
        Whom to take from a video: `all`, `largest`, `left`, `right`, `speaking` or a number from 1.
    fov : float, optional
        The videos' horizontal field of view in degrees, as in `frontalize`.

    Returns
    -------
    Gallery
        Its `skipped` says which files were left out and why; each is also logged.
    """
    clip, face, fov = None, parse_faces(face), checked_fov(fov)
    if isinstance(folder, Clip):
        clip, folder = folder, folder._require_file().path
    if Path(folder).is_file() and _is_video(Path(folder).name):
        folder, files = Path(folder).parent, [Path(folder).name]
    else:
        folder, files = existing_folder(folder), list_files(folder)
    photos = (folder / file for file in files if is_image(file) or _is_video(file))
    with reserved_file(output, overwrite=overwrite, sources=photos):
        own = output and Path(output).resolve()
        files = [file for file in files if (folder / file).resolve() != own]
        gallery = gallery_of_files(
            folder, files, aligned=aligned, face=face, fov=fov, clip=clip, progress=progress
        )
        if output is not None:
            gallery.save(output)
    return gallery


def gallery_of_files(
    folder: Path,
    files: Sequence[str],
    *,
    aligned: bool,
    face: FacesChoice = "all",
    fov: float | None = None,
    clip: Clip | None = None,
    progress: Progress = silent,
) -> Gallery:
    """The gallery of some files, by their paths in `folder`. `clip` is the only one, if given."""
    if aligned:
        crops, skipped = _read_all(folder, files, _read_crop, progress)
        stack = _stack(folder, crops)
        return Gallery(*_names(folder, crops), {"crops": stack}, (), skipped)
    by_file, skipped = _read_all(
        folder, files, partial(_read_heads, clip=clip, face=face, fov=fov), progress
    )
    photos = []
    for file, owner in zip(*_names(folder, by_file), strict=True):
        has_several = len({photo.person for photo in by_file[file]}) > 1
        for moment, who, head in by_file[file]:
            own = f"{file} {who}" if has_several else file
            photos.append(Photo(own + moment, own if has_several else owner, head))
    return _gallery_of(photos, skipped)


def close_ups(
    clip: Clip, shots: Sequence[range], smallest_face: float
) -> tuple[Gallery | None, list[CloseUp]]:
    """The gallery of a video's faces that are this high, and the close-up that each photo is from.

    Its people have names such as `face 1`.
    """
    people = dict(enumerate(clip.people, 1))
    stills = list(_stills(clip, people, shots, max(smallest_face, SMALLEST_FACE)))
    named = [photo._replace(name=photo.person + photo.name) for _, photo in stills]
    return _gallery_of(named, {}) if named else None, [close_up for close_up, _ in stills]


def _gallery_of(photos: Sequence[Photo], skipped: dict[str, str]) -> Gallery:
    names, people, heads = zip(*photos, strict=True)
    rows, textures = zip(*heads, strict=True)
    arrays = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    return Gallery(names, people, arrays, textures, skipped)


def _read_all(
    folder: Path, files: Sequence[str], read: Callable[[Path], Part], progress: Progress
) -> tuple[dict[str, Part], dict[str, str]]:
    """What `read` gives for each usable photo, and why the others are not, by relative path."""

    def attempt(path: Path) -> Part | str:
        try:
            return (
                read(path)
                if is_image(path) or _is_video(path.name)
                else "is not a JPEG, PNG or the like"
            )
        except InputError as error:
            return str(error).removeprefix(f"{path}: ")
        except PermissionError:
            return "may not be read"

    if not any(is_image(file) or _is_video(file) for file in files):
        raise InputError(f"{folder}: holds no photos or videos; put each person's in a subfolder")
    parts, skipped = {}, {}
    # Tracking a video takes all the threads itself.
    workers = 0 if any(map(_is_video, files)) else min(usable_cores(), 4)
    results = map_ahead(attempt, (folder / file for file in files), workers=workers)
    for done, (name, result) in enumerate(zip(files, results, strict=True), 1):
        if isinstance(result, str):
            skipped[name] = result
            logger.warning("%s: left out: %s", folder / name, result)
        else:
            parts[name] = result
        progress("reading photos", done, len(files))
    if not parts and all(map(_is_video, files)):
        raise InputError(f"{folder}: no video shows a large, clear face that is turned little")
    if not parts:
        raise InputError(
            f"{folder}: none of its photos can be used; for ready crops, use `aligned=True`"
        )
    return parts, skipped


def _is_video(file: str) -> bool:
    return Path(file).suffix.lower() in VIDEO_SUFFIXES


def _read_heads(path: Path, clip: Clip | None, face: FacesChoice, fov: float | None) -> list[Photo]:
    """A photo's head, or a video's `_stills`."""
    if not _is_video(path.name):
        return [Photo("", "", _read_head(path))]
    with open_clip(clip or path, settings=ViewSettings(), fov=fov) as video:
        video._expect_views(["face"])
        people, whole = video.faces(face), [range(len(video.times))]
        stills = _stills(video, people, whole, SMALLEST_FACE, _GALLERY_CONFIDENCE)
        photos = [photo for _, photo in stills]
        video._log_notices(face)
    if not photos:
        raise InputError(f"shows no face clearly at {SMALLEST_FACE} pixels high or more")
    return photos


def _stills(
    clip: Clip,
    people: Mapping[int, Person],
    shots: Sequence[range],
    smallest_face: float,
    least_confidence: float = 0.0,
) -> Iterator[tuple[CloseUp, Photo]]:
    """Each is named by its moment, such as `@12.40s`."""
    for close_up, frame, points in pick_stills(
        clip, people, shots, smallest_face, least_confidence
    ):
        face = fit_face(shipped_model(), points)
        head = pack_head(make_head(frame.pixels, face.pose, face.vertices))
        yield close_up, Photo(f"@{frame.time:.2f}s", f"face {close_up.face}", head)


def _read_head(path: Path) -> PackedHead:
    photo = read_image(path, keep_grey=True)
    try:
        faces = find_faces(as_rgb(photo))
    except TooManyFacesError:
        raise InputError("shows a crowd; crop it to one face") from None
    if not faces:
        raise NoFaceError("no face was found")
    if len(faces) > 1:
        raise InputError(f"shows {len(faces)} faces; crop it to one")
    face = fit_face(shipped_model(), faces[0].points)
    if (height := FACE_HEIGHT_MM * face.pose.scale) < SMALLEST_FACE:
        raise InputError(f"the face is {height:.0f} pixels high, and {SMALLEST_FACE} are needed")
    return pack_head(make_head(photo, face.pose, face.vertices))


def _read_crop(path: Path) -> Image:
    crop = np.atleast_3d(read_image(path, keep_grey=True))
    if max(crop.shape) > LARGEST_CROP:
        raise InputError(f"a ready crop is at most {LARGEST_CROP} pixels on a side")
    return crop


def _stack(folder: Path, crops: dict[str, Image]) -> Image:
    [(usual, count)] = Counter(crop.shape[:2] for crop in crops.values()).most_common(1)
    for name, crop in crops.items():
        if crop.shape[:2] != usual:
            raise InputError(
                f"{folder / name}: is {crop.shape[1]}x{crop.shape[0]}, but {count} of the crops "
                f"are {usual[1]}x{usual[0]}; `aligned=True` needs one size"
            )
    channels = max(crop.shape[2] for crop in crops.values())
    return np.stack([with_channels(crop, channels) for crop in crops.values()])


def _names(folder: Path, parts: dict[str, Any]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    people = (photo.person or folder.resolve().name for photo in by_person(folder, parts))
    return tuple(parts), tuple(people)
