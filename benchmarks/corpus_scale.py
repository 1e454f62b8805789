"""How a corpus's bookkeeping and its lists scale, with trivial tasks in place of clips.

    python benchmarks/corpus_scale.py 10000 1000000
    python benchmarks/corpus_scale.py 100000 --words 10 --layout av-hubert --val 0.1
    python benchmarks/corpus_scale.py 10000 --scheduler ADDRESS

The sources are empty files, a thousand to a speaker, and each task answers at once with one clip.
So only the coordinator is timed, by its CPU. No clip has files, a face descriptor or a fingerprint.
"""

import argparse
import json
import logging
import random
import resource
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import Future
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path

import psutil

from enface.corpus import api
from enface.corpus.clips import CorpusClip, stored_label
from enface.corpus.runner.work import Delivery, Product
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord

CLIPS_A_SPEAKER = 1000
LETTERS = random.Random(0)
VOCABULARY = ["".join(LETTERS.choices("etaoinshrdlucm", k=2 + k % 6)) for k in range(5000)]
STAGES = {
    "listing": "find",
    "clips": "run",
    "checking": "check",
    "recording what is given": "record",
    "recognising people": "people",
    "writing the lists": "lists",
}


class TrivialWork(api.Work):
    words = 0

    def __call__(self, example):
        chance = random.Random(example.name)
        said = chance.choices(VOCABULARY, k=self.words)
        timed = tuple(TimedWord(word, k / 4, (k + 1) / 4) for k, word in enumerate(said))
        clip = CorpusClip(
            example.name,
            **{name: round(chance.gauss(0, 15), 1) for name in ("yaw", "pitch", "roll", "turn")},
            **{name: round(chance.uniform(0.5, 1), 3) for name in ("found", "confidence", "sync")},
            face=1,
            seconds=3.0,
            frames=75,
            label=stored_label(Transcript(" ".join(said), timed)),
        )
        return Delivery(Product([clip]))


class InstantPool:
    def capacity(self):
        return 256

    def submit(self, work, example):
        future = Future()
        future.set_result(work(example))
        return future

    def collect(self, future):
        return future.result()


def stage_seconds(folder, **options):
    """CPU seconds of this process by stage, for one run of `prepare`."""
    started = {}

    def note(stage, done, total):
        if stage not in started:
            started[stage] = time.process_time()

    api.prepare(folder / "videos", folder / "out", progress=note, **options)
    marks = [*started.values(), time.process_time()]
    return {STAGES[stage]: marks[k + 1] - marks[k] for k, stage in enumerate(started)}


def review_seconds(corpus):
    """The server's CPU seconds until its first page, and for each correction with its update."""
    command = [sys.executable, "-m", "enface", "review", corpus, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        address, marks = server.stdout.readline().strip(), [(0, time.monotonic())]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def ask(question, **body):
            with opener.open(
                address + question, json.dumps(body).encode() if body else None
            ) as reply:
                return json.load(reply)

        def mark():
            marks.append((sum(psutil.Process(server.pid).cpu_times()[:2]), time.monotonic()))

        try:
            _, page, _ = map(ask, ("choices", "clips", "progress"))
            mark()
            clip = page["clips"][0]
            words = " ".join([*clip["transcript"].split()[1:], "mended"])
            for field, new in (("transcript", words), ("split", "test")):
                ask("edit", key=clip["key"], field=field, old=None, new=new)
                ask("publish", now=True)
                mark()
        finally:
            server.kill()
    spent = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(marks)]
    return {"first page": spent[0], "mend a word": spent[1], "move a speaker": spent[2]}


def measure(count, folder, **options):
    for number in range(count):
        path = folder / "videos" / f"speaker{number // CLIPS_A_SPEAKER}" / f"{number}.mp4"
        if number % CLIPS_A_SPEAKER == 0:
            path.parent.mkdir(parents=True)
        path.touch()
    print(f"\n{count:,} clips\n\n| run, CPU s | {' | '.join(STAGES.values())} | peak MB so far |")
    print("| --- " * (len(STAGES) + 2) + "|")
    for name in ("the first", "with one correction"):
        seconds = stage_seconds(folder, **options)
        cells = " | ".join(f"{seconds.get(stage, 0):.1f}" for stage in STAGES.values())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"| {name} | {cells} | {peak} |", flush=True)
        (folder / "out/corrections.csv").write_text("clip,keep\nspeaker0/0,no\n")
    print("\n| in `review` | CPU s | wall s |\n| --- | --- | --- |")
    for name, (cpu, wall) in review_seconds(folder / "out").items():
        print(
            f"| {name} | {cpu:.1f} | {f'{wall:.1f}' if name != 'first page' else ''} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("counts", type=int, nargs="+")
    parser.add_argument("--words", type=int, default=0, help="timed words in each label")
    parser.add_argument("--layout", default="folders")
    parser.add_argument("--val", type=float, default=0.0)
    parser.add_argument("--scheduler")
    options = vars(parser.parse_args())
    counts, TrivialWork.words = options.pop("counts"), options.pop("words")
    logging.disable(logging.WARNING)
    api.Work = TrivialWork
    if not options["scheduler"]:
        api.open_pool = lambda *_: nullcontext(InstantPool())
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            measure(count, Path(scratch), **options)


if __name__ == "__main__":
    main()
