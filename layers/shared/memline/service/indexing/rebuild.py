"""Rebuilds the index from records and their saved vectors, while the old index goes on answering.

Progress is stored, so any process can continue a rebuild.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from memline.domain.errors import UnavailableError
from memline.domain.statements.finding import RULES_VERSION
from memline.domain.text.variants import TERMS_VERSION
from memline.ports import Ports
from memline.ports.index import RebuildAbandonedError
from memline.ports.store import ABSENT, MAX_WRITES, Check, ContentionError, Delete, Key, Put, Store, get_one
from memline.service.deployment import lacks_statements, lacks_terms, note_rebuilt
from memline.service.indexing.embedding import add_word_vectors, lacks_vectors
from memline.service.indexing.index_changes import changes_of, clear_late_writes
from memline.service.indexing.statements import (
    find_statements,
    load_with_statements,
    save_statements,
    sentences_to_judge,
)
from memline.service.storage.codec import StoredWithRevision
from memline.service.storage.keys import Prefix, partition
from memline.service.storage.memories import walk
from memline.service.storage.outbox import put_outbox_entry
from memline.service.storage.spaces import Space, every_space
from memline.service.storage.transactions import chunks, retry_on_conflict
from memline.service.storage.vectors import Embedded, put_vectors

_KEY = Key(partition(Prefix.DEPLOYMENT), "rebuild")
_PAGE = 100

logger = logging.getLogger(__name__)


class Rebuild(StoredWithRevision):
    """How far the rebuild that is under way has got."""

    started_at: int
    handle: int | None = None
    """The id that the index gave the rebuild, once the replacement index exists."""
    space: tuple[str, str] = ("", "")
    after: str | None = None
    """The last position that was copied in that tenant's space."""
    copied: int = 0
    statement_rules: int = 0
    """The version of the rules for statements when it began."""
    term_rules: int = 0

    def save(self, store: Store) -> None:
        self.revision = store.commit([Put(_KEY, self.encode(), self.revision)])[_KEY]


def current_rebuild(store: Store) -> Rebuild | None:
    item = get_one(store, _KEY)
    return Rebuild.of(item) if item else None


def stored_memories(store: Store, progress: Callable[[int], None]) -> int:
    """Count the memories of all spaces, calling `progress` with the number of spaces counted so far."""
    total = 0
    for counted, space in enumerate(every_space(store), 1):
        total += store.count(space.scope.partition(Prefix.BY_TIME)) if space.width else 0
        progress(counted)
    return total


def start_rebuild(ports: Ports) -> Rebuild:
    """Return the rebuild that is under way, or else a new one."""

    def attempt() -> Rebuild:
        # It is stored first, or a crash would leave a replacement that nobody knows of.
        rebuild = current_rebuild(ports.store) or _new_rebuild(ports, ABSENT)
        if rebuild.handle is None:
            rebuild.handle = ports.index.begin_rebuild(rebuild.started_at)
            rebuild.save(ports.store)
        return rebuild

    return retry_on_conflict(attempt)


def _new_rebuild(ports: Ports, over: str) -> Rebuild:
    rebuild = Rebuild(
        started_at=ports.clock.stamp(), statement_rules=RULES_VERSION, term_rules=TERMS_VERSION, revision=over
    )
    rebuild.save(ports.store)
    return rebuild


def watch_index(ports: Ports) -> bool:
    """Start a rebuild if the index is lost or outdated, and return whether it is."""
    reason = ports.index.rebuild_reason()
    if reason is None and lacks_statements(ports.store):
        reason = "memories of an earlier release have no statements yet"
    if reason is None and lacks_terms(ports.store):
        reason = "memories of an earlier release are indexed by fewer keywords"
    if reason and current_rebuild(ports.store) is None:
        logger.warning("A rebuild begins, because %s", reason)
        start_rebuild(ports)
    return reason is not None


