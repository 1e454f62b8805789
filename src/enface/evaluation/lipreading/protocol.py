"""`enface evaluate lipread`: every model on every kind of view, under every condition."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from enface.core.choices import parse_names, split_files
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, Paths
from enface.core.progress import Progress, silent
from enface.core.tables import markdown_table
from enface.core.threads import serial_libraries
from enface.datasets.raw import read_spoken
from enface.datasets.timings import check_within
from enface.evaluation.common import Scores, limited, scoring, write_scores
from enface.evaluation.heads import HeadMaker
from enface.evaluation.lipreading.views import RECORDED, TESTED, TURNS, conditions
from enface.face.render.settings import Method
from enface.learning.extra import require_speech_extra
from enface.lipreading.loading import SHIPPED, load_checkpoint, load_reader, on_device

logger = logging.getLogger(__name__)


@serial_libraries()
def evaluate_lipread(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    transcripts: Paths = (),
    timings: PathLike | None = None,
    split: str | None = None,
    models: str | Sequence[PathLike] = (),
    labels: PathLike | None = None,
    tokenizer: PathLike | None = None,
    greedy: bool = False,
    ict: PathLike | None = None,
    turns: str | Sequence[str] | None = None,
    grammar: bool = True,
    limit: int | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Scores:
    """Score lip readers on the raw videos in a folder, and return a row for each cell of Table 3.

    If the heads in them are turned by different amounts, there are rows for each amount too.

    Parameters
    ----------
    folder
        Raw videos of people talking.
    output : path, optional
        A folder that gets the rows as scores.csv.
    transcripts : paths
        Tables of transcripts and splits, as for `prepare`. LRW, LRS2 and LRS3 need none.
    timings : path, optional
        A table of clip, start_s, end_s and word, for the score on isolated words.
    split : str, optional
        By default `test`, or all videos if none has a split.
    models : paths
        By default the two shipped ones, trained on 2D crops and on frontal views.
    labels, tokenizer
        A published LRW checkpoint's list of words, or an auto_avsr checkpoint's tokenizer.
    greedy, grammar
        As in `lipread`.
    ict : path, optional
        ICT-FaceKit's `ict_face.npz`, to test under synthetic head turns too.
    turns
        The synthetic head turns to test: any of `0`, `15`, `30` and `moving`, by default all.
    """
    require_speech_extra("lip reading")
    from enface.evaluation.lipreading.scores import ErrorCounts, count_errors
    from enface.lipreading.checkpoints import is_checkpoint
    from enface.lipreading.network import LipReader

    with scoring(output, limit=limit, overwrite=overwrite):
        if turns is not None and ict is None:
            raise UsageError("`turns` needs `ict`, the head geometry to render them with")
        chosen = parse_names(list(TURNS) if turns is None else turns, TURNS, parameter="turns")
        cases = limited(read_spoken(folder, transcripts, timings, split), limit)
        readers = {
            path if models else Path(path).name: on_device(
                load_checkpoint(path, labels=labels, tokenizer=tokenizer)
                if is_checkpoint(path)
                else load_reader(path),
                device,
            )
            for path in split_files(models) or [str(SHIPPED[method]) for method in TESTED]
        }
        for name, reader in readers.items():
            is_by_word = isinstance(reader, LipReader) and reader.sentence_head is None
            if is_by_word and not timings and any(c.words[1:] for c in cases):
                raise InputError(f"{name}: reads isolated words only, so sentences need `timings`")
        wanted = {
            reader.views.with_method(method) for reader in readers.values() for method in TESTED
        }
        heads = None if ict is None else HeadMaker(ict)

        cells: dict[tuple[str, str, Method], ErrorCounts] = defaultdict(ErrorCounts)
        by_turn: dict[tuple[str, str, Method], ErrorCounts] = defaultdict(ErrorCounts)
        for number, case in enumerate(cases):
            done = []
            for condition, turn, views in conditions(
                case.path, wanted, heads, chosen, (seed, number)
            ):
                check_within(str(case.path), case.timed, len(next(iter(views.values()))))
                done.append(condition)
                for name, reader in readers.items():
                    for method in TESTED:
                        mouths = views[reader.views.with_method(method)]
                        counts = count_errors(reader, case, mouths, grammar=grammar, greedy=greedy)
                        cells[condition, name, method].add(counts)
                        if turn:
                            by_turn[turn, name, method].add(counts)
            if heads and done == [RECORDED]:
                logger.warning("%s: some frames show no face, so it is not turned", case.path)
            progress("reading", number + 1, len(cases))
        if len({turn for turn, _, _ in by_turn}) > 1:
            cells |= sorted(by_turn.items(), key=lambda cell: cell[0][0])
        rows = [
            {
                "condition": condition,
                "model": name,
                "trained_on": TESTED.get(readers[name].views.method, readers[name].views.method),
                "tested_on": TESTED[method],
                **counts.summary(),
            }
            for (condition, name, method), counts in cells.items()
        ]
        write_scores(output, rows)
    return rows


def format_table(rows: Scores) -> str:
    """The rows as a Markdown table."""

    def rate(row: dict[str, Any], name: str) -> str:
        return "-" if row[name] is None else f"{row[name]:.1f} ± {row[f'{name}_se']:.1f}"

    names = ["condition", "model", "trained_on", "tested_on", "clips"]
    header = [*(n.replace("_", " ") for n in names), "word errors, %", "isolated right, %"]
    lines = [
        [
            *(str(row[name]) for name in names),
            rate(row, "word_error_rate"),
            rate(row, "isolated_accuracy"),
            "-" if row["confidence"] is None else f"{row['confidence']:.2f}",
        ]
        for row in rows
    ]
    return markdown_table([*header, "confidence"], lines)
