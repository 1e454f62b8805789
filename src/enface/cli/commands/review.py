from pathlib import Path
from typing import Annotated

import typer

from enface.cli.console import say


def review(
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="A folder that prepare wrote.")],
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Watch, hear and correct a corpus in the browser.

    Prints the page's address, and serves it on this machine until Ctrl-C. Each change is saved at
    once to the corpus's corrections.csv.

    \b
    Examples:
      enface review corpus/
      enface review corpus/ --port 8642 --no-browser
    """
    from enface.corpus.reviewing import api

    def show(address: str) -> None:
        print(address, flush=True)
        say("reviewing at that address; stop with Ctrl-C")

    api.review(corpus, port=port, browser=browser, on_ready=show)
