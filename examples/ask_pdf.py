"""Answers questions from a PDF, and cites the page. It needs no language model.

    python -m examples.ask_pdf
    python -m examples.ask_pdf --pdf manual.pdf "How do I reset it?"

Without --pdf, it typesets handbook.md as a PDF of four pages and asks about that.
"""

import re
import tempfile
from pathlib import Path

import click

import memline

QUESTIONS = (
    "On which days can I travel to the island?",
    "Can I drink from the tap?",
    "What should I do if I break a puffin's burrow?",
    "How do I reach the coastguard?",
)


def typeset(pdf: Path) -> Path:
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

    styles, story = getSampleStyleSheet(), []
    for block in Path(__file__).with_name("handbook.md").read_text().split("\n\n"):
        heading = block.startswith("# ")
        story += (
            [PageBreak(), Paragraph(block[2:], styles["Title"])] if heading else [Paragraph(block, styles["BodyText"])]
        )
    SimpleDocTemplate(str(pdf)).build(story[1:])
    return pdf


@click.command()
@click.argument("questions", nargs=-1)
@click.option("--pdf", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A PDF of your own.")
def main(questions: tuple[str, ...], pdf: Path | None) -> None:
    """Print the passage that answers each question, with its page."""
    if pdf and not questions:
        raise click.UsageError("ask a question about it")
    with tempfile.TemporaryDirectory() as folder, memline.connect(Path(folder, "data")) as memory:
        pdf = pdf or typeset(Path(folder, "handbook.pdf"))
        done = memory.documents.put("library", "book", pdf, chunk_size=400, chunk_overlap=0)  # About a paragraph.
        click.echo(f"Read {done.pages} pages into {done.chunks} chunks.")
        for question in questions or QUESTIONS:
            # For a chat model, pass budget_tokens and give it the result's `prompt`, which numbers the sources.
            hit = memory.query("library", question, k=1).hits[0]
            assert hit.citation
            passage = re.sub(r"\s+", " ", hit.content)
            click.echo(f"\n{question}\n  {passage}\n  [{hit.citation.filename}, page {hit.citation.page}]")


if __name__ == "__main__":
    main()
