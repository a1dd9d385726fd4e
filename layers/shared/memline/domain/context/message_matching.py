"""Tells which messages of a new list are messages of an old one, although they have no ids."""

from collections import defaultdict, deque
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple, Self

from memline.domain.context.message_formats import RawMessage, read_by_shape
from memline.domain.digest import digest
from memline.domain.values import canonical

_NEIGHBOURS_COMPARED = ((-1, 1), (-1,), (1,), ())


class Fingerprint(NamedTuple):
    """Two hashes of a message: of all its fields, and of only what was said."""

    exact: str
    said: str
    """The hash of the speaker and text. It survives the fields that clients add, and a change of format."""

    @classmethod
    def of(cls, message: RawMessage) -> Self:
        exact, reading = digest(canonical(message)), read_by_shape(message)
        text = reading.text.strip()
        return cls(exact, digest(reading.role or "", reading.author or "", text) if text else exact)


def match_messages(old: Sequence[Fingerprint], new: Sequence[Fingerprint], taken: Collection[int]) -> dict[int, int]:
    """Map positions in `new` to positions in `old`, one to one, leaving out those of `old` that are taken.

    Of several equal messages, the one with the same neighbours is chosen, and otherwise the earliest.
    """
    matches: dict[int, int] = {}
    for before, after in (
        ([m.exact for m in old], [m.exact for m in new]),
        ([m.said for m in old], [m.said for m in new]),
    ):
        for steps in _NEIGHBOURS_COMPARED:
            used = {*taken, *matches.values()}
            free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
            for position in range(len(old)):
                if position not in used:
                    free[_with_neighbours(before, position, steps)].append(position)
            for position in range(len(new)):
                if position not in matches and (equal := free.get(_with_neighbours(after, position, steps))):
                    matches[position] = equal.popleft()
    return matches


def match_with_redacted(
    old: Sequence[Fingerprint], originals: Mapping[int, Fingerprint], new: Sequence[Fingerprint], taken: Collection[int]
) -> dict[int, int]:
    """Match like `match_messages`, where a redacted message of `old` may come back blank or as its original.

    If every blank is there, a message that equals an original has been said anew.
    """
    matches = match_messages(old, new, taken)
    if originals.keys() <= {*taken, *matches.values()}:
        return matches
    matches = match_messages([originals.get(position, message) for position, message in enumerate(old)], new, taken)
    rest = [position for position in range(len(new)) if position not in matches]
    blanks = match_messages(old, [new[position] for position in rest], {*taken, *matches.values()})
    return matches | {rest[number]: earlier for number, earlier in blanks.items()}


def _with_neighbours(hashes: Sequence[str], position: int, steps: Sequence[int]) -> Hashable:
    """Return a key made of a message and its neighbours. One that lacks a neighbour gets a key that equals no other."""
    if all(0 <= position + step < len(hashes) for step in steps):
        return tuple(hashes[position + step] for step in (0, *steps))
    return object()
