"""Lay out Extended Yale B for `enface evaluate hallucinate`: 80x96 crops in near-frontal light.

    python scripts/yale_crops.py CroppedYale/ yale/ 30 39

The numbers are the first and the last subject to take.
"""

import re
import sys
from pathlib import Path

import cv2

LIGHTINGS = 11

source, target, first, last = Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:5])
for subject in range(first, last + 1):
    lights = {
        path: sum(int(angle) ** 2 for angle in found.groups())
        for path in sorted(source.glob(f"yaleB{subject}/*.pgm"))
        if (found := re.search(r"A([+-]\d+)E([+-]\d+)", path.name))
    }
    (target / str(subject)).mkdir(parents=True)
    for path in sorted(lights, key=lights.get)[:LIGHTINGS]:
        crop = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[:, 4:-4]
        small = cv2.resize(crop, (80, 96), interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(target / str(subject) / f"{path.stem}.png"), small)
