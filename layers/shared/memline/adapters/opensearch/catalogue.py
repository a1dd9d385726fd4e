"""Which OpenSearch indexes exist, and how one replaces another.

For a width of 384, searches go to the alias `PREFIX-384`. Its first index is `PREFIX-384-v2`. A rebuild fills
`PREFIX-384-v2-TIME` through the alias `PREFIX-384-from-TIME`, and gives it the searched alias only when it is whole.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from opensearchpy import OpenSearch, TransportError

from memline.adapters.opensearch import widths as noted_widths
from memline.adapters.opensearch.mapping import FORMAT, index_definition
from memline.domain.errors import newer_format
from memline.ports.store import Store

_DESCRIBED = "*.aliases,*.mappings._meta,*.settings.index.number_of_shards"
_LOOK_UP_SECONDS = 5


@dataclass(frozen=True)
class ListedIndex:
    """An index that exists in OpenSearch."""

    name: str
    aliases: frozenset[str]
    format: int
    shards: int


class Catalogue:
    """Names, creates and replaces the indexes.

    The store records each width that has had an index, so that a lost index is never taken for a new one.
    """

    def __init__(self, client: OpenSearch, prefix: str, store: Store, *, shards: int = 1, refresh: str = "1s") -> None:
        self._client, self._prefix, self._store, self._shards, self._refresh = client, prefix, store, shards, refresh
        self._noted: set[int] = set()

    def searched(self, width: int) -> str:
        """Return the alias that searches use."""
        return f"{self._prefix}-{width}"

    def replacement(self, width: int, rebuild: int) -> str:
        """Return the alias through which a rebuild fills its new index."""
        return f"{self.searched(width)}-from-{rebuild}"

    def every(self, width: int) -> str:
        """Return a pattern that matches every index of this width."""
        return f"{self.searched(width)}-v*"

    def targets(self, widths: set[int]) -> dict[int, dict[str, int]]:
        """Return the aliases that a write must reach, each with its format. A lost index has none until its rebuild."""
        listed = self._list()
        if missing := {width for width in widths if not self._aliases(width, listed[width])}:
            for width in missing - self._ever_indexed():
                self._create(width, f"{self.searched(width)}-v{FORMAT}", self.searched(width))
            listed = self._list()
        if not widths <= self._noted:
            noted_widths.note(self._store, widths)
        self._noted |= widths
        return {width: self._aliases(width, listed[width]) for width in widths}

    def rebuild_reason(self) -> str | None:
        expected, listed = self._ever_indexed(), self._list()  # An index is noted only after it is created.
        for width in sorted(expected):
            alias = self.searched(width)
            if (index := _holder(alias, listed[width])) is None:
                return f"the index {alias} is lost"
            if index.format < FORMAT:
                return f"the index {alias} has format {index.format}, and this Memline writes {FORMAT}"
            if index.shards != self._shards:
                return f"the index {alias} has {index.shards} shards, and {self._shards} are configured"
        return None

    def begin(self, rebuild: int) -> None:
        self._list()  # Refuses to replace a newer format.
        for width in self._ever_indexed():
            self._create(width, f"{self.searched(width)}-v{FORMAT}-{rebuild}", self.replacement(width, rebuild))

    def replaced(self, rebuild: int) -> dict[int, dict[str, int]]:
        """Return the replacements, like `targets`. An index that came after the rebuild began needs none."""
        return {
            width: {alias: index.format}
            for width, found in self._list().items()
            if (index := _holder(alias := self.replacement(width, rebuild), found))
        }

    def finish(self, rebuild: int) -> None:
        for width, found in self._list().items():
            new = _holder(self.replacement(width, rebuild), found)
            if new and self.searched(width) not in new.aliases:
                self._client.indices.refresh(index=new.name)
                actions: list[Any] = [{"remove_index": {"index": old.name}} for old in found if old is not new]
                actions.append({"add": {"index": new.name, "alias": self.searched(width)}})
                self._client.indices.update_aliases(body={"actions": actions})

    def is_lost(self, width: int) -> bool:
        """Whether the searched index of this width, which a search has not found, should exist."""
        return width in self._ever_indexed()

    def drop_all(self) -> None:
        if actions := [{"remove_index": {"index": index.name}} for found in self._list().values() for index in found]:
            self._client.indices.update_aliases(body={"actions": actions})

    def _aliases(self, width: int, found: list[ListedIndex]) -> dict[str, int]:
        searched, replacing = self.searched(width), self.replacement(width, 0).removesuffix("0")
        return {
            alias: index.format
            for index in found
            for alias in index.aliases & {searched} or (name for name in index.aliases if name.startswith(replacing))
        }

    def _ever_indexed(self) -> set[int]:
        return noted_widths.noted(self._store)

    def _list(self) -> dict[int, list[ListedIndex]]:
        """Return our indexes by width.

        One can have an alias's name: a removal creates it if that alias has just gone.
        """
        ours = re.compile(rf"{re.escape(self._prefix)}-(\d+)(-v\d+(-\d+)?|-from-\d+)?")
        answer = self._client.indices.get(
            index=f"{self._prefix}-*", filter_path=_DESCRIBED, request_timeout=_LOOK_UP_SECONDS
        )
        listed = defaultdict(list)
        for name, index in answer.items():
            if named := ours.fullmatch(name):
                if (found := index.get("mappings", {}).get("_meta", {}).get("format", 0)) > FORMAT:
                    raise newer_format(f"the index {name}", found, FORMAT)
                shards = int(index["settings"]["index"]["number_of_shards"])
                listed[int(named[1])].append(ListedIndex(name, frozenset(index.get("aliases", ())), found, shards))
        return listed

    def _create(self, width: int, name: str, alias: str, *, standby: bool = False) -> None:
        """Create an index, and try again with `standby` if the domain refuses. The roles may not read that setting."""
        definition = index_definition(width, shards=self._shards, refresh=self._refresh, standby=standby)
        try:
            self._client.indices.create(index=name, body={**definition, "aliases": {alias: {}}})
        except TransportError as error:
            if not standby and "awareness attributes" in str(error.info):
                self._create(width, name, alias, standby=True)
            elif error.error != "resource_already_exists_exception":
                raise


def _holder(alias: str, found: list[ListedIndex]) -> ListedIndex | None:
    return next((index for index in found if alias in index.aliases), None)
