"""Making previews on a few threads of their own, and only for as long as someone waits."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from starlette.requests import Request

from enface.corpus.reviewing.previews import AbandonedError

_POLL_SECONDS = 0.05

Make = Callable[[threading.Event], Path]
"""Makes a file, and gives up once the event is set."""


class PreviewQueue:
    """One preview at a time. Saves have other threads, so they never wait for it."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._thread = scratch, ThreadPoolExecutor(1, "preview")
        self.is_closed = False

    async def made(self, make: Make, request: Request) -> Path:
        abandoned = threading.Event()
        job = self._thread.submit(make, abandoned)
        result = asyncio.wrap_future(job)
        try:
            while not (await asyncio.wait([result], timeout=_POLL_SECONDS))[0]:
                if self.is_closed or await request.is_disconnected():
                    raise AbandonedError
        except BaseException:
            abandoned.set()
            result.cancel()
            job.add_done_callback(self._discard_result)
            raise
        return result.result()

    def discard(self, path: Path) -> None:
        """Delete a preview, unless it is one of the corpus's own files."""
        if path.parent == self._scratch:
            path.unlink(missing_ok=True)

    def _discard_result(self, job: Future[Path]) -> None:
        if not (job.cancelled() or job.exception()):
            self.discard(job.result())
