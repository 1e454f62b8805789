"""How listing, recording, resuming and the manifest scale, with trivial tasks in place of clips.

    python benchmarks/corpus_scale.py 10000 1000000
    python benchmarks/corpus_scale.py 10000 --scheduler ADDRESS

The sources are empty files, and each task answers at once, so only the coordinator is timed.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from enface.corpus import api
from enface.corpus.clips import CorpusClip, Tracking
from enface.corpus.runner.work import Delivery, Product
from enface.corpus.segments import Segment
from enface.text.transcripts import Transcript

CLIP = asdict(CorpusClip("", Segment(), Transcript(), None, Tracking(75, 1, 0.9, (0, 0, 0), 0)))


class TrivialWork(api.Work):
    def __call__(self, example):
        return Delivery(Product([CLIP | {"name": example.name}]), self.scratch / "nothing")


class InstantPool:
    def capacity(self):
        return 32

    def submit(self, work, example):
        future = Future()
        future.set_result(work(example))
        return future

    def collect(self, future):
        return future.result()


def stage_seconds(folder, scheduler):
    """CPU seconds of this process by stage, for one run of `prepare`."""
    started = {}

    def note(stage, done, total):
        if stage not in started:
            started[stage] = time.process_time()

    api.prepare(folder / "videos", folder / "out", scheduler=scheduler, progress=note)
    marks = [*started.values(), time.process_time()]
    return {stage: marks[k + 1] - marks[k] for k, stage in enumerate(started)}


def opening_seconds(corpus):
    """From the start of `enface review` to the answers that fill its first page."""
    started = time.monotonic()
    command = [sys.executable, "-m", "enface", "review", corpus, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().strip()
        for question in ("choices", "clips", "progress"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address + question)
        server.kill()
    return time.monotonic() - started


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("counts", type=int, nargs="+")
parser.add_argument("--scheduler")
arguments = parser.parse_args()
api.Work = TrivialWork
if not arguments.scheduler:
    api.open_pool = lambda *_: nullcontext(InstantPool())

print("| tasks | listing (s) | running (s) | resuming (s) | lists (s) | review (s) | peak MB |")
print("| --- " * 7 + "|")
for count in arguments.counts:
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(count):
            path = Path(scratch, "videos", f"speaker{number // 1000}", f"{number}.mp4")
            if number % 1000 == 0:
                path.parent.mkdir(parents=True)
            path.touch()
        first, again = (stage_seconds(Path(scratch), arguments.scheduler) for _ in range(2))
        opening = opening_seconds(Path(scratch, "out"))
    seconds = first["listing"], first["clips"], again["checking"], again["writing the manifest"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(
        f"| {count:,} |",
        " | ".join(f"{s:.1f}" for s in (*seconds, opening)),
        f"| {peak} |",
        flush=True,
    )
