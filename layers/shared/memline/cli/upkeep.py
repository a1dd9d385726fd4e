"""The `doctor`, `reindex` and `backup` commands."""

import sys
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memline.cli.options import data_option, json_option, open_handle, operated_folder, stack_option
from memline.cli.output import counted, note, print_json, print_table
from memline.cli.progress import ProgressBar
from memline.domain.time import Clock

if TYPE_CHECKING:
    from memline.service.storage.spaces import Space
    from memline.wiring.admin import AdminHandle, HealthCheck


def _checks(handle: "AdminHandle") -> Iterator["HealthCheck"]:
    from memline.service.storage.spaces import every_space
    from memline.service.upkeep import diagnosis

    @cache
    def spaces() -> list["Space"]:
        return list(every_space(handle.store))

    yield from handle.checks
    yield "index", lambda: diagnosis.check_index(handle.store, handle.index, spaces())
    yield "vectors", lambda: diagnosis.check_vectors(handle.store, spaces())
    yield "languages", lambda: handle.check_languages(spaces())
    yield "pending", lambda: diagnosis.check_pending(handle.store, spaces(), Clock().now())
    yield "facts", lambda: diagnosis.check_facts(handle.store, spaces())
    yield "failures", lambda: diagnosis.check_failures(handle.store, spaces())
    yield "dead letters", lambda: diagnosis.check_dead_letters(handle.dead_letters)


@click.command()
@data_option
@stack_option
@json_option
def doctor(data: Path | None, stack: str | None, as_json: bool) -> None:
    """Name what is misconfigured, stuck or out of step. It changes nothing, and exits with 1 if it finds any."""
    from memline.service.upkeep.diagnosis import examine

    findings = []
    with open_handle(data, stack) as handle, ProgressBar("checks") as progress:
        checks = list(_checks(handle))
        for check in checks:
            findings.append(examine(*check))
            progress(len(findings), len(checks))
    if as_json:
        print_json({"findings": findings})
    else:
        print_table(("check", "result", "detail"), [(f.check, "ok" if f.ok else "PROBLEM", f.detail) for f in findings])
    sys.exit(0 if all(finding.ok for finding in findings) else 1)


@click.command()
@data_option
@stack_option
@click.option(
    "--leave-opensearch", is_flag=True, help="Move a stack's index into its table, before deploying OpenSearch=none."
)
@json_option
def reindex(data: Path | None, stack: str | None, leave_opensearch: bool, as_json: bool) -> None:
    """Rebuild the index from the store and its saved vectors. Queries and writes go on meanwhile.

    If it is interrupted, the next run carries on. On a stack, so does the sweeper.
    """
    from memline.service.indexing.rebuild import continue_rebuild, start_rebuild, stored_memories

    with (
        open_handle(data, stack) as handle,
        ProgressBar("spaces counted") as counting,
        ProgressBar("memories") as progress,
    ):
        total = stored_memories(handle.store, counting)
        if leave_opensearch:
            handle.leave_opensearch()
        if copied := start_rebuild(handle.ports).copied:
            note(f"Carrying on with a rebuild that has copied {copied:,} memories.")
        continue_rebuild(handle.ports, progress=lambda done: progress(done, total))
        if reason := handle.index.rebuild_reason():
            raise click.ClickException(f"{reason}; run this again")
    if as_json:
        print_json({"memories": total})
    else:
        click.echo(f"Rebuilt the index of {counted(total, 'memory', 'memories')}.")


@click.command()
@data_option
@click.option("--output", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new folder.")
@json_option
def backup(data: Path | None, output: Path, as_json: bool) -> None:
    """Copy a data folder as of one moment, even while it is in use. The copy is itself a data folder."""
    from memline.adapters.embedded.backup import back_up
    from memline.adapters.embedded.database import Database

    with closing(Database(operated_folder(data))) as database, ProgressBar("pages") as progress:
        size = back_up(database, output.expanduser(), progress)
    if as_json:
        print_json({"output": str(output), "bytes": size})
    else:
        click.echo(f"Backed up to {output}, {size:,} bytes.")
