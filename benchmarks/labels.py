"""How many words `prepare --segment --transcribe` keeps, and how many of those are wrong.

    python benchmarks/labels.py VIDEO... [--joined CLIPS TEXTS] [--set head_start=5]

Each recording gets subtitles that are up to 3 s late or early, whose lines break anywhere, and in
which a tenth of the words are dropped or changed. With `--joined`, the CLIPS that have a .txt file
of their name in TEXTS make one more recording, whose true words are known. For a VIDEO, Whisper's
own words stand for the truth, so it shows how well a text is placed, and flatters the mending.
"""

import argparse
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import enface
from enface.corpus.checking import LabelCheck
from enface.corpus.labels import Labeller
from enface.corpus.transcription import samples_of, seekable
from enface.datasets.example import Example
from enface.datasets.listing import media_paths
from enface.text.alignment.rules import ALIGNMENT
from enface.text.cues import TimedText
from enface.text.recognition.choice import WhisperChoice
from enface.text.recognition.transcriber import Transcriber
from enface.text.words import Cue, split_words

LARGEST_LAG_SECONDS = 3
SPOILT_SHARE = 0.1
LONGEST_SECONDS = 16


class Remembering(Transcriber):
    """The utterances are the same whatever the subtitles, so they are heard once."""

    answers = None

    def hear(self, stretches):
        self.answers = self.answers or list(super().hear(stretches))
        return iter(self.answers)


def joined(clips, texts, target):
    """The video, and its text."""
    paths = [path for path in media_paths(clips) if (texts / f"{path.stem}.txt").exists()]
    inputs = [word for path in paths for word in ("-i", path)]
    graph = "".join(f"[{k}:v]scale=256:256,setsar=1,fps=25[v{k}];" for k in range(len(paths)))
    graph += "".join(f"[v{k}][{k}:a]" for k in range(len(paths))) + f"concat={len(paths)}:1:1"
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-filter_complex", graph, target], check=True)
    return target, " ".join((texts / f"{path.stem}.txt").read_text().strip() for path in paths)


def subtitles(truth, spoilt_share, rng):
    lag, vocabulary, cues = rng.uniform(-1, 1) * LARGEST_LAG_SECONDS, [w.text for w in truth], []
    while truth:
        count = rng.integers(4, 11)
        line, truth = truth[:count], truth[count:]
        words = [
            word.text if luck > spoilt_share else rng.choice(["", rng.choice(vocabulary)])
            for word, luck in zip(line, rng.random(len(line)), strict=True)
        ]
        cues.append(Cue(" ".join(filter(None, words)), line[0].start + lag, line[-1].end + lag))
    return cues


def count(labelled, truth):
    """A kept clip should have the true words whose middles lie in it."""
    counts = Counter(words=len(truth))
    for segment, said, _ in labelled:
        start, end = segment.heard
        label = LabelCheck(is_english=True)(said, end - start)
        if not (segment.cause or label.cause) and segment.sync >= 0.75:
            wanted = [word.text for word in truth if start <= (word.start + word.end) / 2 < end]
            counts["kept"] += len(wanted)
            counts["wrong"] += Levenshtein.distance(wanted, split_words(label.text))
    return counts


def score(video, text, whisper, trials):
    """Counts, by how the recording is labelled."""
    rng, transcriber = np.random.default_rng(0), Remembering(whisper)
    with enface.Clip(video) as clip, seekable(clip._speech) as sound:
        (heard,) = Transcriber(whisper).hear([samples_of(sound, enface.Segment())])
        given = enface.Transcript(text, is_verbatim=True)
        truth = heard.fit_label(given).words if text else heard.alignment.words
        plain = Labeller(clip, Example(video.parent, video.name), TimedText([]), sound, transcriber)
        yield "Whisper's own", count(plain.utterances(LONGEST_SECONDS), truth)
        for kind, share in [("verbatim subtitles", 0), ("spoilt subtitles", SPOILT_SHARE)]:
            for _ in range(trials):
                labeller = replace(plain, text=TimedText(subtitles(truth, share, rng)))
                yield kind, count(labeller.utterances(LONGEST_SECONDS), truth)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos", type=Path, nargs="*")
    parser.add_argument("--joined", type=Path, nargs=2, metavar=("CLIPS", "TEXTS"))
    parser.add_argument("--whisper", default="small")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()
    for name, value in (text.split("=") for text in arguments.set):
        object.__setattr__(ALIGNMENT, name, float(value))
    whisper = WhisperChoice.of(arguments.whisper, None)
    print(
        "| recording | labels | words | kept, % | wrong, % of those kept |\n" + "| --- " * 5 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        recordings = [(video, "") for video in arguments.videos]
        if arguments.joined:
            recordings.insert(0, joined(*arguments.joined, Path(folder, "joined.mkv")))
        for video, text in recordings:
            totals = defaultdict(Counter)
            for kind, counts in score(video, text, whisper, arguments.trials):
                totals[kind].update(counts)
            for kind, own in totals.items():
                kept, wrong = own["kept"] / own["words"], own["wrong"] / max(own["kept"], 1)
                cells = f"{own['words']} | {100 * kept:.1f} | {100 * wrong:.1f}"
                print(f"| {video.stem} | {kind} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
