"""What the page may ask of the server."""

import mimetypes
import re
import shutil
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from timbrel.audio.mastering import Finish
from timbrel.errors import TimbrelError, printable
from timbrel.jobs.api import restore_job
from timbrel.jobs.converting import Convert
from timbrel.jobs.job import Job
from timbrel.jobs.restoring import Age
from timbrel.ranges import checked_range
from timbrel.runtime.conversion.reference import sampled_voices
from timbrel.web.desk import MOST_MEGABYTES, MOST_MINUTES, Desk, Upload, new_folder

ENDINGS = {"restore": "restored", "convert": "converted", "age": "aged"}


class Order(BaseModel):
    action: Literal["restore", "convert", "age"]
    way: Literal["all", "isolate", "conservative", "repairs"] = "all"
    strength: float = 1
    skip: str = ""
    full_band: bool = False
    voice: str = ""  # a name, or else `reference` is the voice
    reference: str = ""  # an upload
    pitch: float = 0
    loudness: float | None = None
    level: bool = False
    salvage: bool = False


def _job(order: Order, desk: Desk, restorer: str | None, threads: int | None) -> Job:
    def reference(what: str) -> str:
        if order.reference not in desk.uploads:
            raise TimbrelError(f"add {what} first")
        return str(desk.uploads[order.reference].path)

    common: dict[str, Any] = {"threads": threads, "salvage": order.salvage}
    if order.action == "age":
        return Age(like=reference("an old recording"), model=restorer, **common)
    if order.action == "convert":
        voice = str(sampled_voices().get(order.voice) or reference("a voice"))
        finish = Finish(order.loudness, level=order.level)
        return Convert(voices=(voice,), pitch=order.pitch, finish=finish, **common)
    return restore_job(
        strength=order.strength,
        isolate=order.way == "isolate",
        conservative=order.way == "conservative",
        fix="hum,whistle,clicks,clipping,polarity" if order.way == "repairs" else None,
        rate=48000 if order.full_band else None,
        skip=[checked_range(each) for each in re.split(r"[,;]", order.skip) if each.strip()],
        loudness=order.loudness,
        level=order.level,
        model=restorer,
        **common,
    )


def add_routes(app: FastAPI, desk: Desk, restorer: str | None, threads: int | None) -> None:
    def upload_named(name: str) -> Upload:
        if name not in desk.uploads:
            raise TimbrelError("the server no longer has that file; add it again")
        return desk.uploads[name]

    @app.exception_handler(TimbrelError)
    def refuse(request: Request, error: TimbrelError) -> JSONResponse:
        return JSONResponse({"error": printable(str(error).replace(str(desk.folder), ""))}, 400)

    @app.get("/api/about")
    def about() -> dict[str, Any]:
        return {"voices": [*sampled_voices()], "megabytes": MOST_MEGABYTES, "minutes": MOST_MINUTES}

    @app.get("/api/voices/{name}")
    def voice(name: str) -> FileResponse:
        if name not in sampled_voices():
            raise TimbrelError("no such voice")
        return FileResponse(sampled_voices()[name], media_type="audio/ogg")

    @app.post("/api/uploads")
    async def add(name: str, request: Request) -> dict[str, Any]:
        if not 0 <= int(request.headers.get("content-length", -1)) <= 1e6 * MOST_MEGABYTES:
            raise TimbrelError(
                f"this page takes up to {MOST_MEGABYTES} MB; the command has no limit"
            )
        suffix = re.search(r"\.[A-Za-z0-9]{1,5}$|$", name)
        upload = Upload(new_folder(desk.folder) / f"input{suffix[0] if suffix else ''}", name)
        try:
            with upload.path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            await run_in_threadpool(upload.accept)
        except BaseException:
            shutil.rmtree(upload.path.parent)
            raise
        desk.uploads[upload.path.parent.name] = upload
        return upload.state()

    @app.get("/api/uploads")
    def states(ids: str) -> list[dict[str, Any]]:
        return [desk.uploads[each].state() for each in ids.split(",") if each in desk.uploads]

    @app.delete("/api/uploads/{name}")
    def drop(name: str) -> None:
        desk.drop(name)

    @app.put("/api/uploads/{name}/task")
    def start(name: str, order: Order) -> None:
        job = _job(order, desk, restorer, threads)
        settings = order.model_dump(exclude_unset=True, exclude={"salvage"})
        desk.start(upload_named(name), job, ENDINGS[order.action], settings)

    @app.delete("/api/uploads/{name}/task")
    def stop(name: str) -> None:
        upload_named(name).stop()

    mimetypes.add_type("text/javascript", ".js")  # Windows may have been told otherwise
    app.mount("/files", StaticFiles(directory=desk.folder))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
