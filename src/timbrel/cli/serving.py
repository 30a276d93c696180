"""The command that opens the local page. It needs the `web` extra."""

from typing import Annotated

import typer
from typer import Option

from timbrel.cli import options as o
from timbrel.cli.terminal import say

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 7860,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    model: o.Model = None,
    threads: o.Threads = None,
    quiet: o.Quiet = False,
) -> None:
    """Open a page, on this computer only, on which to restore, convert and listen.

    Example: timbrel serve --model my-model
    """
    import webbrowser

    from timbrel.web import server

    def on_ready(address: str) -> None:
        print(address, flush=True)
        if not quiet:
            say("Ctrl-C stops the page, and deletes what was uploaded and made.")
        if browser:
            webbrowser.open(address)

    server.serve(port, model, threads, on_ready)
