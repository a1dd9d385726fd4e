"""recall and profile."""

from typing import TYPE_CHECKING, Any

import click

from memline.cli.memories import note_gaps
from memline.cli.options import as_of_option, filter_option, space_option, with_client
from memline.cli.output import note, one_line, print_json, print_table

if TYPE_CHECKING:
    from memline.client.clients import Client


@click.command()
@click.argument("text")
@space_option
@click.option("--budget-tokens", type=int, default=1000, show_default=True, metavar="N", help="The block's size.")
@click.option("-k", "--k", "k", type=int, help="The most memories.  [default: as many as fit]")
@filter_option
@click.option("--other-space", "other_spaces", multiple=True, metavar="NAME", help="Search this too. Repeatable.")
@as_of_option
@click.option("--gate", type=float, metavar="COSINE", help="Print nothing unless a memory is this similar.")
@click.option("--no-gate", is_flag=True, help="Print the best there is, even if no memory is about TEXT.")
@click.option("--explain", is_flag=True, help="Show each line's id, and why it is there.")
@with_client()
def recall(
    client: "Client",
    text: str,
    space: str,
    gate: float | None,
    no_gate: bool,
    explain: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Print what a model should be told before it answers TEXT."""
    if no_gate and gate is not None:
        raise click.UsageError("give --gate or --no-gate, not both")
    result = client.recall(space, text, gate=not no_gate if gate is None else gate, **options)
    if as_json:
        return print_json(result)
    note_gaps(result.degraded, result.hint)
    if not result.prompt:
        return note(f"Nothing in the space {space} is about that, within {options['budget_tokens']:,} tokens.")
    if explain:
        rows = [(hit.why, (hit.occurred_at or hit.created_at).date(), hit.id, hit.excerpt) for hit in result.hits]
        return print_table(("why", "date", "id", "excerpt"), rows)
    return click.echo("\n".join(map(one_line, result.prompt.splitlines())))


@click.command()
@space_option
@click.option("--limit", type=int, default=100, show_default=True, help="How many facts.")
@click.option("--cursor", help="Go on from where an earlier page ended.")
@with_client()
def profile(client: "Client", space: str, limit: int, cursor: str | None, as_json: bool) -> None:
    """List the lasting things that people have said about themselves, newest first."""
    page = client.profile(space, limit=limit, cursor=cursor)
    if as_json:
        return print_json(page)
    note_gaps(page.degraded)
    if not page.facts:
        return note(f"Nobody has said anything lasting about themselves in the space {space}.")
    rows = [
        (fact.occurred_at.date(), fact.sources[0], f"{fact.author}: {fact.content}" if fact.author else fact.content)
        for fact in page.facts
    ]
    print_table(("date", "source", "fact"), rows)
    return note(f"There is more: add --cursor {page.next}") if page.next else None
