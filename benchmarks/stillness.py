"""Whether freezes and still portraits are noticed, and living faces never taken for them.

    python benchmarks/stillness.py CLIPS [VIDEO...]

CLIPS holds real clips of one person each. They are frozen, slowed or set beside portraits, and then
compressed. Any VIDEO is searched as it is, for false alarms on its talkers and listeners.
"""

import logging
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import av
import cv2
import numpy as np
from people import SIDE, close_up

import enface
from enface.datasets.listing import media_paths

FREEZE_FRAMES = 38
LEAST_FRAMES = 30
QUALITIES = (18, 28)


def write_video(path, frames, crf):
    with av.open(str(path), "w") as file:
        height, width = frames[0].shape[:2]
        options = {"crf": str(crf), "g": "25", "preset": "veryfast", "threads": "1"}
        stream = file.add_stream("libx264", 25, options, width=width, height=height)
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        file.mux(stream.encode(None))
    return path


def frozen_frames(clip):
    """For each frame, whether anyone is frozen in it."""
    spans = [span for person in clip.people for span in person.freezes]
    return np.array([any(a <= time <= b for a, b in spans) for time in clip.times])


def beside_a_portrait(frames, portrait, rng, *, is_handheld):
    large = cv2.resize(portrait, (SIDE * 3 // 2,) * 2)
    for number, frame in enumerate(frames):
        scene = np.hstack(
            [large, cv2.copyMakeBorder(frame, 0, SIDE // 2, 0, 0, cv2.BORDER_CONSTANT)]
        )
        if is_handheld:
            move = cv2.getRotationMatrix2D((400, 240), 2 * np.sin(number / 7), 1 + number / 400)
            move[:, 2] += 10 * np.sin(number / np.array([5, 8]))
            scene = cv2.warpAffine(scene, move, scene.shape[1::-1]) + rng.normal(0, 2, scene.shape)
        yield scene.clip(0, 255).astype(np.uint8)


def trials(paths, folder):
    clips = [[frame for frame, _ in close_up(path)][:60] for path in paths]
    clips = [frames for frames in clips if len(frames) >= LEAST_FRAMES]
    found, rng, path = defaultdict(list), np.random.default_rng(0), folder / "a.mp4"
    for number, frames in enumerate(clips):
        for crf in QUALITIES:
            held = frames[:15] + [frames[14]] * FREEZE_FRAMES + frames[20:]
            with enface.Clip(write_video(path, held, crf)) as clip:
                is_frozen, freeze = frozen_frames(clip), np.s_[15 : 15 + FREEZE_FRAMES]
            found[f"frozen frames found, at CRF {crf}"] += list(is_frozen[freeze])
            found["frames around a freeze taken for frozen"] += list(np.delete(is_frozen, freeze))
        crf = QUALITIES[number % 2]
        for fps in (12, 5):
            shown = (np.arange(len(frames)) * fps // 25 * 25 / fps).astype(int)
            with enface.Clip(write_video(path, [frames[k] for k in shown], crf)) as clip:
                found[f"frames repeated from {fps} a second taken for frozen"] += list(
                    frozen_frames(clip)
                )
        portrait = clips[(number + len(clips) // 2) % len(clips)][5]
        for camera in ("fixed", "handheld"):
            scene = beside_a_portrait(frames, portrait, rng, is_handheld=camera == "handheld")
            with enface.Clip(write_video(path, list(scene), crf)) as clip:
                is_talker = clip.choose().x > SIDE * 3 // 2
            found[f"talker chosen over a larger portrait, {camera} camera"].append(is_talker)
    return found


def main(clips, *videos):
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        found = trials(media_paths(clips), Path(folder))
    for path in [*media_paths(clips), *videos]:
        with enface.Clip(path) as clip:
            found["untouched frames taken for frozen"] += list(frozen_frames(clip))
            found["living people taken for portraits"] += [p.is_still for p in clip.people]
    for name, values in found.items():
        print(f"| {name} | {sum(values)} of {len(values)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
