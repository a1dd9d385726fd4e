"""Turning bytes into text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memline.decoding import decode, file_encoding
from memline.domain.errors import InvalidInputError
from memline.domain.limits import MIB

SAMPLES = [
    ("cp1250", "Łucja"),
    ("cp1250", "Łucja mieszka w Łodzi."),
    ("cp1250", "Příliš žluťoučký kůň"),
    ("cp1251", "Анна живёт в Москве"),
    ("cp1252", "Müller wohnt in Köln"),
    ("cp1252", "It’s fine"),
    ("cp1252", '<meta charset="iso-8859-1">A “crème brûlée” is 4 €'),
    ("cp1253", "Καλημέρα κόσμε"),
    ("cp1254", "Ayşe İstanbul'da yaşıyor"),
    ("cp1255", "שלום עולם"),
    ("cp1256", "مرحبا بالعالم"),
    ("cp1257", "Rīgā šodien līst"),
    ("iso8859-2", '<meta charset="iso-8859-2">Łucja śpi'),
    ("koi8-r", "Анна живёт в Москве"),
    ("shift_jis", "東京に住んでいます"),
    ("gbk", "我住在北京，喜欢喝茶"),
    ("big5", "我住在台北，喜歡喝茶"),
    ("euc-kr", "나는 서울에 삽니다"),
    ("utf-8", '<meta charset="windows-1250">Łucja'),
    ("utf-8", ""),
    ("utf-8", "BMW is what Łucja drives"),
    ("utf-8", "OTTO likes tea"),
    ("utf-8", "\x1b[1mID3\x1b[0m tags\x07"),
]


@pytest.mark.parametrize(("encoding", "text"), SAMPLES)
def test_a_short_sample_is_read_and_its_encoding_named(encoding, text):
    decoded = decode(data := text.encode(encoding))

    assert decoded.text == data.decode(decoded.encoding) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["Łucja", "Анна живёт в Москве"])
def test_unicode_is_read_with_and_without_a_byte_order_mark(encoding, mark, text):
    data = (mark + text).encode(encoding)

    assert decode(data).text == decode(data, encoding).text == text


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
def test_utf8_is_not_misread(text):
    assert decode(text.encode()).text == text


def test_utf8_is_recognised_when_its_first_accent_comes_late(tmp_path):
    text = "A plain line.\n" * 300_000 + "Łucja"
    (path := tmp_path / "late.txt").write_bytes(text.encode())

    assert (decode(text.encode()).text[-5:], file_encoding(path)) == ("Łucja", "utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("before", [MIB - 1, MIB, 3 * MIB - 1])
def test_a_large_file_is_recognised_from_the_part_that_is_not_ascii(tmp_path, encoding, before):
    text = ("A plain line.\n" * 300_000)[:before] + "Łucja mieszka w Łodzi."
    (path := tmp_path / "large.txt").write_bytes(text.encode(encoding))

    assert path.read_text(file_encoding(path)) == text


def test_a_named_encoding_wins():
    assert decode("é".encode(), "Windows-1252") == ("Ã©", "cp1252")
    assert decode(b"BMW", "UTF8") == ("BMW", "utf-8")


@pytest.mark.parametrize(
    ("data", "encoding", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), None, "not text"),
        (bytes(range(256)), None, "not text"),
        (b"one\n" * 300_000 + b"tw\xf6\n", "utf-8", "line 300,001 is not utf-8"),
        (b"cut \xc5", "utf-8", "line 1 is not utf-8"),
        (b"text", "klingon", "not the name of a text encoding"),
        (b"text", "unicode_escape", "not the name of a text encoding"),
    ],
    ids=["image", "binary", "late", "cut", "unknown", "escapes"],
)
def test_what_cannot_be_read_is_refused_with_the_cause(data, encoding, cause):
    with pytest.raises(InvalidInputError, match=cause) as refused:
        decode(data, encoding)

    assert refused.value.code == "unreadable_text"
