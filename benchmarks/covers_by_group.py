"""Whether covers are noticed, and bare mouths trusted, alike for all kinds of faces.

    python benchmarks/covers_by_group.py CLIPS [LRW]

The faces are real, and the covers are painted on them from the first frame to the last. The cover
model was trained on none of these faces or drawings. A frame is doubted if its confidence is under
0.4. Only frames that are turned under 35 degrees and large enough count, since others are doubted
anyway. The groups are model-labelled, from one still of each clip.
"""

import logging
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from covered_mouth import paint
from people import MASK_COLOURS, close_up, masked, track_of

import enface
from enface.datasets.listing import media_paths
from enface.face.landmarks import indices
from enface.face.lips.features import trusted
from enface.face.shape.model import EYE_DISTANCE_MM

COVERED_FRAMES = 10
GROUPS = {
    "darker skin": """5JGS FxtS KxLM M026 OzA6 W023 8Uhq 95ov uzKB ABOUT_00006 ABOUT_00007
        ABOUT_00018 ABOUT_00047 ABSOLUTELY_00026 ABSOLUTELY_00033 ABSOLUTELY_00044 ACCESS_00020
        ACCESS_00027 ACCESS_00050""",
    "beard or moustache": """ni4F ooAI Sv5Q Zo62 ABOUT_00010 ABOUT_00015 ABOUT_00049
        ABSOLUTELY_00001 ABSOLUTELY_00019 ABSOLUTELY_00023 ABSOLUTELY_00027 ABSOLUTELY_00029
        ABSOLUTELY_00036 ABSOLUTELY_00039 ABSOLUTELY_00041 ABSOLUTELY_00047 ACCESS_00028
        ACCESS_00033 ACCESS_00036""",
    "acted emotion": "M003 M026 M030 W023 W036 W040",
}


def hand_microphone(picture, points, number):
    """A ball of 50 mm with a grille and a handle, in black, silver or coloured foam."""
    (x, y), mm = points[indices.MOUTH].mean(axis=0), np.ptp(points[:, 1]) / 165
    colour = np.array([(35, 35, 38), (175, 175, 180), (190, 40, 35), (30, 60, 170)][number % 4])
    ends = np.round([(x, y), (x + 25 * mm, y + 150 * mm)]).astype(int).tolist()
    picture = cv2.line(picture.copy(), *ends, (20, 20, 20), round(26 * mm), cv2.LINE_AA)
    rows, columns = np.indices(picture.shape[:2])
    u, v = (columns - x) / mm, (rows - y) / mm
    shade = 1.15 - np.hypot(u + 7, v + 9) / 55 + 0.15 * np.sin(2 * u) * np.sin(2 * v)
    alpha = np.clip((25 - np.hypot(u, v)) * mm, 0, 1)[..., None]
    return np.clip(picture + alpha * (shade[..., None] * colour - picture), 0, 255).astype(np.uint8)


COVERS = {
    "microphone": hand_microphone,
    "fingers": lambda picture, points, _: paint(picture, points, "fingers", 0),
    "card": lambda picture, points, _: paint(picture, points, "card", 0),
    "mask": lambda picture, points, n: masked(picture, points, MASK_COLOURS[n % 4], n // 4 % 2),
}


def is_plain(track):
    return (np.hypot(*track.angles[:, :2].T) < 35) & (track.scale * EYE_DISTANCE_MM > 20)


def rates(path, number):
    """For each column, whether each frame that counts is doubted."""
    bare, clip = enface.track(path), close_up(path)[:COVERED_FRAMES]
    found = {"false alarms": ~trusted(bare)[is_plain(bare)]}
    counts = is_plain(bare)[bare.found][:COVERED_FRAMES]
    for name, cover in COVERS.items():
        track = track_of([cover(*pair, number) for pair in clip]) if counts.any() else None
        found[name] = (~trusted(track) if track else np.ones(len(clip), bool))[counts]
    close_up.cache_clear()
    return found


def main(*folders):
    logging.disable(logging.WARNING)
    found = defaultdict(lambda: defaultdict(list))
    for number, path in enumerate(path for folder in folders for path in media_paths(folder)):
        names = {path.stem, path.parent.name}
        groups = [group for group, members in GROUPS.items() if names & set(members.split())]
        for name, values in rates(path, number).items():
            for group in ["all", *(groups or ["others"])] if len(values) else ():
                found[group][name].append(values)
    print(f"| group | clips | {' | '.join(found['all'])} |\n" + "| --- " * 7 + "|")
    for group, own in found.items():
        cells = (f"{np.concatenate(values).mean():.1%}" for values in own.values())
        print(f"| {group} | {len(own['false alarms'])} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
