from typing import Annotated

import typer


def models(
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Download what is missing, for use offline.")
    ] = False,
    whisper: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The Whisper model to show or fetch, or none. It counts only if the transcribe "
            "extra is installed.",
        ),
    ] = "small",
) -> None:
    """Show which weights are present, or fetch them ahead.

    Downloaded weights are kept in the folder named by ENFACE_MODELS, or else in your cache.

    \b
    Example:
      ENFACE_MODELS=weights/ enface models --fetch
    """
    from importlib.resources import files
    from importlib.util import find_spec

    from enface.core.downloads import weights_folder
    from enface.face.landmarks.weights import LANDMARK_WEIGHTS
    from enface.text.recognition import models as hub
    from enface.text.recognition.choice import WhisperChoice
    from enface.timeline.encoder import SPEAKER_WEIGHTS

    for download in (LANDMARK_WEIGHTS, SPEAKER_WEIGHTS):
        if fetch:
            download.fetch()
        for name in download.files:
            print("present" if download.is_present(name) else "missing", weights_folder() / name)
    if whisper.lower() != "none" and find_spec("ctranslate2") and find_spec("transformers"):
        name = WhisperChoice.of(whisper, None).name
        if fetch:
            hub.converted_whisper(name)
            hub.keep_copy(hub.WAV2VEC)
        for folder in (hub.converted_whisper_path(name), hub.kept_folder(hub.WAV2VEC)):
            print("present" if folder.is_dir() else "missing", folder)
    for shipped in sorted(map(str, (files("enface") / "weights").iterdir())):
        print("shipped", shipped)
