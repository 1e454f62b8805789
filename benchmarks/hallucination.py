"""CPU time and memory of `hallucinate` as the gallery grows, on one core.

    python benchmarks/hallucination.py $ENFACE_DATA/faces/pointing04

The gallery is the data set's second series, repeated up to each size. Memory is the peak of
Python's and NumPy's allocations while a gallery file is read and one face restored.
"""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from enface.core.arrays import Image
from enface.evaluation.hallucination.baselines import tlcr
from enface.evaluation.hallucination.datasets import read_dataset
from enface.hallucination import Gallery, hallucinate
from enface.hallucination.alignment.dictionary import align_all
from enface.hallucination.alignment.hints import Hint
from enface.hallucination.alignment.locate import locate
from enface.hallucination.gallery.building import gallery_of_files
from enface.hallucination.imaging.blur import make_camera
from enface.hallucination.pictures import resize

SIZES = (400, 1000, 4000)
INPUTS = ((8, 8), (20, 4), (32, 4), (20, 8), (32, 8), (32, 16))  # the input's side, and the scale
TLCR = {"patch": [5], "reach": [1], "tau": [0.1], "residual": [True]}


def seconds(work: Callable[..., object], inputs: list[Image]) -> float:
    """The median CPU time of a call."""
    times = []
    for tiny in inputs:
        start = time.process_time()
        work(tiny)
        times.append(time.process_time() - start)
    return float(np.median(times))


def measure(path: Path, probes: list[Image]) -> None:
    gallery, camera = Gallery.load(path), make_camera(4)
    tiny = [resize(probe, (20, 20)) for probe in probes]
    hallucinate(tiny[0], gallery, scale=4)  # loads the compiled kernels and the networks
    each = seconds(partial(hallucinate, gallery=gallery, scale=4), tiny)
    tracemalloc.start()
    hallucinate(tiny[0], path, scale=4)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"{len(gallery)} photos, {path.stat().st_size / 1e6:.0f} MB on disk")
    print(f"  20x20, x4: {each:.2f} s a face, peak memory {peak:.0f} MB")

    first = tiny[0].astype(np.float32)
    [placement] = locate(first, gallery, camera, Hint())
    each = seconds(lambda picture: align_all(picture, placement, camera), [first] * 3) / len(
        gallery
    )
    print(f"  3D alignment at 80x80: {1000 * each:.2f} ms a gallery face")
    if len(gallery) > SIZES[0]:
        return
    for side, scale in INPUTS:
        inputs = [resize(probe, (side, side)) for probe in probes[: 2 if scale > 8 else None]]
        each = seconds(partial(hallucinate, gallery=gallery, scale=scale), inputs)
        print(f"  {side}x{side}, x{scale}: {each:.2f} s")
    for solver in ("subspace", "paper"):
        each = seconds(partial(hallucinate, gallery=gallery, scale=4, solver=solver), tiny[:3])
        print(f"  20x20, x4, {solver}: {each:.2f} s")
    examples = align_all(first, placement, camera, mirrored=True)
    each = seconds(
        lambda picture: list(tlcr(picture, examples.pictures, camera, TLCR)), [examples.tiny] * 3
    )
    print(f"  20x20, x4, TLcR on ready crops: {each:.2f} s")


def main(folder: Path) -> None:
    threadpool_limits(1)
    cv2.setNumThreads(1)
    probes = [photo.crop for photo in read_dataset(folder).test.probes[::13]]
    start = time.process_time()
    files = sorted(path.relative_to(folder).as_posix() for path in folder.glob("p*/person??2*"))
    gallery = gallery_of_files(folder, files, aligned=False)
    print(
        f"Building: {1000 * (time.process_time() - start) / len(gallery):.0f} ms a photo",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            path = Path(scratch) / f"{size}.npz"
            gallery.select(np.arange(size) % len(gallery)).save(path)
            measure(path, probes)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
