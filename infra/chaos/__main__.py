"""`make chaos`."""

import sys

import click

from infra.chaos.guards import GUARDS
from infra.chaos.run import Plan, run
from infra.chaos.targets import TARGETS


@click.command()
@click.option("--backend", "backends", type=click.Choice(list(TARGETS)), multiple=True, default=list(TARGETS))
@click.option("--operations", type=click.IntRange(100), default=10_000, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--kills", type=click.IntRange(0), default=12, show_default=True)
@click.option("--without", type=click.Choice(list(GUARDS)), help="Switch a guard off, to see the run fail.")
@click.option("--seconds", default=7200, show_default=True, help="When a back end's run gives up.")
def main(backends: list[str], operations: int, seed: int, kills: int, without: str | None, seconds: int) -> None:
    """Check the promises against a model while the parts of a deployment fail."""
    failed = False
    for backend in backends:
        click.echo(f"{backend}, seed {seed}")
        verdict, faults = run(Plan(backend, operations, seed, kills, without, seconds))
        click.echo(f"  {verdict.operations.total():6,} operations, {verdict.compared} memories at the end")
        for fault, times in sorted(faults.items()):
            click.echo(f"  {times:6,} x {fault}")
        for kind, times in sorted(verdict.examined.items()):
            click.echo(f"  {times:6,} x examined: {kind}")
        for count, findings in verdict.findings.items():
            click.echo(f"  {len(findings):6,} {count}" + "".join(f"\n           {f}" for f in findings[:5]))
        if any(verdict.findings.values()):
            failed = True
            click.echo(f"The log ends with:\n{verdict.log[-3000:]}", err=True)
    sys.exit(failed)


main()
