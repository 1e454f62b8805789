"""The scene layout of the COG-MHEAR audio-visual speech enhancement challenge."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.files import existing_file
from enface.datasets.sounds import SAMPLE_RATE, audible
from enface.media.audio import Sound
from enface.media.encoding import write_sound
from enface.media.video import Video
from enface.media.writer import VideoWriter

WRITTEN_SPLIT = "dev"

# The endings of the mixture and of the target: editions 1 to 3, and the mono track of edition 4.
_ENDINGS = [("_mixed.wav", "_target.wav"), ("_mono_mix.wav", "_target_mono_anechoic.wav")]
_FPS = Fraction(25)


@dataclass(frozen=True)
class Scene:
    """`mixed` and the `target` in it, at 16 kHz, with the target's video.

    `kind` is "noise" or "speech". The interferer starts `offset` samples into its file.
    """

    name: str
    video: Path
    mixed: Floats
    target: Floats
    kind: str
    snr: float
    interferer_name: str = ""
    offset: int = 0


@dataclass(frozen=True)
class SceneMetadata:
    """What the metadata says of a scene."""

    name: str
    kind: str
    snr: float


def metadata_file(root: Path, split: str) -> Path:
    return root / "metadata" / f"scenes.{split}.json"


def read_entries(root: Path, split: str) -> list[SceneMetadata]:
    """The scenes that `metadata/scenes.<split>.json` lists."""
    path = existing_file(metadata_file(root, split))
    try:
        entries = [
            SceneMetadata(str(scene["scene"]), _kind(scene), float(scene["SNR"]))
            for scene in json.loads(path.read_bytes())
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: expected a JSON list with scene, SNR and interferers") from error
    if not entries:
        raise InputError(f"{path}: lists no scene")
    for entry in entries:
        if Path(entry.name).name != entry.name or not abs(entry.snr) < 1000:
            raise InputError(f"{path}: scene {entry.name!r} needs a plain name and a finite SNR")
    return entries


def _kind(scene: dict[str, Any]) -> str:
    """Edition 4 lists up to three interferers, such as `noise+speech`; the others have one."""
    interferers = scene["interferers"] if "interferers" in scene else [scene["interferer"]]
    return "+".join(sorted({str(interferer["type"]) for interferer in interferers}))


def read_scenes(root: Path, split: str, entries: list[SceneMetadata]) -> Iterator[Scene]:
    """Those scenes, from `<split>/scenes/`."""
    folder = root / split / "scenes"
    for entry in entries:
        layouts = [[folder / f"{entry.name}{ending}" for ending in pair] for pair in _ENDINGS]
        paths = next((paths for paths in layouts if paths[0].exists()), layouts[0])
        mixed, target = (audible(Sound(path).read_mono(SAMPLE_RATE), path) for path in paths)
        if len(mixed) != len(target):
            raise InputError(f"{paths[0]}: has {len(mixed)} samples, and its target {len(target)}")
        video = folder / f"{entry.name}_silent.mp4"
        yield Scene(entry.name, video, mixed, target, entry.kind, entry.snr)


def write_wav(path: Path, samples: Floats) -> None:
    write_sound(path, [samples[None]], rate=SAMPLE_RATE, layout="mono")


class SceneWriter:
    """Writes scenes under `root`, and their metadata on `finish`."""

    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, root / WRITTEN_SPLIT / "scenes"
        self._entries: list[dict[str, Any]] = []

    def add(self, scene: Scene) -> None:
        write_wav(self._folder / f"{scene.name}_mixed.wav", scene.mixed)
        write_wav(self._folder / f"{scene.name}_target.wav", scene.target)
        write_wav(self._folder / f"{scene.name}_interferer.wav", scene.mixed - scene.target)
        video = Video(scene.video, fps=_FPS)
        height, width = (side - side % 2 for side in video.shape)
        with VideoWriter(self._folder / f"{scene.name}_silent.mp4", (height, width), _FPS) as out:
            for frame in video:
                out.write(frame.pixels[:height, :width].copy())
        interferer = {"type": scene.kind, "name": scene.interferer_name, "offset": scene.offset}
        self._entries.append(
            {
                "scene": scene.name,
                "dataset": WRITTEN_SPLIT,
                "duration": len(scene.target),
                "SNR": scene.snr,
                "target": {"name": scene.video.stem},
                "interferer": interferer | {"time_start": 0, "time_end": len(scene.target)},
            }
        )

    def finish(self) -> None:
        path = metadata_file(self._root, WRITTEN_SPLIT)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(self._entries, indent=2), encoding="utf-8")
