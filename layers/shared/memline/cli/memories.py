"""The `add`, `query`, `forget` and `list` commands."""

import sys
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from memline.cli.options import JsonObject, as_of_option, encoding_option, filter_option, space_option, with_client
from memline.cli.output import counted, note, one_line, print_json, print_table
from memline.decoding import decode

if TYPE_CHECKING:
    from memline.client.clients import Client
    from memline.domain.memory import Memory
    from memline.wire.queries import Hit

_GAPS = {
    "embedder": "the embedder did not answer, so meaning was not compared everywhere",
    "index": "the index did not answer, so only the newest memories were searched",
    "backlog": "some recent memories are not embedded yet",
    "rebuild": "memories from before an upgrade are still being read",
    "reembedding": "the embedder is being changed, so only keywords were compared",
    "partial": "only part of the space was searched",
    "query_length": "only the start of the query was read",
    "reranker": "the reranker did not answer or cannot read the language, so the first order stands",
    "space_size": "the space is larger than a stack without OpenSearch is meant for",
    "answer_size": "the last hits did not fit the answer",
}


def note_gaps(degraded: list[str], hint: str | None = None) -> None:
    for gap in degraded:
        note(f"Incomplete: {_GAPS.get(gap, gap)}.")
    if hint:
        note(hint)


def said(memory: "Memory") -> str:
    """Return a memory's text for display, with its author or its place in a document."""
    text = f"{memory.author}: {memory.content}" if memory.author else memory.content
    if cited := memory.citation:
        place = f", p. {cited.page}" if cited.page else f", {cited.heading}" if cited.heading else ""
        text = f"[{cited.filename or cited.document}{place}] {text}"
    return f"(superseded) {text}" if memory.superseded_at else text


def _standard_input(encoding: str | None) -> str:
    return decode(sys.stdin.buffer.read(), encoding).text.replace("\r\n", "\n").rstrip("\n")


