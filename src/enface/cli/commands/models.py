from typing import Annotated

import typer


def models(
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Download what is missing, for use offline.")
    ] = False,
) -> None:
    """Show which weights are present, or fetch them ahead.

    The landmark weights are kept in the folder named by ENFACE_MODELS, or else in your cache.

    \b
    Example:
      ENFACE_MODELS=weights/ enface models --fetch
    """
    from importlib.resources import files

    from enface.face.landmarks import weights

    if fetch:
        weights.fetch_weights()
    for name in weights.SHA256:
        print("present" if weights.is_present(name) else "missing", weights.weights_folder() / name)
    for shipped in sorted(map(str, (files("enface") / "weights").iterdir())):
        print("shipped", shipped)
