"""The page's addresses, and what each does."""

import json
import sqlite3
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import av
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from enface.core.errors import EnfaceError, InputError
from enface.corpus.corrections import Correction
from enface.corpus.publishing import publish_again
from enface.corpus.report import render
from enface.corpus.reviewing import queries
from enface.corpus.reviewing.catalog import Catalog
from enface.corpus.reviewing.edits import FIELDS, Edit, Value
from enface.corpus.reviewing.guard import Guard
from enface.corpus.reviewing.previews import Previews
from enface.datasets.splits import split_name
from enface.text.words import tidy

Asked = dict[str, Any]
"""A request's query, or its JSON."""


def application(catalog: Catalog, previews: Previews, token: str) -> ASGIApp:
    actions = _Actions(catalog, previews)
    reading: dict[str, Callable[[Asked], object]] = {
        "choices": lambda _: queries.choices(catalog),
        "progress": lambda _: queries.progress(catalog),
        "clips": lambda asked: queries.page_of_clips(catalog, asked),
        "clip": actions.clip,
        "people": lambda asked: queries.page_of_people(catalog, asked),
        "totals": lambda _: HTMLResponse(render("totals.html", **queries.totals(catalog))),
        "portrait": actions.portrait,
        "mouth": actions.mouth,
        "source": actions.source,
    }
    changing = [actions.edit, actions.mark, actions.join, actions.undo, actions.publish]
    routes = [
        Route("/", lambda _: HTMLResponse(render("review.html"))),
        *(Route(f"/{name}", _endpoint(action)) for name, action in reading.items()),
        *(Route(f"/{act.__name__}", _endpoint(act), methods=["POST"]) for act in changing),
        Mount("/pages", StaticFiles(packages=[("enface.corpus", "pages")])),
    ]
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token)


def _endpoint(action: Callable[[Asked], object]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            asked = await request.json() if request.method == "POST" else {**request.query_params}
            answer, status = await run_in_threadpool(action, asked), 200
        except (EnfaceError, OSError, sqlite3.Error, av.FFmpegError) as error:
            answer, status = {"error": str(error)}, 409
        except (LookupError, TypeError, ValueError):
            answer, status = {"error": "The request makes no sense."}, 400
        if isinstance(answer, Response):
            return answer
        # As ASCII, which also carries names that are not Unicode.
        return Response(json.dumps(answer), status, media_type="application/json")

    return endpoint


class _Actions:
    """Those that save corrections answer with the `step` that `undo` takes."""

    def __init__(self, catalog: Catalog, previews: Previews) -> None:
        self._catalog, self._previews = catalog, previews
        self._steps: list[list[Edit]] = []

    def clip(self, asked: Asked) -> dict[str, Any]:
        return queries.one_clip(self._catalog, queries.name_of(asked["key"]))

    def portrait(self, asked: Asked) -> Response:
        jpeg = queries.portrait(self._catalog, queries.name_of(asked["key"]))
        return Response(jpeg, media_type="image/jpeg")

    def mouth(self, asked: Asked) -> Response:
        return self._video(self._previews.mouth(self.clip(asked), self._catalog.options.layout))

    def source(self, asked: Asked) -> Response:
        folder = Path(self._catalog.options.source)
        return self._video(self._previews.source(self.clip(asked), folder))

    def edit(self, asked: Asked) -> Asked:
        clip, field = self.clip(asked), asked["field"]
        if not clip["is_written"]:
            raise InputError(f"{clip['clip']}: was not written, so it cannot be corrected")
        return self._saved([Edit(clip["clip"], field, asked["old"], _value(field, asked["new"]))])

    def mark(self, asked: Asked) -> Asked:
        self._catalog.mark(self.clip(asked)["clip"], is_reviewed=bool(asked["is_reviewed"]))
        return {}

    def join(self, asked: Asked) -> Asked:
        """Give all clips of one speaker to another."""
        speaker, into = (queries.name_of(asked[name]) for name in ("key", "into"))
        with self._catalog.current():
            clips, known = queries.clips_of(self._catalog, speaker), self._catalog.corrections
        return self._saved(
            [Edit(clip, "speaker", known.get(clip, Correction()).speaker, into) for clip in clips]
        )

    def undo(self, asked: Asked) -> Asked:
        self._catalog.apply([edit.undone() for edit in self._steps[asked["step"]]])
        return {}

    def publish(self, _: Asked) -> Asked:
        summary = publish_again(self._catalog.corpus)
        return {"done": summary.done, "left_out": summary.left_out}

    def _saved(self, edits: list[Edit]) -> Asked:
        with self._catalog.current():
            self._catalog.apply(edits)
            self._steps.append(edits)
            return {"step": len(self._steps) - 1}

    def _video(self, path: Path) -> Response:
        is_made = path.parent == self._previews.scratch
        afterwards = BackgroundTask(path.unlink) if is_made else None
        return FileResponse(path, media_type="video/mp4", background=afterwards)


def _value(field: str, given: Any) -> Value:
    """As it will be read back from the table."""
    if field not in FIELDS or not isinstance(given, bool if field == "keep" else str):
        raise TypeError(field)
    if isinstance(given, bool):
        return given
    return (split_name(tidy(given)) if field == "split" else tidy(given)) or None
