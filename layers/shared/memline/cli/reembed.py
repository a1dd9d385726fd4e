"""The `reembed` command."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memline.cli.options import data_option, json_option, open_handle, operated_folder, stack_option
from memline.cli.output import counted, note, print_json
from memline.cli.progress import ProgressBar
from memline.settings import Settings

if TYPE_CHECKING:
    from memline.ports.store import Store

_POLL_SECONDS = 0.25
_SWEEPER_SECONDS = 300
"""How long the sweeper, which runs each minute, is given to take the change up."""


@click.command()
@click.argument("embedder", required=False)
@data_option
@stack_option
@click.option("--no-wait", is_flag=True, help="Only start. A stack, or whoever has the folder open, does the work.")
@json_option
def reembed(embedder: str | None, data: Path | None, stack: str | None, no_wait: bool, as_json: bool) -> None:
    """Change the embedder to EMBEDDER, such as multilingual, and embed every memory again.

    Writes go on meanwhile, and a space that is not done yet is searched by keyword. Spaces whose callers supply the
    vectors are left alone. If it is interrupted, the next run carries on, and so does the stack or whoever has the
    folder open. Without EMBEDDER it takes the folder's own, or the stack's parameter.
    """
    from memline.service.storage.keys import Prefix
    from memline.service.storage.spaces import every_space

    with open_handle(data, stack) as handle:
        store = handle.store
        name, can_run = _start_on_stack(stack, embedder) if stack else (_start_in_folder(store, embedder), True)
        spaces = list(every_space(store))
        supplied = [f"{space.tenant}/{space.name}" for space in spaces if space.supplied]
        awaiting = [space.scope for space in spaces if space.awaits_vectors_of(name)]
        total = sum(store.count(scope.partition(Prefix.BY_TIME)) for scope in awaiting)
        if done := can_run and not no_wait:
            if stack:
                _await_sweeper(store, name)
                _watch(store, total)
            else:
                with _working(operated_folder(data), store):
                    _watch(store, total)
        failed = sum(store.count(scope.partition(Prefix.FAILURE)) for scope in awaiting) if done else 0
    if as_json:
        return print_json({"embedder": name, "done": done, "memories": total, "failed": failed, "left_alone": supplied})
    memories = counted(total, "memory", "memories")
    click.echo(f"Embedded {memories} with {name}." if done else f"{memories} will be embedded with {name}.")
    if failed:
        click.echo(f"The model refused {failed:,} of them; see `memline failed list`.")
    if supplied:
        more = f" and {len(supplied) - 10:,} more" if len(supplied) > 10 else ""
        click.echo(f"Left alone, because their callers supply the vectors: {', '.join(supplied[:10])}{more}.")
    return None


def _start_in_folder(store: "Store", setting: str | None) -> str:
    from memline.service.deployment import pinned_embedder
    from memline.service.indexing.reembedding import change_embedder
    from memline.wiring.embedders import DEFAULT, build_embedder

    setting = setting or (pin.setting if (pin := pinned_embedder(store)) else DEFAULT)
    embedder = build_embedder(setting, Settings())
    change_embedder(store, embedder, setting)
    return embedder.name


def _start_on_stack(stack: str, setting: str | None) -> tuple[str, bool]:
    """Return the embedder's name, and whether the stack's functions have it."""
    from memline.wiring.admin import prepare_stack
    from memline.wiring.aws import stack_settings
    from memline.wiring.embedders import build_embedder

    settings = stack_settings(stack)
    deployed = settings.required("MEMLINE_EMBEDDER")
    name = prepare_stack(settings, setting or deployed)
    if not (can_run := name == build_embedder(deployed, Settings()).name):
        note(f"The stack is ready for it. The work starts once you deploy with the parameter Embedder={setting}.")
    return name, can_run


def _await_sweeper(store: "Store", name: str) -> None:
    from memline.service.deployment import pinned_embedder

    give_up = time.monotonic() + _SWEEPER_SECONDS
    while (pin := pinned_embedder(store)) and pin.name != name:
        if time.monotonic() > give_up:
            raise click.ClickException(f"the sweeper has not got {name} to work; its log says why")
        time.sleep(_POLL_SECONDS)


@contextmanager
def _working(path: Path, store: "Store") -> Iterator[None]:
    """Run the folder's workers, which share the work with those of any other process."""
    from memline.local.workers import Workers
    from memline.service.deployment import pinned_embedder
    from memline.wiring.embedded import open_folder

    pin = pinned_embedder(store)
    folder = open_folder(path, pin.setting if pin else None)
    with closing(folder.database):
        workers = Workers(folder)
        workers.start()
        try:
            yield
        finally:
            workers.stop()


def _watch(store: "Store", total: int) -> None:
    from memline.service.indexing.reembedding import current_reembedding

    earlier = None
    with ProgressBar("memories") as progress:
        while job := current_reembedding(store):
            earlier = job.done_in_finished_spaces if earlier is None else earlier  # The total leaves these out.
            progress(job.done, earlier + total)
            time.sleep(_POLL_SECONDS)
