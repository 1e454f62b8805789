"""Whether covers are noticed, and bare mouths trusted, alike for all kinds of faces.

    python benchmarks/covers_by_group.py TABLE

TABLE has the columns `file`, for a real clip of one person, and `groups`, such as `dark beard`. A
false alarm is a bare frame, turned under 35 degrees and large enough, with a confidence under 0.4.
The covers are painted: fingers on the middle third of a clip, and a mask on all of it.
"""

import sys
from collections import defaultdict

import numpy as np
from covered_mouth import paint
from people import MASK_COLOURS, close_up, masked, track_of

from enface.core.tables import read_table
from enface.face.lips.features import trusted

FRAMES = 45


def rates(path, number):
    clip = close_up(path)[:FRAMES]
    frames, third = [frame for frame, _ in clip], slice(len(clip) // 3, 2 * len(clip) // 3)
    bare = track_of(frames)
    is_plain = np.hypot(*bare.angles[:, :2].T) < 35
    is_closed = is_plain & (bare.lip_opening < 1)
    frames[third] = [paint(*pair, "fingers", 0) for pair in clip[third]]
    hand = track_of(frames)
    mask = track_of(
        [masked(*pair, MASK_COLOURS[number % 4], number // 4 % 2) for pair in clip[:15]]
    )
    return {
        "false alarms": ~trusted(bare)[is_plain],
        "false alarms at closures": ~trusted(bare)[is_closed],
        "fingers found": (~trusted(hand) if hand else np.ones(len(clip), bool))[third],
        "mask found": [mask is None or trusted(mask).mean() < 0.2],
    }


def main(table):
    found = defaultdict(lambda: defaultdict(list))
    for number, row in enumerate(read_table(table, ["file", "groups"])):
        for name, values in rates(row.path("file"), number).items():
            for group in row["groups"].split():
                found[group][name] += list(values)
    print(f"| group | people | {' | '.join(next(iter(found.values())))} |\n" + "| --- " * 6 + "|")
    for group, own in found.items():
        cells = (f"{sum(values)} of {len(values)}" for values in own.values())
        print(f"| {group} | {len(own['mask found'])} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1])
