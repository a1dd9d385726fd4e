"""The job that works through a space's unread turns, a batch at a time. It can stop at any point and be run again."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from memline.domain import limits
from memline.domain.errors import ConflictError, InvalidInputError, UnavailableError
from memline.domain.facts.answers import MalformedAnswerError
from memline.domain.facts.sources import readable_text
from memline.ports import Ports
from memline.ports.store import ContentionError, Delete, Item, Key, Put, Write, get_one
from memline.service.agents.loop import NoModelHereError
from memline.service.facts.reading import TurnsRead, read_turns
from memline.service.facts.saving import fact_writes
from memline.service.indexing.reembedding import check_comparable
from memline.service.storage.facts import ExtractionJob, is_unread, load_fact_settings, note_waiting, unread_ref
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import StoredRecord, load_records
from memline.service.storage.new_memories import check_and_set_text_embedder
from memline.service.storage.spaces import Space, current_spaces
from memline.service.storage.transactions import retry_on_conflict

ATTEMPTS = 3
"""How often the model is asked about a single turn before that turn counts as failed."""

_TURNS_PER_BATCH = limits.FACT_SOURCES
"""With the most facts and pairs that an answer may hold, this fills one transaction."""
_CHARACTERS_PER_BATCH = 6000
_LOADED_AT_ONCE = 40

logger = logging.getLogger(__name__)


class _QueuedTurn(NamedTuple):
    item: Item
    record: StoredRecord


def run_extraction(ports: Ports, key: Key, should_stop: Callable[[], bool]) -> bool:
    """Read the unread turns, and return False if the job should be queued again at once."""
    if (item := get_one(ports.store, key)) is None:
        return True
    job = ExtractionJob.decode(item.body)
    space = current_spaces(ports.store, {job.scope}).get(job.scope)
    if space:
        extractor = _Extractor(ports, space, should_stop)
        try:
            extractor.run()
        except (UnavailableError, ConflictError, InvalidInputError) as error:
            note_waiting(ports, job.scope, error.message)
            if isinstance(error, NoModelHereError):
                raise
            logger.warning("Facts wait for the sweeper: %s", error.message)
            return True
        if should_stop() or extractor.has_worked:
            return False
        if extractor.has_skipped:
            return True  # The sweeper queues the job again.
    try:
        ports.store.commit([Delete(key, item.revision)])
    except ContentionError:
        return False
    return True


class _Extractor:
    """One pass over the queue of turns."""

    def __init__(self, ports: Ports, space: Space, should_stop: Callable[[], bool]) -> None:
        self._ports, self._space, self._should_stop = ports, space, should_stop
        self.has_worked = self.has_skipped = False

    def run(self) -> None:
        for batch in self._batches():
            if self._should_stop():
                return
            self.has_worked = True
            if len(batch) == 1 or self._try(batch, None):
                for turn in batch:  # One bad turn must not cost the others their facts.
                    self._read_alone(turn)
            note_waiting(self._ports, self._space.scope, None)

    def _batches(self) -> Iterator[list[_QueuedTurn]]:
        """Yield runs of turns that have the same author and agent, oldest first."""
        store, scope, after = self._ports.store, self._space.scope, None
        partition = scope.partition(Prefix.UNREAD_TURN)
        while not self._should_stop():
            items = list(islice(store.scan(partition, after=after, page=_LOADED_AT_ONCE), _LOADED_AT_ONCE))
            if not items:
                return
            after, by_speaker = items[-1].key.sort, dict[tuple[str | None, str | None], list[_QueuedTurn]]()
            for turn in self._still_to_read(items):
                assert turn.record.memory
                by_speaker.setdefault((turn.record.memory.author, turn.record.memory.agent_id), []).append(turn)
            for turns in by_speaker.values():
                yield from _cut_into_batches(turns)

    def _still_to_read(self, items: Sequence[Item]) -> list[_QueuedTurn]:
        """Take the turns that need no reading off the queue, and return those that can be read now."""
        store, scope, now = self._ports.store, self._space.scope, self._ports.clock.now()
        enabled = load_fact_settings(store, scope).enabled
        turns = list(map(_QueuedTurn, items, load_records(store, scope, [unread_ref(item.key) for item in items])))
        # A turn whose time was changed is queued under both times.
        unread = {turn.record.ref: turn for turn in turns if enabled and is_unread(turn.record)}
        if needless := [turn.item for turn in turns if unread.get(turn.record.ref) is not turn]:
            self.has_worked = True
            with suppress(ContentionError):
                store.commit([Delete(item.key, item.revision) for item in needless])
        # The others belong to a thread that is still being written, or are about to become tombstones.
        alive = [turn for turn in unread.values() if turn.record.alive(now)]
        self.has_skipped |= len(alive) < len(unread)
        return alive

    def _read_alone(self, turn: _QueuedTurn) -> None:
        fault = None
        for _ in range(ATTEMPTS):
            if self._should_stop() or (fault := self._try([turn], fault)) is None:
                return
        logger.warning("A turn gave no facts: %s", fault)
        reason = f"{fault}; asked {ATTEMPTS} times".encode()
        failure = Put(self._space.scope.key(Prefix.FACT_FAILURE, turn.record.ref), reason)
        if self._unchanged([turn]):
            with suppress(ContentionError):
                self._ports.store.commit([failure, Delete(turn.item.key, turn.item.revision)])

    def _try(self, batch: Sequence[_QueuedTurn], last_fault: str | None) -> str | None:
        """Read the turns and store their facts. Return what was wrong with the model's answer, if anything."""
        ports, settings = self._ports, load_fact_settings(self._ports.store, self._space.scope)
        if not (records := self._unchanged(batch)):
            return None
        if ports.chat is None:
            raise NoModelHereError("this process has no chat model")
        check_and_set_text_embedder(ports, self._space, 0, "facts")
        check_comparable(ports, [self._space])  # Known facts are found by vector.
        try:
            read = read_turns(ports, self._space, records, settings.instructions, last_fault)
        except MalformedAnswerError as error:
            return str(error)
        retry_on_conflict(partial(self._commit, batch, read))
        return None

    def _commit(self, batch: Sequence[_QueuedTurn], read: TurnsRead) -> None:
        """Store the facts, unless a turn has changed. Any fact may repeat that turn's text, so all are discarded."""
        if records := self._unchanged(batch):
            writes: list[Write] = [Delete(turn.item.key) for turn in batch]
            self._ports.store.commit([*writes, *fact_writes(self._ports, self._space, records, read)])

    def _unchanged(self, batch: Sequence[_QueuedTurn]) -> list[StoredRecord]:
        """Return the turns' records as they are now, or none if any turn is no longer to be read as it was."""
        store, scope, now = self._ports.store, self._space.scope, self._ports.clock.now()
        if not (load_fact_settings(store, scope).enabled and current_spaces(store, {scope})):
            return []
        records = load_records(store, scope, [turn.record.ref for turn in batch])
        pairs = zip(records, (turn.record.memory for turn in batch), strict=True)
        return records if all(record.alive(now) == memory and is_unread(record) for record, memory in pairs) else []


def _cut_into_batches(turns: Sequence[_QueuedTurn]) -> Iterator[list[_QueuedTurn]]:
    batch: list[_QueuedTurn] = []
    characters = 0
    for turn in turns:
        assert turn.record.memory
        size = len(readable_text(turn.record.memory))
        if batch and (len(batch) == _TURNS_PER_BATCH or characters + size > _CHARACTERS_PER_BATCH):
            yield batch
            batch, characters = [], 0
        batch.append(turn)
        characters += size
    yield batch
