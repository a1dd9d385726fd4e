"""`make build`."""

import click

from infra.build.artefacts import PLATFORMS
from infra.build.package import BUILD, LIMIT_BYTES, build
from infra.stack.processes import ROOT, CannotStartError


@click.command()
@click.argument("architecture", type=click.Choice(list(PLATFORMS)))
def main(architecture: str) -> None:
    """Build the functions and layers, and check their sizes."""
    click.echo(f"Building for {architecture} in {BUILD.relative_to(ROOT)}", err=True)
    try:
        sizes = build(architecture)
    except CannotStartError as error:
        raise click.ClickException(str(error)) from error
    for function, size in sizes.items():
        click.echo(f"{function:16} {size / 1e6:4.0f} MB of {LIMIT_BYTES / 1e6:.0f}, with its layers")


main()
