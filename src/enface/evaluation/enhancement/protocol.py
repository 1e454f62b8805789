"""Table 4: each model's scores at each signal-to-noise ratio, by method of frontalization."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from enface.core.choices import parse_numbers, split_files, split_list
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, Paths, existing_folder
from enface.core.progress import Progress, silent
from enface.core.staging import is_partial, reserved_file, staged_folder
from enface.core.tables import markdown_table
from enface.core.threads import serial_libraries
from enface.datasets import cogmhear
from enface.datasets.cogmhear import Scene
from enface.datasets.listing import media_paths
from enface.datasets.raw import read_videos
from enface.datasets.splits import to_score
from enface.enhancement.catalog import MODELS, load_enhancer
from enface.enhancement.separation import cleaned
from enface.enhancement.spectrum import MODEL_RATE
from enface.enhancement.talkers import Talker
from enface.evaluation.common import Scores, limited, scoring, write_scores
from enface.evaluation.enhancement.metrics import scores
from enface.evaluation.enhancement.pictures import System, features_by_system
from enface.evaluation.enhancement.scenes import make_scenes
from enface.evaluation.heads import HeadMaker
from enface.face.render.settings import Method, parse_method

SNRS = (-10, -5, 0, 5, 10)
METHODS: tuple[Method, ...] = ("similarity", "robust", "dynamic")
NOISY = System("noisy input")

_DECIMALS = {"SI-SDR": 1, "STOI": 3, "PESQ": 2}
_SNR_BIN = 5

Row = dict[str, Any]


@serial_libraries()
def evaluate_enhance(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    noise: PathLike | None = None,
    speech: PathLike | None = None,
    transcripts: Paths = (),
    split: str | None = None,
    models: str | Sequence[PathLike] = MODELS,
    methods: str | Sequence[Method] = METHODS,
    snrs: str | Sequence[float | str] | None = None,
    audio_track: int | None = None,
    ict: PathLike | None = None,
    limit: int | None = None,
    write_scenes: PathLike | None = None,
    write_enhanced: PathLike | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Scores:
    """Score speech enhancers by SI-SDR, STOI and, if it is installed, PESQ.

    Returns the mean scores, with a row for each kind of interferer, model, method, head motion and
    signal-to-noise ratio.

    Parameters
    ----------
    folder
        Clean videos to mix with `noise`, `speech` or both; without those, a COG-MHEAR root.
    output
        A folder that gets the rows as scores.csv.
    noise, speech
        Folders of noises, and of competing voices, to mix with the clips.
    transcripts, split
        Tables that give each `clip` its `split`, as for `prepare`, and the split to score: by
        default `test`, all videos if none has a split, or COG-MHEAR's `dev`.
    models
        The names or files of the models to score.
    methods
        The methods of removing head motion to compare.
    snrs
        The signal-to-noise ratios to mix at, in dB. By default -10, -5, 0, 5 and 10.
    ict
        `ict_face.npz`, to test under synthetic head motion too.
    limit
        Use only so many clips or scenes, evenly spread.
    write_scenes, write_enhanced
        New folders: for the mixtures in COG-MHEAR's layout, and for each system's `<scene>.wav`.
    """
    with scoring(output, limit=limit, overwrite=overwrite):
        methods = list(dict.fromkeys(map(parse_method, split_list(methods) or METHODS)))
        models = split_files(models) or MODELS
        enhancers = {Path(model).stem: load_enhancer(model, device=device) for model in models}
        if len(enhancers) < len(models):
            raise UsageError("the models' files must have different names")
        is_mixed_here = noise is not None or speech is not None
        if is_mixed_here:
            examples = to_score(read_videos(folder, transcripts), split, folder)
            videos = [example.path for example in limited(examples, limit)]
            scenes, total = _mixed(
                videos, {"noise": noise, "speech": speech}, snrs or SNRS, seed, audio_track
            )
        elif transcripts or snrs or write_scenes:
            raise UsageError(
                "`transcripts`, `snrs` and `write_scenes` need `noise` or `speech` to mix"
            )
        else:
            scenes, total = _stored(existing_folder(folder), split or "dev", limit)
        heads = None if ict is None else HeadMaker(ict)
        rng = np.random.default_rng(seed)

        results: dict[tuple[str, System, float], list[dict[str, float]]] = defaultdict(list)
        with ExitStack() as stack:
            scene_folder, enhanced = (_new_folder(stack, f) for f in (write_scenes, write_enhanced))
            writer = cogmhear.SceneWriter(scene_folder) if scene_folder else None
            video, seen = None, {}
            for done, scene in enumerate(scenes, 1):
                if scene.video != video:
                    video, seen = (
                        scene.video,
                        features_by_system(scene.video, enhancers, methods, heads, rng),
                    )
                snr = scene.snr if is_mixed_here else _SNR_BIN * round(scene.snr / _SNR_BIN)
                results[scene.kind, NOISY, snr].append(scores(scene.mixed, scene.target))
                for system, visual in seen.items():
                    model = enhancers[system.model]
                    (estimate,) = cleaned(model, scene.mixed[None], Talker(visual), rate=MODEL_RATE)
                    estimate /= max(np.abs(estimate).max(), 1)
                    results[scene.kind, system, snr].append(scores(estimate, scene.target))
                    if enhanced:
                        name = "_".join(word for word in system if word != "-")
                        cogmhear.write_wav(enhanced / name / f"{scene.name}.wav", estimate)
                if writer:
                    writer.add(scene)
                progress("scenes", done, total)
            if writer:
                writer.finish()
        rows = [_summary(*key, found) for key, found in results.items()]
        write_scores(output, rows)
    return rows


def format_table(rows: Scores) -> str:
    """Markdown: a table for each kind of interferer, with each score at each ratio."""
    tables = []
    measures = [measure for measure in _DECIMALS if measure in rows[0]]
    order = list(dict.fromkeys(row["model"] for row in rows))
    for kind in dict.fromkeys(row["interferer"] for row in rows):
        own = {
            (System(row["model"], row["method"], row["head"]), row["snr"]): row
            for row in rows
            if row["interferer"] == kind
        }
        snrs = sorted({snr for _, snr in own})
        ratios = " / ".join(f"{snr:g}" for snr in snrs)
        header = ["model", "frontalization", "head", *(f"{m} at {ratios} dB" for m in measures)]
        lines = []
        for system in sorted(dict.fromkeys(s for s, _ in own), key=lambda s: order.index(s.model)):
            cells = [[_cell(own.get((system, snr), {}), m) for snr in snrs] for m in measures]
            lines.append([*system, *map(" / ".join, cells)])
        tables.append(f"Interferer: {kind}\n\n{markdown_table(header, lines)}")
    return "\n\n".join(tables)


def _cell(row: Row, measure: str) -> str:
    return "-" if row.get(measure) is None else f"{row[measure]:.{_DECIMALS[measure]}f}"


def _summary(kind: str, system: System, snr: float, found: list[dict[str, float]]) -> Row:
    row = {"interferer": kind, **system._asdict(), "snr": snr, "scenes": len(found)}
    for measure in found[0]:
        values = [scene[measure] for scene in found if np.isfinite(scene[measure])]
        row[measure] = float(np.mean(values)) if values else None
    return row


def _mixed(
    videos: list[Path],
    interferers: dict[str, PathLike | None],
    ratios: str | Sequence[float | str],
    seed: int,
    audio_track: int | None,
) -> tuple[Iterator[Scene], int]:
    snrs = parse_numbers(ratios, float, parameter="snrs")
    if not all(abs(snr) <= 60 for snr in snrs):
        raise UsageError("`snrs` must be between -60 and 60 dB")
    files = {kind: media_paths(folder, "sounds") for kind, folder in interferers.items() if folder}
    scenes = make_scenes(videos, files, snrs, seed=seed, audio_track=audio_track)
    return scenes, len(videos) * len(files) * len(snrs)


def _stored(root: Path, split: str, limit: int | None) -> tuple[Iterator[Scene], int]:
    if not (root / "metadata").is_dir():
        raise InputError(
            f"{root}: has no metadata/ folder of COG-MHEAR scenes; for a folder of clean videos, "
            f"give `noise` or `speech`"
        )
    entries = limited(cogmhear.read_entries(root, split), limit)
    return cogmhear.read_scenes(root, split, entries), len(entries)


def _new_folder(stack: ExitStack, folder: PathLike | None) -> Path | None:
    """Results of two runs must not mingle, so nothing is ever added to a used folder."""
    if folder is None:
        return None
    if Path(folder).exists() and not all(map(is_partial, existing_folder(folder).iterdir())):
        raise InputError(f"{folder}: is not empty; choose a new folder")
    stack.enter_context(
        reserved_file(Path(folder, "scenes"), overwrite=False)
    )  # `output` may be it too
    return stack.enter_context(staged_folder(Path(folder)))
