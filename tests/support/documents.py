"""Files of each format, made by the libraries that people make them with."""

import io

import docx
from reportlab.pdfgen.canvas import Canvas


def pdf(*pages, **options):
    """A page without text has a drawing, as a scan has an image."""
    canvas = Canvas(file := io.BytesIO(), invariant=True, **options)
    for page in pages:
        canvas.drawString(72, 720, page) if page else canvas.rect(72, 72, 200, 200)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def word(*blocks):
    """Each block is a paragraph, a heading as (level, text), or a table's row as a list."""
    document = docx.Document()
    for block in blocks:
        if isinstance(block, str):
            document.add_paragraph(block)
        elif isinstance(block, tuple):
            document.add_heading(block[1], block[0])
        else:
            for cell, text in zip(document.add_table(1, len(block)).rows[0].cells, block, strict=True):
                cell.text = text
    document.save(file := io.BytesIO())
    return file.getvalue()


def paragraphs(word, count):
    """With a chunk size of 100, each is one chunk."""
    return "\n\n".join(f"Paragraph {n:04} is about the {word}, and about nothing else at all." for n in range(count))
