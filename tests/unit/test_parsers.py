"""Files to text, and text to chunks."""

import io
import zipfile
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter

from memline import InvalidInputError
from memline.adapters.parsers import FileParser
from memline.domain import limits
from memline.domain.text.chunking import Parsed, TextSpan, chunk
from memline.domain.text.document_names import document_name
from memline.domain.text.passages import split_by_estimate
from memline.settings import Settings
from memline.wire.fields import check_name
from memline.wiring.embedders import build_embedder
from tests.support.documents import pdf, word


def read(data, filename=None):
    parsed = FileParser().parse(data, FileParser().find_format(data, filename, None), None, lambda: None)
    return [(span.page or span.heading, parsed.text[span.start : span.end].strip()) for span in parsed.sections]


def chunks(text, size=1000, overlap=200, split=split_by_estimate):
    return list(chunk(Parsed(text, [TextSpan(0, len(text))]), size, overlap, split))


def covered(text, spans):
    inside = {position for span in spans for position in range(span.start, span.end)}
    return all(character.isspace() or position in inside for position, character in enumerate(text))


def encrypted(password):
    writer = PdfWriter(clone_from=io.BytesIO(pdf("Locked")))
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def archive(name, size):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr(name, bytes(size))
    return file.getvalue()


def test_a_pdf_has_a_section_a_page_whatever_its_name():
    assert read(pdf("One", "", "Thrée"), "wrong.txt") == [(1, "One"), (2, ""), (3, "Thrée")]
    assert read(encrypted("")) == [(1, "Locked")]


def test_docx_html_and_markdown_give_the_same_headings():
    page = "<title>x</title><nav>Home</nav><h1>Bees</h1><h2>Food</h2><p>They  eat <b>nectar</b>.<script>x()</script>"
    files = {
        "a.docx": word((1, "Bees"), (2, "Food"), "They eat nectar.", (1, "Prices"), ["Honey", "4 €"]),
        "a.html": f"{page}<h1>Prices</h1><table><tr><td>Honey<td>4 &euro;</table>".encode(),
        "a.md": b"---\ntitle: x\n---\n# Bees\n## *Food*\nThey eat nectar.\n```\n# code\n```\n\nPrices\n===\n4",
    }
    found = {name: read(data, name) for name, data in files.items()}

    expected = [("Bees > Food", "Bees\n\nFood\n\nThey eat nectar."), ("Prices", "Prices\n\nHoney | 4 €")]
    assert found["a.docx"] == found["a.html"] == expected
    assert [heading for heading, _ in found["a.md"]][-2:] == ["Bees > Food", "Prices"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html", None])
def test_a_file_reads_the_same_however_it_was_saved(name, encoding):
    text = "<html><h1>Café</h1>\n\n# Prices\n\nA “crème brûlée” is 4 €.\n"

    assert read(text.replace("\n", "\r\n").encode(encoding), name) == read(text.encode(), name)


@pytest.mark.parametrize(
    ("make", "code", "cause"),
    [
        (lambda: pdf("", ""), "no_text", "probably a scan"),
        (lambda: encrypted("secret"), "encrypted_document", "password"),
        (lambda: pdf("Cut short")[:400], "damaged_document", "damaged"),
        (lambda: word("Cut short")[:4000], "damaged_document", "damaged"),
        (lambda: archive("word/media/a", limits.EXPANDED_BYTES + 1), "limit_exceeded", "209,715,200 bytes"),
        (lambda: archive("word/a.xml", limits.EXPANDED_XML_BYTES + 1), "limit_exceeded", "52,428,800 bytes"),
        (lambda: archive("xl/workbook.xml", 10), "unsupported_format", "not a Word document"),
        (lambda: b"\xd0\xcf\x11\xe0 Word 97", "unsupported_format", "save it as DOCX"),
        (lambda: b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "unreadable_text", "not text"),
        (lambda: b"<html><script>app()</script>", "no_text", "no text"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(make, code, cause):
    with pytest.raises(InvalidInputError, match=cause) as refused:
        read(make())

    assert refused.value.code == code


def test_chunks_follow_sentences_and_overlap():
    text = " ".join(f"This is sentence {n} of a long and rather dull paragraph." for n in range(100))

    spans = chunks(text)

    assert all(text[s.start :].startswith("This is") and text[: s.end].endswith("paragraph.") for s in spans)
    assert all(900 < span.end - span.start <= 1000 for span in spans[:-1])
    assert all(100 < a.end - b.start <= 200 for a, b in pairwise(spans))


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(["word ", "x" * 70, ". ", "\n", "\n\n", " " * 60, "猫" * 90, "。"]), max_size=60),
    st.data(),
)
def test_chunks_cover_any_text_within_their_size(parts, data):
    text, size = "".join(parts), data.draw(st.integers(100, 1000))

    spans = chunks(text, size, data.draw(st.integers(0, size // 2)))

    assert covered(text, spans)
    assert all(0 < s.end - s.start <= size and len(split_by_estimate(text[s.start : s.end])) == 1 for s in spans)


def test_text_without_spaces_fits_the_real_model():
    split, text = build_embedder("default", Settings()).split, "春眠不覚暁処処聞啼鳥" * 3000

    spans = chunks(text, split=split)

    assert covered(text, spans)
    assert all(len(split(text[s.start : s.end])) == 1 and s.end - s.start <= 256 for s in spans)


def test_any_path_gives_a_valid_name_of_its_own():
    paths = ["docs/a b.md", "résumé.pdf", "resume.pdf", "猫.txt", "犬.txt", "..", "x" * 300, "y" + "x" * 300]

    names = [check_name(document_name(path)) for path in paths]

    assert (names[0], len(set(names))) == ("docs:a_b.md", len(paths))
