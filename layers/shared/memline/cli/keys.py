"""API keys. They are made where the store can be opened, never over HTTP."""

from pathlib import Path

import click

from memline.cli.options import data_option, json_option, open_handle, stack_option
from memline.cli.output import note, print_json, print_table
from memline.domain.time import Clock


@click.group()
def keys() -> None:
    """Make, list and revoke API keys."""


@keys.command()
@data_option
@stack_option
@click.option("--tenant", metavar="NAME", default="default", show_default=True, help="Whose data the key opens.")
@click.option("--read-only", is_flag=True, help="The key can query and read, but not write.")
@click.option("--space", "-s", "spaces", multiple=True, help="Limit the key to this space. Can be repeated.")
def create(data: Path | None, stack: str | None, tenant: str, read_only: bool, spaces: tuple[str, ...]) -> None:
    """Make a key and print it. It cannot be shown again."""
    from memline.service.access import create_key

    with open_handle(data, stack, creates=True) as handle:
        click.echo(create_key(handle.store, Clock().now(), tenant, read_only=read_only, spaces=spaces))


@keys.command("list")
@data_option
@stack_option
@json_option
def list_(data: Path | None, stack: str | None, as_json: bool) -> None:
    """List the keys, by their ids."""
    from memline.service.access import list_keys

    with open_handle(data, stack) as handle:
        found = list_keys(handle.store)
    if as_json:
        print_json({"keys": [key.model_dump(exclude={"sha256"}) for key in found]})
    elif found:
        access = ["revoked" if key.revoked_at else "read-only" if key.read_only else "read-write" for key in found]
        rows = [(k.id, k.tenant, a, ", ".join(k.spaces or ["all"])) for k, a in zip(found, access, strict=True)]
        print_table(("id", "tenant", "access", "spaces"), rows)
    else:
        note("There are no keys yet.")


@keys.command()
@click.argument("key")
@data_option
@stack_option
def revoke(key: str, data: Path | None, stack: str | None) -> None:
    """Revoke a key at once. KEY is its id, or the key itself."""
    from memline.service.access import revoke_key

    with open_handle(data, stack) as handle:
        click.echo(f"Revoked {revoke_key(handle.store, Clock().now(), key).id}.")
