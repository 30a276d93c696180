"""The command that shows models."""

from typing import Annotated

import typer

from timbrel.cli import options as o

app = typer.Typer()


@app.command()
def models(
    names: Annotated[list[str] | None, typer.Argument(help="Names or folders.")] = None,
    model: o.Model = None,
) -> None:
    """Show the installed models, each with its card.

    Example: timbrel models vocoder
    """
    from timbrel.bundle import open_bundle, shipped_names

    for name in [*(names or []), *([model] if model else [])] or shipped_names():
        bundle = open_bundle(name)
        manifest = bundle.manifest
        print(f"{bundle.name}: {manifest.job}, {manifest.parameters:,} parameters, {bundle.folder}")
        print(f"\n{bundle.card}")
