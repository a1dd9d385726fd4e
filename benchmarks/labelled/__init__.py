"""Sentences and cases that a language model wrote and labelled, and how to read them."""

from pathlib import Path

_FOLDER = Path(__file__).parent


def read_lines(name: str) -> list[str]:
    lines = (_FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def read_rows(name: str) -> list[list[str]]:
    return [line.split(" | ") for line in read_lines(name)]


def read_labelled(name: str) -> list[tuple[str, list[str]]]:
    """Return each sentence with the labels of the section that it stands in."""
    found: list[tuple[str, list[str]]] = []
    labels: list[str] = []
    for line in read_lines(name):
        if line.startswith("["):
            labels = line.strip("[]").split()
        else:
            found.append((line, labels))
    return found
