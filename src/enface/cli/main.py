"""The `enface` program: its commands, and how errors become one line and an exit status.

Command files import the library inside their functions, so that `--help` answers at once.
"""

import atexit
import gc
import importlib
import io
import logging
import os
import pkgutil
import signal
import sys
from types import ModuleType
from typing import Annotated

import typer

from enface import __version__
from enface.cli import commands, evaluate, train
from enface.cli.console import NoticeHandler, say
from enface.core.errors import EnfaceError, UsageError


def _group(package: ModuleType) -> typer.Typer:
    """Make a command of each module in a package, from the function that has its name."""
    group = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for found in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"{package.__name__}.{found.name}")
        function = getattr(module, found.name)
        group.command(short_help=function.__doc__.partition("\n")[0])(function)
    return group


app = _group(commands)
app.add_typer(_group(train), name="train", help=train.__doc__)
app.add_typer(_group(evaluate), name="evaluate", help=evaluate.__doc__)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"enface {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Steady frontal views of talking faces, and what can be built on them.

    \b
    Examples:
      enface demo
      enface frontalize talk.mp4 -o out/
    """


def main() -> None:
    """Run the command line."""
    # Our matrices are small and our own threads fill the cores; the libraries' would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # Numba makes many objects that all stay. Scanning them, also at exit, only costs time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(stop) != signal.SIG_IGN:  # as nohup sets it
            signal.signal(stop, lambda number, _: sys.exit(128 + number))  # tidy up first
    if isinstance(sys.stdout, io.TextIOWrapper):  # any file name can be printed, in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    logger = logging.getLogger("enface")
    logger.addHandler(NoticeHandler())
    logger.setLevel(logging.INFO)
    try:
        app()
    except EnfaceError as error:
        say(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
