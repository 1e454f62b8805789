"""Running TensorFlow Lite graphs, or parts of them, on LiteRT."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from enface.core.arrays import Floats

_first_load = threading.Lock()
_has_announced = False


class Network:
    """One interpreter on one core. Threads must not share it."""

    def __init__(self, content: bytes) -> None:
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        with _announcement_hidden():
            self._interpreter.allocate_tensors()
        # Copied in for each run: LiteRT will not run while an array points into its own memory,
        # and a profiler (Dask's workers have one) or a debugger can keep any array alive.
        self._inputs = {
            tensor["index"]: np.zeros(tensor["shape"], np.float32)
            for tensor in self._interpreter.get_input_details()
        }
        self.inputs: tuple[Floats, ...] = tuple(batch[0] for batch in self._inputs.values())
        self._outputs = [tensor["index"] for tensor in self._interpreter.get_output_details()]

    def run(self) -> list[Floats]:
        """The outputs for what `inputs` hold, all without a batch axis. It frees the GIL."""
        for index, batch in self._inputs.items():
            self._interpreter.set_tensor(index, batch)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


@contextmanager
def _announcement_hidden() -> Iterator[None]:
    """LiteRT announces its CPU delegate once a process, from C, with no switch to stop it."""
    global _has_announced
    with _first_load:
        if _has_announced:
            yield
            return
        sys.stderr.flush()
        saved, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            os.close(null)
            _has_announced = True
