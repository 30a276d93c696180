"""Serving the page to this computer alone, from a folder that is deleted afterwards."""

import socket
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response

from timbrel.bundle import open_bundle
from timbrel.errors import TimbrelError
from timbrel.web.desk import Desk
from timbrel.web.routes import add_routes

LOOPBACK = "127.0.0.1"
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; form-action 'none'"
)


async def _guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    own = f"http://{request.headers.get('host')}"
    if (
        request.url.hostname not in (LOOPBACK, "localhost")
        or request.headers.get("origin", own) != own
    ):
        return Response("This page answers only to itself.", 403)
    response = await proceed(request)
    uploaded = request.url.path.startswith("/files/")  # it must never run as a page
    response.headers["Content-Security-Policy"] = "sandbox" if uploaded else POLICY
    response.headers["Cache-Control"] = "no-cache"
    return response


def serve(
    port: int, restorer: str | None, threads: int | None, on_ready: Callable[[str], None]
) -> None:
    """Serve until Ctrl-C. `on_ready` is given the page's address."""
    open_bundle(restorer or "restorer", "restorer")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise TimbrelError(f"cannot use port {port} ({error.strerror}); try --port 0") from None
    with (
        listener,
        tempfile.TemporaryDirectory(prefix="timbrel-") as folder,
        closing(Desk(Path(folder))) as desk,
    ):
        app = FastAPI(openapi_url=None)
        app.middleware("http")(_guard)
        add_routes(app, desk, restorer, threads)
        on_ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