def continue_rebuild(
    ports: Ports, *, should_stop: Callable[[], bool] = lambda: False, progress: Callable[[int], None] = lambda _: None
) -> bool:
    """Work on the rebuild, if there is one, and return whether none is left."""
    while rebuild := current_rebuild(ports.store):
        with suppress(ContentionError):  # Someone else has got further, so go on from there.
            try:
                for copied in _steps(ports, start_rebuild(ports) if rebuild.handle is None else rebuild):
                    progress(copied)
                    if should_stop():
                        return False
            except RebuildAbandonedError:
                _new_rebuild(ports, rebuild.revision)
    return True


def _steps(ports: Ports, rebuild: Rebuild) -> Iterator[int]:
    assert rebuild.handle is not None
    for space in every_space(ports.store, rebuild.space):
        name = (space.tenant, space.name)
        listed = walk(ports.store, space.scope, "created_at", rebuild.after if name == rebuild.space else None, _PAGE)
        while space.width and (page := dict(islice(listed, _PAGE))):
            _copy(ports, rebuild.handle, space, list(page.values()))
            rebuild.space, rebuild.after, rebuild.copied = name, max(page), rebuild.copied + len(page)
            rebuild.save(ports.store)
            yield rebuild.copied
    ports.index.finish_rebuild(rebuild.handle)
    note_rebuilt(ports.store, rebuild.statement_rules, rebuild.term_rules)
    ports.store.commit([Delete(_KEY, rebuild.revision)])


def _copy(ports: Ports, handle: int, space: Space, refs: list[str]) -> None:
    store, scope = ports.store, space.scope

    def failed(among: set[str]) -> set[str]:
        return {key.sort for key in store.get(scope.key(Prefix.FAILURE, ref) for ref in among)} if among else set()

    items = [item for item in load_with_statements(store, space, dict.fromkeys(refs)) if item.record.memory]
    unsettled = {item.record.ref for item in items if lacks_vectors(item)}
    pending = unsettled - failed(unsettled)
    unsettled |= _complete(ports, space, [item for item in items if item.record.ref not in pending])
    changes = [
        change
        for item in items
        for change in changes_of(item)
        if item.record.ref not in pending or change.partition.epoch != space.epoch
    ]
    rejected = ports.index.refill(handle, changes)
    if (current := clear_late_writes(ports, items).get(scope)) is None:
        return None
    if current.epoch != space.epoch:
        return _copy(ports, handle, current, refs)
    for position, cause in rejected.items():
        if isinstance(cause, UnavailableError):
            raise cause
        unsettled.add(changes[position].ref)
    # An indexer that is at work on one of these may not know of the replacement. A new outbox entry has it indexed
    # again, by one that does.
    if to_index := pending | (unsettled - failed(unsettled)):
        now = ports.clock.now()
        store.commit([put_outbox_entry(space, ref, now, now) for ref in to_index])
    return None


def _complete(ports: Ports, space: Space, items: list[Embedded]) -> set[str]:
    """Find and save the statements and word vectors that the items lack. Return the refs left to the indexer."""
    work = [(item, sentences) for item in items if (sentences := sentences_to_judge(item))]
    left = set(find_statements(ports.embedder, space, work))
    writes = {item.record.ref: save_statements(item) for item in items}
    if ports.embedder is None:  # An operator's command has none, and leaves an earlier release's to the indexer.
        if not space.supplied and lacks_terms(ports.store):
            left |= {item.record.ref for item in items if item.vectors is not None and item.word_vectors is None}
    else:
        for item in items:
            record = item.record
            try:
                if add_word_vectors(ports.embedder, item) and item.vectors is not None:
                    writes[record.ref].append(put_vectors(space, record, item.vectors, item.saved, item.word_vectors))
            except UnavailableError:
                left.add(record.ref)
    for batch in chunks([item.record for item in items if writes[item.record.ref]], MAX_WRITES // 3):
        unchanged = [Check(space.scope.key(Prefix.MEMORY, record.ref), record.revision) for record in batch]
        try:
            ports.store.commit([*unchanged, *(write for record in batch for write in writes[record.ref])])
        except ContentionError:
            left |= {record.ref for record in batch}
    return left