@click.command()
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@space_option
@click.option("--id", help="The memory's id. A known one is replaced.")
@click.option("--metadata", type=JsonObject(), help="A JSON object to keep with it.")
@click.option("--author", help="Who said it.")
@click.option("--role", help="Their role, such as user or assistant.")
@click.option("--thread", "thread_id", help="The conversation that it belongs to.")
@click.option("--agent", "agent_id", help="The agent that it belongs to.")
@click.option("--occurred-at", metavar="TIME", help="When it happened, in ISO 8601.")
@click.option("--expires-at", metavar="TIME", help="When to forget it, in ISO 8601.")
@click.option("--importance", type=float, help="From 0 to 1.  [default: 0.5]")
@click.option("--supersedes", multiple=True, metavar="ID", help="A memory that this one outdates. Repeatable.")
@click.option("--skip-similar", type=float, metavar="COSINE", help="Skip it if a memory this similar says the same.")
@click.option("--wait", is_flag=True, help="Return only once it is indexed.")
@encoding_option
@with_client(creates=True)
def add(
    client: "Client",
    texts: tuple[str, ...],
    space: str,
    skip_similar: float | None,
    encoding: str | None,
    wait: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Add each TEXT as a memory, and print its id. A dash reads one from standard input."""
    if fields["id"] is not None and len(texts) > 1:
        raise click.UsageError("--id names one memory, and there are several texts; put a text with spaces in quotes")
    fields["supersedes"] = list(fields["supersedes"]) or None
    memories = [{"content": _standard_input(encoding) if text == "-" else text, **fields} for text in texts]
    added = client.add(space, memories, wait=wait, skip_similar=skip_similar)
    if len(texts) > 1 and not any(" " in text for text in texts):
        note(f"Added {len(texts)} memories of one word each. For a single memory, put its text in quotes.")
    if wait and not added.indexed:
        note("Stored, but not indexed yet.")
    if as_json:
        return print_json(added)
    for result in added.results:
        click.echo(one_line(result.id))
        if result.skipped:
            note(f"Skipped as a {result.skipped}.")
    return None


@click.command()
@click.argument("text")
@space_option
@click.option("-k", "--k", "k", type=int, default=10, show_default=True, help="How many hits.")
@filter_option
@click.option("--mode", type=click.Choice(["hybrid", "vector", "keyword"]), default="hybrid", show_default=True)
@click.option("--min-similarity", type=float, metavar="COSINE", help="Leave out hits that are less similar.")
@click.option("--other-space", "other_spaces", multiple=True, metavar="NAME", help="Search this too. Repeatable.")
@click.option("--include-superseded", is_flag=True, help="Also find memories that others have outdated.")
@as_of_option
@click.option("--weights", type=JsonObject(), help='What to prefer, as in {"recency": 0.2, "importance": 0.1}.')
@click.option("--rerank", is_flag=True, help="Let a cross-encoder read the best candidates.")
@click.option("--explain", is_flag=True, help="Show what each score is made of.")
@click.option("--neighbours", type=int, default=0, metavar="N", help="Show N turns on each side of a hit.")
@click.option("--budget-tokens", type=int, metavar="N", help="Print a block for a prompt, of at most N tokens.")
@with_client()
def query(client: "Client", text: str, space: str, as_json: bool, **options: Any) -> None:
    """Find the memories that best match TEXT."""
    result = client.query(space, text, **options)
    if as_json:
        return print_json(result)
    note_gaps(result.degraded, result.hint)
    if not result.hits:
        return note(f"Nothing found in the space {space}.")
    if result.prompt is not None:
        lines = result.prompt.splitlines()
        return click.echo("\n".join(map(one_line, lines))) if lines else note("No hit fits so few tokens.")
    return print_table(("score", "cosine", "id", "content"), [row for hit in result.hits for row in _rows(hit)])


def _rows(hit: "Hit") -> list[tuple[str, str, str, str]]:
    rows = [("", "", turn.id, said(turn)) for turn in hit.before or ()]
    cosine = "" if hit.similarity is None else f"{hit.similarity:.2f}"
    rows.append((f"{hit.score:.3f}", cosine, f"{hit.space}/{hit.id}" if hit.space else hit.id, said(hit)))
    if hit.signals:
        parts = sorted(hit.signals.items(), key=lambda part: -abs(part[1]))
        rows.append(("", "", "", "= " + " ".join(f"{name} {part:+.2f}" for name, part in parts if abs(part) >= 0.005)))
    return rows + [("", "", turn.id, said(turn)) for turn in hit.after or ()]


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@space_option
@filter_option
@click.option("--similar-to", metavar="TEXT", help="Forget what is like this text. Needs --min-similarity.")
@click.option("--min-similarity", type=float, metavar="COSINE", help="How similar, at least.")
@click.option("--everywhere", is_flag=True, help="Also redact the messages that they were made from.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@with_client()
def forget(client: "Client", ids: tuple[str, ...], space: str, as_json: bool, **options: Any) -> None:
    """Forget memories by ID, by filter or by similarity."""
    if sum(bool(given) for given in (ids, options["filter"] is not None, options["similar_to"])) != 1:
        raise click.UsageError("give ids, --filter or --similar-to, and only one of them")
    result = client.forget(space, ids or None, **options)
    count = counted(result.forgotten, "memory", "memories")
    if result.skipped:
        note(f"{counted(result.skipped, 'memory', 'memories')} could not be embedded, and so not compared.")
    if as_json:
        print_json(result)
    elif result.ids:
        print_table(("id", "content"), [(memory.id, said(memory)) for memory in client.get(space, result.ids)])
    if not as_json:
        click.echo(f"Would forget {count}." if options["dry_run"] else f"Forgot {count}.")


@click.command("list")
@space_option
@filter_option
@click.option(
    "--order", type=click.Choice(["created_at", "-created_at", "id", "-id"]), default="created_at", show_default=True
)
@click.option("--limit", type=click.IntRange(1, 10**9), help="At most this many.  [default: all]")
@with_client()
def list_(client: "Client", space: str, limit: int | None, as_json: bool, **options: Any) -> None:
    """List a space's memories."""
    memories = list(islice(client.list(space, **options), limit))
    if as_json:
        print_json({"memories": memories})
    elif memories:
        print_table(("created", "id", "content"), [(f"{m.created_at:%Y-%m-%d %H:%M}", m.id, said(m)) for m in memories])
    else:
        note(f"Nothing found in the space {space}.")
