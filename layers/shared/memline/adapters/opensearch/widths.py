"""The widths for which OpenSearch has, or must have, an index. With these, a lost index is not taken for a new one."""

from collections.abc import Iterable

from memline.adapters.opensearch.mapping import WIDTHS, index_width
from memline.ports.store import Key, Put, Store

_NOTES = "n|indexes"


def noted(store: Store) -> set[int]:
    return {int(key.sort) for key in store.get(Key(_NOTES, str(width)) for width in WIDTHS)}


def note(store: Store, widths: Iterable[int]) -> None:
    if new := set(map(index_width, widths)) - noted(store):
        store.commit([Put(Key(_NOTES, str(width)), b"") for width in new])
