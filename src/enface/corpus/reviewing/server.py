"""The page's addresses, and what each does."""

import json
import os
import socket
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from types import FrameType

import av
import uvicorn
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Mount, Route

from enface.core.errors import EnfaceError
from enface.corpus.publishing.report import for_pages, render
from enface.corpus.reviewing import queries
from enface.corpus.reviewing.actions import Actions
from enface.corpus.reviewing.catalog import Catalog
from enface.corpus.reviewing.guard import Guard
from enface.corpus.reviewing.preview_queue import Make, PreviewQueue
from enface.corpus.reviewing.previews import AbandonedError, Previews
from enface.corpus.reviewing.requests import Asked, BadRequestError, text_of

_MOST_BODY_BYTES = 500_000
# Not left to `mimetypes`, which on Windows asks the registry, where .js may be plain text.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}

Handler = Callable[[Request, Asked], Awaitable[object]]
"""Gives a response, or what is to be sent as JSON."""


def serve(catalog: Catalog, previews: Previews, token: str, listener: socket.socket) -> None:
    """Answer on the socket until Ctrl-C."""
    queues = {view: PreviewQueue(previews.scratch) for view in ("mouth", "source")}
    routes = [*_questions(catalog), *_changes(Actions(catalog)), *_pages()]
    routes += [
        Route(f"/{view}", _endpoint(partial(_video, catalog, previews, view, queue)))
        for view, queue in queues.items()
    ]
    app = Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            for queue in queues.values():
                queue.is_closed = True
            super().handle_exit(sig, frame)

    settings = uvicorn.Config(
        app, log_level="error", ws="none", lifespan="off", timeout_graceful_shutdown=2
    )
    Server(settings).run([listener])


def _questions(catalog: Catalog) -> list[Route]:
    answers: dict[str, Callable[[Asked], object]] = {
        "choices": partial(queries.choices, catalog),
        "progress": partial(queries.progress, catalog),
        "clips": partial(queries.page_of_clips, catalog),
        "people": partial(queries.page_of_people, catalog),
        "person": partial(queries.one_person, catalog),
        "totals": lambda _: HTMLResponse(queries.totals(catalog)),
        "portrait": lambda asked: Response(
            queries.portrait(catalog, asked), media_type="image/jpeg"
        ),
    }
    routes = [Route(f"/{name}", _on_a_thread(answer)) for name, answer in answers.items()]
    again = _on_a_thread(partial(queries.some_clips, catalog))
    return [*routes, Route("/again", again, methods=["POST"])]


def _changes(actions: Actions) -> list[Route]:
    names = ("edit", "rename", "move", "separate", "restore", "dismiss", "undo", "redo", "publish")
    return [
        Route(f"/{name}", _on_a_thread(getattr(actions, name)), methods=["POST"]) for name in names
    ]


def _pages() -> list[Route]:
    def fixed(address: str, content: str | bytes, media_type: str) -> Route:
        return Route(address, lambda _: Response(content, media_type=media_type))

    return [fixed("/", render("review.html"), "text/html")] + [
        fixed(f"/pages/{file.name}", file.read_bytes(), _MEDIA_TYPES[suffix])
        for file in files("enface.corpus").joinpath("pages").iterdir()
        if (suffix := os.path.splitext(file.name)[1]) in _MEDIA_TYPES  # noqa: PTH122 (no Path)
    ]


async def _video(
    catalog: Catalog,
    previews: Previews,
    view: str,
    queue: PreviewQueue,
    request: Request,
    asked: Asked,
) -> Response:
    def maker() -> Make:
        with catalog.current():
            facts = catalog.facts(text_of(asked, "key"))
            if view == "mouth":
                return partial(previews.mouth, facts.clip, catalog.store.options.plan)
            return partial(previews.source, facts.clip, facts.source, catalog.source)

    path = await queue.made(await run_in_threadpool(maker), request)
    return FileResponse(
        path, media_type="video/mp4", background=BackgroundTask(queue.discard, path)
    )


def _on_a_thread(action: Callable[[Asked], object]) -> Callable[[Request], Awaitable[Response]]:
    return _endpoint(lambda _, asked: run_in_threadpool(action, asked))


def _endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            answer, status = await handler(request, await _asked(request)), 200
        except BadRequestError as error:
            answer, status = {"error": str(error)}, 400
        except (AbandonedError, ClientDisconnect):
            answer, status = {"error": "enface review has stopped."}, 503
        except (EnfaceError, av.FFmpegError) as error:
            answer, status = {"error": for_pages(str(error))}, 409
        except OSError as error:
            answer, status = {"error": f"{error.filename or 'A file'}: {error.strerror}"}, 409
        if isinstance(answer, Response):
            return answer
        # As ASCII, which also carries a folder's name that is not Unicode.
        return Response(json.dumps(answer), status, media_type="application/json")

    return endpoint


async def _asked(request: Request) -> Asked:
    if request.method != "POST":
        return dict(request.query_params)
    body = b""
    async for chunk in request.stream():  # to its end, or the client would not hear the refusal
        body += chunk if len(body) <= _MOST_BODY_BYTES else b""
    if len(body) > _MOST_BODY_BYTES:
        raise BadRequestError("That is too long.")
    try:
        asked = json.loads(body)
    except (ValueError, RecursionError):
        asked = None
    if not isinstance(asked, dict):
        raise BadRequestError("The request makes no sense.")
    return asked
