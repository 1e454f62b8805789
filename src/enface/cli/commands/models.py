from typing import Annotated

import typer


def models(
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Download what is missing, for use offline.")
    ] = False,
) -> None:
    """Show which weights are present, or fetch them ahead.

    Downloaded weights are kept in the folder named by ENFACE_MODELS, or else in your cache.

    \b
    Example:
      ENFACE_MODELS=weights/ enface models --fetch
    """
    from importlib.resources import files

    from enface.core.downloads import weights_folder
    from enface.face.landmarks.weights import LANDMARK_WEIGHTS
    from enface.timeline.encoder import SPEAKER_WEIGHTS

    for download in (LANDMARK_WEIGHTS, SPEAKER_WEIGHTS):
        if fetch:
            download.fetch()
        for name in download.files:
            print("present" if download.is_present(name) else "missing", weights_folder() / name)
    for shipped in sorted(map(str, (files("enface") / "weights").iterdir())):
        print("shipped", shipped)
