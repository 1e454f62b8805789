"""Print the table of files that the shipped face model is learned from.

    python scripts/face_model_table.py $ENFACE_DATA > faces.csv

GRID's validation and test splits and Pointing'04 stay out: they are for evaluation.
"""

import csv
import sys
from pathlib import Path

from enface.core.tables import read_table

data = Path(sys.argv[1]).resolve()
grid = data / "grid"
train = [r["clip"] for r in read_table(grid / "split.tsv", ["clip"]) if r["split"] == "train"]
others = read_table(grid / "others.tsv", ["file", "speaker"])

table = csv.writer(sys.stdout, lineterminator="\n")
table.writerow(["file", "person"])
table.writerows((grid / "s1" / f"{clip}.mp4", "grid-s1") for clip in train[::20])
table.writerows((grid / "others" / row["file"], f"grid-{row['speaker']}") for row in others)
table.writerows((photo, f"orl-{photo.parent.name}") for photo in sorted(data.glob("faces/orl/*/*")))
