"""Serving the page to this computer alone, from a folder that is deleted afterwards."""

import json
import os
import re
import socket
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response

from timbrel.bundle import open_bundle
from timbrel.errors import TimbrelError

LOOPBACK = "127.0.0.1"
POLICY = (
    "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'; "
    "frame-ancestors 'none'; form-action 'none'"
)
# Gradio has more routes, some of which fetch addresses or run programs. The page needs only these.
_ROUTES = re.compile(
    r"/(|config|theme\.css|manifest\.json|favicon\.ico|(assets|static|svelte)/.*"
    r"|gradio_api/(info|app_id|upload|upload_progress|cancel|queue/(join|data)|heartbeat/\w+"
    r"|file=(?!\w\w+:|//).*))"
)


def _names_an_address(value: object) -> bool:
    """Whether a request gives a URL as a file's path, which Gradio would download."""
    if isinstance(value, dict):
        return "://" in str(value.get("path")) or _names_an_address(list(value.values()))
    return isinstance(value, list) and any(map(_names_an_address, value))


async def _guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    own = f"http://{request.headers.get('host')}"
    if (
        request.url.hostname not in (LOOPBACK, "localhost")
        or request.headers.get("origin", own) != own
    ):
        return Response("This page answers only to itself.", 403)
    if not _ROUTES.fullmatch(request.scope["path"]):
        return Response("Not found.", 404)
    if request.scope["path"].endswith("/queue/join"):
        with suppress(ValueError):  # Gradio refuses what is not JSON
            if _names_an_address(json.loads(await request.body())):
                return Response("Upload the file itself.", 400)
    response = await proceed(request)
    response.headers["Content-Security-Policy"] = POLICY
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
    with listener, tempfile.TemporaryDirectory(prefix="timbrel-") as folder:
        # Gradio reads its settings from the environment, where another program's may stand.
        for name in [name for name in os.environ if name.startswith("GRADIO_")]:
            del os.environ[name]
        os.environ.update(GRADIO_TEMP_DIR=folder, GRADIO_ANALYTICS_ENABLED="False")
        from timbrel.web import page

        app = FastAPI(openapi_url=None)
        app.middleware("http")(_guard)
        page.mount(app, Path(folder), restorer, threads)
        on_ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
