"""The `ingest` and `documents` commands."""

from typing import TYPE_CHECKING, Any, BinaryIO

import click

from memline.cli.options import JsonObject, encoding_option, space_option, with_client
from memline.cli.output import PLAIN_ENCODINGS, counted, note, one_line, print_json, print_table
from memline.cli.waiting import await_index, no_wait_option
from memline.domain.errors import InvalidInputError, MemlineError

if TYPE_CHECKING:
    from memline.cli.sources import DocumentSource
    from memline.client.clients import Client
    from memline.wire.documents import DocumentInfo, Ingested


@click.command()
@click.argument("arguments", metavar="FILE...", nargs=-1, required=True)
@space_option
@click.option("--name", help="The document's name, for one file.  [default: from its path]")
@click.option("--metadata", type=JsonObject(), help="A JSON object that every chunk gets.")
@click.option(
    "--format", type=click.Choice(["pdf", "docx", "html", "markdown", "text"]), help="[default: from the file]"
)
@encoding_option
@click.option("--chunk-size", type=int, metavar="N", help="The most characters in a chunk.  [default: 1000]")
@click.option("--chunk-overlap", type=int, metavar="N", help="[default: a fifth of the size]")
@no_wait_option
@with_client(creates=True)
def ingest(
    client: "Client",
    arguments: tuple[str, ...],
    space: str,
    name: str | None,
    no_wait: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Ingest files, folders and web addresses as documents: PDF, DOCX, HTML, Markdown or text.

    A changed file replaces its old version. One that cannot be read is reported, and the others go on.
    """
    results: list[dict[str, Any]] = []
    for document, source in _named(arguments, name).items():
        try:
            content, declared = source.read()
            given = declared | {name: value for name, value in options.items() if value is not None}
            done = client.documents.put(space, document, content, filename=source.filename, **given)
        except (MemlineError, OSError) as error:
            if _concerns_every_file(error):
                raise
            code = error.code if isinstance(error, MemlineError) else "unreadable_file"
            results.append({"document": document, "outcome": "failed", "code": code, "detail": str(error)})
            note(one_line(f"memline: {source.label}: {error}"))
        else:
            results.append({"document": document, **done.model_dump()})
            if not as_json:
                click.echo(f"{document}: {_outcome(done)}")
    if as_json:
        print_json({"documents": results})
    if not no_wait and any(result["outcome"] in ("created", "replaced") for result in results):
        await_index(client, [space])
    if any(result["outcome"] == "failed" for result in results):
        raise click.exceptions.Exit(1)


def _concerns_every_file(error: Exception) -> bool:
    if isinstance(error, InvalidInputError):
        return error.field is not None
    return isinstance(error, MemlineError) and error.code != "fetch_failed"


def _named(arguments: tuple[str, ...], name: str | None) -> "dict[str, DocumentSource]":
    from memline.cli.sources import find_sources

    named: dict[str, DocumentSource] = {}
    for argument in arguments:
        sources, others = find_sources(argument)
        if others:
            note(one_line(f"Leaving out {counted(others, 'file', 'files')} of other formats in {argument}."))
        for source in sources:
            if (other := named.setdefault(name or source.name, source)) != source:
                message = f"{other.place} and {source.place} would both be the document {name or source.name}"
                raise click.UsageError(f"{message}; ingest them one by one, each with its --name")
    return named


def _outcome(done: "Ingested") -> str:
    if done.outcome not in ("created", "replaced"):
        return "unchanged" if done.outcome == "unchanged" else "skipped, as a later write or delete stands"
    pages = f" from {counted(done.pages, 'page', 'pages')}" if done.pages else ""
    blank = f", {done.pages_without_text:,} of them without text" if done.pages_without_text else ""
    encoding = f", read as {done.encoding}" if done.encoding and done.encoding not in PLAIN_ENCODINGS else ""
    return f"{done.outcome}, {counted(done.chunks, 'chunk', 'chunks')}{pages}{blank}{encoding}"


@click.group()
def documents() -> None:
    """List, describe, fetch and delete documents."""


def _status(info: "DocumentInfo") -> str:
    return f"failed: {info.error['detail']}" if info.error else info.status


@documents.command("list")
@space_option
@with_client()
def list_(client: "Client", space: str, as_json: bool) -> None:
    """List a space's documents."""
    found = client.documents.list(space)
    if as_json:
        print_json({"documents": found})
    elif found:
        rows = [(d.name, d.version, d.chunks, f"{d.updated_at:%Y-%m-%d %H:%M}", _status(d)) for d in found]
        print_table(("document", "version", "chunks", "updated", "status"), rows)
    else:
        note(f"There are no documents in the space {space}.")


@documents.command()
@click.argument("document")
@space_option
@with_client()
def show(client: "Client", document: str, space: str, as_json: bool) -> None:
    """Describe a document, as JSON."""
    print_json(client.documents.info(space, document))


@documents.command()
@click.argument("document")
@space_option
@click.option("--output", "-o", type=click.File("wb", atomic=True, lazy=True), required=True, help="A file, or a dash.")
@with_client()
def get(client: "Client", document: str, space: str, output: BinaryIO, as_json: bool) -> None:
    """Write out a document's source file."""
    content = client.documents.get(space, document)
    output.write(content)


@documents.command()
@click.argument("document")
@space_option
@with_client()
def delete(client: "Client", document: str, space: str, as_json: bool) -> None:
    """Delete a document, with its chunks and its source file."""
    deleted = client.documents.delete(space, document)
    if as_json:
        print_json({"deleted": deleted})
    elif deleted:
        click.echo(f"Deleted the document {document}.")
    else:
        click.echo(f"There is no document {document} in the space {space}.")
