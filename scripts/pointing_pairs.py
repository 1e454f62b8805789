"""Print Pointing'04's level photos at 15, 30 and 45 degrees, each with its person's frontal one.

python scripts/pointing_pairs.py $ENFACE_DATA > pairs.csv
"""

import csv
import sys
from pathlib import Path

from enface.core.tables import read_table

labels = read_table(Path(sys.argv[1]).resolve() / "faces" / "pointing04" / "labels.tsv", ["file"])
level = [row for row in labels if row["series"] == "1" and row.number("tilt") == 0]
frontal = {row["person"]: row.path("file") for row in level if row.number("pan") == 0}

table = csv.writer(sys.stdout, lineterminator="\n")
table.writerow(["turned", "frontal", "yaw"])
for row in level:
    if 0 < abs(row.number("pan")) <= 45:
        table.writerow([row.path("file"), frontal[row["person"]], -row.number("pan")])
