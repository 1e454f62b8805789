"""The paper's Table 1: frontalize a turned camera's picture, and score it against a frontal one."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image, Ints
from enface.core.errors import InputError, NoFaceError
from enface.core.files import PathLike, existing_file
from enface.core.progress import Progress, silent
from enface.core.tables import read_table
from enface.datasets.listing import list_media
from enface.evaluation.frontal.zncc import mouth_zncc
from enface.face.render.renderer import Views
from enface.face.render.settings import Method
from enface.face.shape.model import FaceModel
from enface.media.frame import Frame

METHODS: tuple[Method, ...] = ("similarity", "affine", "robust", "dynamic")
_FRONTAL_FOLDERS = ("frontal", "0")
_YAW_BIN = 15

logger = logging.getLogger(__name__)

Source = Path | Sequence[Frame]


@dataclass(frozen=True)
class Pair:
    """The same moment from a turned and a frontal camera. Videos must start together."""

    turned: Path
    frontal: Path
    yaw: float | None = None


def read_pairs(data: PathLike) -> list[Pair]:
    """Read a table of `turned`, `frontal` and perhaps `yaw`, or pair up a folder's files.

    In a folder, `frontal/NAME` goes with the file of that name in each other subfolder. A
    subfolder named by a number gives the yaw.
    """
    data = Path(data)
    if not data.is_dir():
        pairs = [
            Pair(
                existing_file(row.path("turned")),
                existing_file(row.path("frontal")),
                row.number("yaw") if row["yaw"] else None,
            )
            for row in read_table(data, ["turned", "frontal"])
        ]
        if not pairs:
            raise InputError(f"{data}: lists no pairs")
        return pairs
    names = [name.partition("/") for name in list_media(data, "videos or photos") if "/" in name]
    files = [(top, name, data / top / name) for top, _, name in names]
    frontal = {_key(name): path for top, name, path in files if top.lower() in _FRONTAL_FOLDERS}
    turned = [file for file in files if file[0].lower() not in _FRONTAL_FOLDERS]
    if not frontal or not turned:
        raise InputError(f"{data}: expected frontal/NAME beside turned/NAME or 30/NAME")
    if lone := next((path for _, name, path in turned if _key(name) not in frontal), None):
        raise InputError(f"{lone}: has no frontal file of the same name")
    return [
        Pair(path, frontal[_key(name)], float(top) if top.lstrip("+-").isdecimal() else None)
        for top, name, path in turned
    ]


def score_pairs(
    pairs: Sequence[Pair],
    *,
    face_model: FaceModel | PathLike | None = None,
    progress: Progress = silent,
) -> list[dict[str, float | str]]:
    """A row for each size of yaw, then one for all: the frames scored, and each method's ZNCC."""
    groups: dict[float, list[Floats]] = defaultdict(list)
    for done, pair in enumerate(pairs):
        progress("scoring pairs", done, len(pairs))
        try:
            scores, yaw = score_pair(pair.turned, pair.frontal, face_model)
        except NoFaceError as error:
            logger.warning("%s; the pair is left out", error)
            continue
        if pair.yaw is not None:
            groups[abs(pair.yaw)].append(scores)
        else:
            groups[math.inf if math.isnan(yaw) else _YAW_BIN * round(yaw / _YAW_BIN)].append(scores)
    if not groups:
        raise InputError("no pair shows a face in its frontal file")
    rows = {
        f"{yaw:g}" if yaw < math.inf else "no face": np.concatenate(groups[yaw])
        for yaw in sorted(groups)
    }
    rows["all"] = np.concatenate(list(rows.values()))
    return [
        {
            "yaw": yaw,
            "frames": len(scores),
            **dict(zip(METHODS, scores.mean(axis=0).tolist(), strict=True)),
        }
        for yaw, scores in rows.items()
    ]


def score_pair(
    turned: Source, frontal: Source, face_model: FaceModel | PathLike | None = None
) -> tuple[Floats, float]:
    """(n_frames, n_methods) scores, and the turned face's median yaw: NaN if it is never found.

    Frames are matched by time. Those whose frontal face is not found are left out, and those
    whose turned face is not found score 0.
    """
    with Clip(turned, face_model=face_model) as clip:
        rate = clip.video.rate if clip.video else None
        with Clip(frontal, method="similarity", fps=rate) as truth:
            motion = truth.fit(truth.choose())
            after = np.searchsorted((truth.times[1:] + truth.times[:-1]) / 2, clip.times)
            usable = motion.poses.found[after] & (clip.times < truth.times[-1] + 0.02)
            if not clip.people:
                return np.zeros((usable.sum(), len(METHODS))), math.nan
            variants = [clip._using(clip.settings.with_method(method)) for method in METHODS]
            motions = [variant.fit(clip.choose()) for variant in variants]
            truths = _at(truth.views(motion, ["mouth"]), after)
            rendered = (v.views(m, "mouth") for v, m in zip(variants, motions, strict=True))
            views = zip(truths, usable, *rendered, strict=True)
            scores = [
                [mouth_zncc(view.pixels["mouth"], true_view) for _, view in ours]
                for true_view, is_usable, *ours in views
                if is_usable
            ]
        yaw = float(np.nanmedian(np.abs(motions[-1].poses.angles[:, 0])))
    return np.reshape(scores, (-1, len(METHODS))), yaw


def _at(views: Iterator[tuple[Frame, Views]], wanted: Ints) -> Iterator[Image]:
    """The mouth views with the wanted rising numbers."""
    frame, view = next(views)
    for index in wanted:
        while frame.index < index:
            frame, view = next(views)
        yield view.pixels["mouth"]


def _key(name: str) -> str:
    return name.rpartition(".")[0].casefold()
