"""How often `segment` keeps a synthetic voice as the speech of a real face.

    python benchmarks/synthetic_voices.py CLIPS VOICES

VOICES has .wav files of a text-to-speech program. One whose name begins with a clip's says that
clip's own words, which is the hard case. Each clip also gets the files of the next two clips.
"""

import logging
import sys
from collections import defaultdict
from pathlib import Path

import enface
from enface.datasets.listing import media_paths


def is_kept(clip, audio=None):
    segments = enface.segment(clip._using(clip.settings, audio=audio))
    return any(not segment.cause and segment.sync >= 0.75 for segment in segments)


def main(clips, voices):
    logging.disable(logging.WARNING)
    files = {video: sorted(voices.glob(f"{video.stem}.*")) for video in media_paths(clips)}
    videos, kept = [video for video in files if files[video]], defaultdict(list)
    for number, video in enumerate(videos):
        with enface.Clip(video) as clip:
            kept["its own"].append(is_kept(clip))
            kept["synthetic, the same words"] += [is_kept(clip, file) for file in files[video]]
            for other in (2 * videos)[number + 1 : number + 3]:
                kept["synthetic, other words"] += [is_kept(clip, file) for file in files[other]]
    print("| the clip's sound | kept |\n| --- | --- |")
    for name, each in kept.items():
        print(f"| {name} | {sum(each)} of {len(each)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
