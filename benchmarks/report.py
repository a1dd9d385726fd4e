"""Prints figures."""

from collections.abc import Sequence

from memline.cli.output import print_table


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}")
    print_table(header, [[f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows])
