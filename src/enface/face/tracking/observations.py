"""Every face in every frame of a clip, in the temporary files of the pieces that were scanned."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Floats, Ints
from enface.core.spool import Spool
from enface.face.landmarks.flow import ANCHORS
from enface.face.landmarks.indices import MESH_POINTS

OBSERVATION = np.dtype(
    [
        ("index", np.int64),
        ("key", np.int64),  # what its keyframe is stored under, if it has one
        ("points", np.float32, (MESH_POINTS, 3)),
        ("flow", np.float32, (len(ANCHORS), 3)),
        ("presence", np.float32),
        ("contrast", np.float32),
        ("cover", np.float32),
        ("is_measured", np.bool_),  # by the network, and not carried on by the flow
    ]
)


class Observations:
    """The pieces' rows, numbered on from one to the next. Their files are read where they lie."""

    def __init__(self) -> None:
        self._spools: list[Spool] = []
        self._first_rows: list[int] = []
        self._seam_flows: dict[int, Floats] = {}
        self._added: Spool | None = None

    def __len__(self) -> int:
        return self._first_rows[-1] + len(self._spools[-1]) if self._spools else 0

    def add_piece(self, spool: Spool, seam_flows: Mapping[int, Floats]) -> None:
        """`seam_flows` has, for some of its rows, the flow from the piece before."""
        self._first_rows.append(first := len(self))
        self._spools.append(spool)
        self._seam_flows |= {first + row: flow for row, flow in seam_flows.items()}

    def append(self, records: NDArray[Any]) -> None:
        """After the last piece: add rows that were read here, and changed."""
        if self._added is None:
            self._added = Spool(OBSERVATION)
            self.add_piece(self._added, {})
        records = records.copy()
        records["key"] -= self._first_rows[-1]
        self._added.append(records)

    def read(self, rows: Ints) -> NDArray[Any]:
        records = np.empty(len(rows), OBSERVATION)
        pieces = np.searchsorted(self._first_rows, rows, "right") - 1
        for piece in np.unique(pieces).tolist():
            first, is_own = self._first_rows[piece], pieces == piece
            records[is_own] = self._spools[piece].read(rows[is_own] - first)
            records["key"][is_own] += first
        for place, row in enumerate(rows.tolist()):
            if row in self._seam_flows:
                records["flow"][place] = self._seam_flows[row]
        return records

    def close(self) -> None:
        """Delete the files."""
        for spool in self._spools:
            spool.close()
