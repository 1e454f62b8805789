"""Four tasks on one `Clip`, beside the same four on the video's path.

python benchmarks/one_clip.py VIDEO...
"""

import logging
import sys
import tempfile
import time

import enface


def four_tasks(source):
    with tempfile.TemporaryDirectory() as folder:
        enface.frontalize(source, folder, outputs="mouth,pose")
    enface.measure(source)
    enface.sync(source)
    enface.lipread(source)


def seconds(source):
    started = time.perf_counter()
    four_tasks(source)
    return time.perf_counter() - started


logging.disable(logging.WARNING)
four_tasks(sys.argv[1])  # imports and models are loaded once either way
print("| video | apart (s) | on one clip (s) | share |\n| --- | --- | --- | --- |")
for video in sys.argv[1:]:
    with enface.Clip(video) as clip:
        apart, together = seconds(video), seconds(clip)
    print(f"| {video} | {apart:.1f} | {together:.1f} | {together / apart:.0%} |")
