"""The options that several commands take. Each means the same in all of them.

A LIST is given with commas, or by repeating the option.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

if TYPE_CHECKING:
    Name: TypeAlias = Any  # one of a parameter's literal choices; the library checks it
else:
    Name = str

OutputFile = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")
]
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")
]
ScoresFolder = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="A folder to write the results to as well."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that already exist.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32, metavar="N", help="Seed of everything random.")
]

Face = Annotated[
    Name,
    typer.Option(
        metavar="WHO",
        help="Whom to follow: largest, left, right, speaking, or a number in order of appearance.",
    ),
]
FaceOrAll = Annotated[
    Name,
    typer.Option(
        metavar="WHO",
        help="largest, left, right, speaking, a number in order of appearance, or all.",
    ),
]
_METHODS = "dynamic (3D, steadied), robust (3D, frame by frame), similarity or affine (2D)."
Method = Annotated[
    Name, typer.Option(metavar="NAME", help=f"How head motion is removed: {_METHODS}")
]
RecordedMethod = Annotated[
    Name | None,
    typer.Option(
        metavar="NAME",
        help=f"How head motion is removed: {_METHODS} By default, as the model or corpus says.",
    ),
]
Audio = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A separate recorder's sound, in place of the video's own."),
]
AudioTrack = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="N",
        help="The sound track to hear. By default the one that the lips match, or that has speech.",
    ),
]
MaxOffset = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Search only so far for the offset, both ways."),
]
SyncModel = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own model, of `enface train sync`.")
]
FaceModelFile = Annotated[
    Path | None,
    typer.Option("--face-model", metavar="FILE", help="A face model to use in place of ours."),
]
Outputs = Annotated[
    list[Name] | None,
    typer.Option(
        metavar="LIST",
        help="Any of mouth, face, pose, track, crop, preview, lips and openface. By default, the "
        "first four.",
    ),
]
CropSize = Annotated[int, typer.Option(metavar="PIXELS", help="The side of the output crop.")]
CropMargin = Annotated[
    float, typer.Option(metavar="SHARE", help="The room in it on each side of the head.")
]
Fps = Annotated[
    float | None,
    typer.Option(metavar="N", help="Resample to this rate; or that of a folder of frames."),
]
Fov = Annotated[
    float | None,
    typer.Option(
        metavar="DEGREES",
        help="The lens's horizontal field of view. By default the file's tags, or an estimate.",
    ),
]

Transcripts = Annotated[
    list[Path] | None,
    typer.Option(metavar="TABLE", help="Columns clip, and transcript, word or split. Repeatable."),
]
Timings = Annotated[
    Path | None,
    typer.Option(metavar="TABLE", help="Each word's time: columns clip, start_s, end_s and word."),
]
Labels = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A published LRW checkpoint's list of words.")
]
Tokenizer = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="An auto_avsr checkpoint's SentencePiece .model file."),
]
Greedy = Annotated[
    bool, typer.Option("--greedy", help="Skip the beam search: quicker, less right.")
]
Grammar = Annotated[bool, typer.Option(help="Hold the words to the model's grammar.")]
Noise = Annotated[Path | None, typer.Option(metavar="DIR", help="Noise recordings to mix in.")]
Speech = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Recordings of other voices to mix in.")
]

StartFrom = Annotated[
    str | None, typer.Option(metavar="FILE", help="A model to fine-tune: a file, or `shipped`.")
]
Device = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="Where models run: auto (a GPU if there is one), cpu, cuda:1..."
    ),
]
Bf16 = Annotated[
    bool, typer.Option("--bf16", help="Compute in 16 bits: faster on hardware that has them.")
]

Split = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The split to score: test, unless the data has no splits."),
]
Ict = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="ict_face.npz, to score the clips on synthetic turned heads."
    ),
]
Limit = Annotated[
    int | None, typer.Option(metavar="N", help="Score only so many cases, evenly spread.")
]
Whisper = Annotated[
    str, typer.Option(metavar="NAME", help="A size, a name on the model hub, or a folder.")
]
