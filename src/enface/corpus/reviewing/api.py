"""`enface.review`."""

import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

from enface.core.errors import InputError, UsageError
from enface.core.extras import require_extra
from enface.core.files import PathLike, existing_folder
from enface.core.threads import serial_libraries
from enface.corpus.reviewing.catalog import open_catalog
from enface.corpus.reviewing.previews import Previews

_LOOPBACK = "127.0.0.1"


@serial_libraries()
def review(
    corpus: PathLike,
    *,
    port: int = 0,
    browser: bool = True,
    on_ready: Callable[[str], object] = lambda address: print(address, flush=True),
) -> None:
    """Serve a page on this machine to watch, hear and correct a corpus, until Ctrl-C.

    This needs the `review` extra.

    Parameters
    ----------
    corpus : path
        A folder that `prepare` wrote.
    port : int
        By default, any free one.
    browser : bool
        Whether to open the page.
    on_ready : function
        Is given the page's address, which holds its token. By default that is printed.
    """
    if not 0 <= port < 2**16:
        raise UsageError(f"`port` must be from 0 to 65535, not {port}")
    require_extra("review", ("starlette", "uvicorn"), "reviewing")
    from enface.corpus.reviewing.server import serve

    with (
        _listening(port) as listener,
        open_catalog(existing_folder(corpus)) as catalog,
        tempfile.TemporaryDirectory(prefix="enface-", ignore_cleanup_errors=True) as scratch,
    ):
        token = secrets.token_urlsafe(24)
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        on_ready(address)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve(catalog, Previews(catalog.corpus, Path(scratch)), token, listener)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"port {port}: {cause}; choose another `port`") from error
