"""What the page shows, and what its buttons do."""

import html
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from timbrel.audio.read import AudioFile
from timbrel.errors import TimbrelError, printable
from timbrel.jobs.converting import Convert
from timbrel.jobs.execute import execute
from timbrel.jobs.job import Job
from timbrel.jobs.plan import Item
from timbrel.jobs.restoring import Age, Restore
from timbrel.pictures.plots import encoded, spectrograms
from timbrel.pictures.survey import survey_file
from timbrel.runtime.conversion.reference import sampled_voices
from timbrel.runtime.restoration.options import Options

MOST_MEGABYTES, MOST_MINUTES = 200, 30
KEPT_S = 3600
OWN_VOICE = "The voice below"
FONTS = {"font": ["system-ui", "sans-serif"], "font_mono": ["monospace"]}


def _checked(upload: str | None, what: str) -> str:
    if not upload:
        raise TimbrelError(f"add {what} first")
    if AudioFile(Path(upload)).seconds > 60 * MOST_MINUTES:
        raise TimbrelError(
            f"this page takes up to {MOST_MINUTES} minutes; the command has no limit"
        )
    return upload


def _run(job: Job, upload: str, ending: str, folder: Path, progress: gr.Progress) -> list[str]:
    """The result, twice, the picture of before and after, and the notes."""
    source, work = Path(upload), Path(tempfile.mkdtemp(dir=folder))
    suffix = job.default_suffix(source)
    item = Item(source, work / f"{source.stem[:50]}-{ending}{suffix}", suffix)

    def on_progress(share: float) -> None:
        if share < 1:  # a job may read its input more than once
            progress(share, desc="Working")

    on_progress(0)
    result = execute(job, item, overwrite=False, on_progress=on_progress)
    if result.status == "failed":
        raise TimbrelError(result.notes[0])
    progress(1, desc="Drawing")
    panels = [("Before", survey_file(source)), ("After", survey_file(item.output))]
    (picture := work / "spectrograms.jpg").write_bytes(encoded(spectrograms(panels), "jpg"))
    return [str(item.output), str(item.output), str(picture), *result.notes]


def _audio(label: str, name: str) -> gr.Audio:
    return gr.Audio(
        label=label, sources=["upload", "microphone"], type="filepath", buttons=[], elem_id=name
    )


def _blocks(folder: Path, restorer: str | None, threads: int | None) -> gr.Blocks:
    def restore(strength: float, isolate: bool, conservative: bool) -> Job:
        return Restore(
            options=Options(float(strength), isolate, conservative), model=restorer, threads=threads
        )

    def convert(name: str, own: str | None, pitch: float) -> Job:
        voice = _checked(own, "a voice") if name == OWN_VOICE else str(sampled_voices()[name])
        return Convert(voices=(voice,), pitch=pitch, threads=threads)

    def age(like: str | None) -> Job:
        return Age(like=_checked(like, "an old recording"), model=restorer, threads=threads)

    def action(make: Callable[..., Job], ending: str) -> Callable[..., list[Any]]:
        def act(progress: gr.Progress = gr.Progress(), *values: Any) -> list[Any]:  # noqa: B008
            try:
                upload = _checked(values[0], "a recording")
                sound, file, picture, *notes = _run(
                    make(*values[1:]), upload, ending, folder, progress
                )
            except TimbrelError as error:
                words = printable(str(error).replace(str(folder), ""))
                problem = f'<p role="alert"><b>That did not work:</b> {html.escape(words)}.</p>'
                return [problem, None, gr.update(value=None, interactive=False), None]
            ready = f'<p role="status">Ready: {html.escape(printable(Path(file).name))}</p>'
            ready += "".join(f"<p>{html.escape(note)}</p>" for note in notes)
            return [ready, sound, gr.update(value=file, interactive=True), picture]

        return act

    with gr.Blocks(title="Timbrel", analytics_enabled=False, delete_cache=(600, KEPT_S)) as page:
        gr.Markdown(
            f"# Timbrel\nYour audio stays on this computer. A file may have up to {MOST_MINUTES} "
            f"minutes and {MOST_MEGABYTES} MB."
        )
        with gr.Row():
            with gr.Column():
                before = _audio("Before", "before")
                with gr.Tab("Restore"):
                    strength = gr.Slider(0, 1, 1, step=0.05, label="Strength")
                    isolate = gr.Checkbox(label="Keep only speech: remove music too")
                    conservative = gr.Checkbox(label="Only take away; synthesise nothing")
                    restoring = gr.Button("Restore it", variant="primary")
                with gr.Tab("Convert"):
                    gr.Markdown("Use only voices whose owners agree.")
                    names = list(sampled_voices())
                    name = gr.Radio([*names, OWN_VOICE], value=names[0], label="Voice")
                    own = _audio("A few seconds of a voice", "voice")
                    own.input(lambda: OWN_VOICE, None, name)
                    pitch = gr.Slider(-12, 12, 0, step=1, label="Pitch, in semitones")
                    converting = gr.Button("Convert it", variant="primary")
                with gr.Tab("Make it sound old"):
                    like = _audio("An old recording", "like")
                    ageing = gr.Button("Give it that sound", variant="primary")
            with gr.Column():
                outcome = gr.HTML()
                after = gr.Audio(label="After", interactive=False, buttons=[], elem_id="after")
                download = gr.DownloadButton("Download", interactive=False)
                picture = gr.Image(show_label=False, interactive=False, buttons=["fullscreen"])
        for button, make, ending, options in (
            (restoring, restore, "restored", [strength, isolate, conservative]),
            (converting, convert, "converted", [name, own, pitch]),
            (ageing, age, "aged", [like]),
        ):
            button.click(
                action(make, ending),
                [before, *options],
                [outcome, after, download, picture],
                show_progress_on=after,
                concurrency_id="one job at a time",
            )
    return page


def mount(app: FastAPI, folder: Path, restorer: str | None, threads: int | None) -> None:
    """Put the page at the app's root. Uploads and results go in `folder`."""
    gr.mount_gradio_app(
        app,
        _blocks(folder, restorer, threads),
        "/",
        footer_links=[],
        show_error=False,
        max_file_size=f"{MOST_MEGABYTES}mb",
        ssr_mode=False,
        enable_monitoring=False,
        run_history=False,
        theme=gr.themes.Default(**FONTS),  # type: ignore[arg-type]
    )
