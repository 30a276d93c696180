"""The commands that show models and voices."""

from typing import Annotated

import typer

from timbrel.cli import options as o
from timbrel.errors import printable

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


@app.command()
def voices(model: o.Model = None) -> None:
    """List the named voices that `convert --voice` takes.

    Example: timbrel voices --model cotatron
    """
    from timbrel.bundle import open_bundle
    from timbrel.runtime.conversion.reference import sampled_voices

    named = open_bundle(model or "cotatron", "converter").manifest.network.get("voices")
    for name in named or sampled_voices():
        pitch = f"  about {2 ** named[name][0]:.0f} Hz" if named else ""
        print(f"{printable(name):10}{pitch}".rstrip())
