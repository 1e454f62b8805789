"""The share of `frontalize` that only one process can do, and what more cores would therefore give.

    python benchmarks/serial_share.py VIDEO --minutes 5 --outputs mouth,pose

It runs on one core, and times each task that a helper could take. The rest is serial, and so is
sending each task and its result. Sound that must be encoded is a task beside the tracking. The
speeds for several cores are a prediction from those times: each stage's tasks go to the first free
core, and the helpers start beside this process. Cores that share memory and caches, or that slow
down when all are busy, would give less.
"""

import argparse
import heapq
import os
import pickle
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from speed import make_video

CORES = (2, 4, 8, 16, 64)

task_seconds = defaultdict(list)  # by stage


def timing(function, stage, *, is_sent=True):
    def timed(*arguments, **options):
        start = time.thread_time()
        result = function(*arguments, **options)
        task_seconds[stage].append(time.thread_time() - start)
        if is_sent:
            pickle.loads(pickle.dumps((arguments, result)))
        return result

    return timed


def stage_seconds(tasks, cores):
    free = [0.0] * cores
    ends = [heapq.heapreplace(free, free[0] + seconds) + seconds for seconds in tasks]
    return max(ends)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=int, default=5)
    parser.add_argument("--outputs", default="mouth,pose")
    options = parser.parse_args()
    video = make_video(options.video, 720, options.minutes)

    import enface
    from enface.face.tracking.blocks import BlockFitter
    from enface.face.tracking.piece_scan import PieceScanner, load_networks
    from enface.frontal.outputs import writing
    from enface.media.carried_sound import SoundAhead

    load_networks()
    start_up = time.process_time()
    PieceScanner.__call__ = timing(PieceScanner.__call__, "track")
    BlockFitter.__call__ = timing(BlockFitter.__call__, "fit")
    writing._encoded = timing(writing._encoded, "render")
    SoundAhead._encode = timing(SoundAhead._encode, "sound", is_sent=False)
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        enface.frontalize(video, folder, outputs=options.outputs)
    total = time.process_time()
    serial = total - sum(map(sum, task_seconds.values()))
    stages = ", ".join(f"{stage} {sum(own):.1f}" for stage, own in task_seconds.items())
    print(f"CPU seconds: {stages}, serial {serial:.1f}, of which {start_up:.1f} to start.")
    print(
        f"The serial share is {serial / total:.1%}.\n\n| cores | predicted speed |\n| --- | --- |"
    )
    task_seconds["track"][:0] = task_seconds.pop("sound")
    for cores in CORES:
        shared = sum(stage_seconds(tasks, cores) for tasks in task_seconds.values())
        print(f"| {cores} | {total / (serial + shared):.1f}x |")


if __name__ == "__main__":
    main()
