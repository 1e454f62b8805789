"""Which lists a run of format version 1 wrote. The names are that format's, and fixed."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from enface.datasets.manifest import finished_rows


def lists_of_version_1(
    output: Path, settings: Sequence[Mapping[str, str]], clips: Sequence[str]
) -> list[str]:
    """Those that exist, for all the settings that were ever used and the recorded clips."""
    names = {"manifest.csv", "report.html"}
    # The manifest was written after the layout's lists. Without it, any such file is the user's.
    if (output / "manifest.csv").exists():
        splits = {"train", "val", "test", *(row["split"] for row in finished_rows(output))} - {""}
        for used in settings:
            names.update(_layout_lists(used["--layout"], used["--dataset"], splits, clips))
    return sorted(name for name in names if (output / name).is_file())


def _layout_lists(
    layout: str, dataset: str, splits: set[str], clips: Sequence[str]
) -> Iterator[str]:
    if layout == "lrw":
        yield "labels.txt"
    elif layout == "auto-avsr":
        yield from (f"labels/{dataset}_{s}_transcript_lengths_seg16s.csv" for s in splits)
        yield from (f"{dataset}/{dataset}_text_seg16s/{clip}.txt" for clip in clips)
    elif layout == "av-hubert":
        yield from ("file.list", "label.list", "nframes.video", "nframes.audio")
        yield "433h_data/dict.wrd.txt"
        for split in splits - {"val"} | {"valid"}:
            yield from (f"433h_data/{split}.tsv", f"433h_data/{split}.wrd")
