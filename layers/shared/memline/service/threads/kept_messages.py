"""Finds the messages that a replace leaves in their thread, so that they keep their times and memories."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memline.domain.context.message_formats import RawMessage
from memline.domain.context.message_matching import Fingerprint, match_with_redacted
from memline.ports import Ports
from memline.service.storage.heads import Head
from memline.service.storage.keys import Scope
from memline.service.storage.logs import EntryHeader, read_log
from memline.service.threads.references import resolved, to_store
from memline.service.threads.threads import check_redactions_visible
from memline.wire.references import Reference

_PAGE = 256


@dataclass(frozen=True)
class KeptMessage:
    """A message as it stands in the thread that is being replaced."""

    seq: int
    log_id: str
    header: EntryHeader
    position: int
    """The number in its memory's id."""
    occurred_at: int
    fingerprint: Fingerprint
    references: Sequence[Reference]


class KeptMessages:
    """Matches the next messages of a replace with the old thread. `staged` messages are in the new log already."""

    def __init__(self, ports: Ports, scope: Scope, old: Head, log_id: str, staged: int) -> None:
        self._ports, self._scope, self._old, self._log_id, self._staged = ports, scope, old, log_id, staged

    def reach(self) -> int:
        """Return the highest position in the old thread that a staged message has kept."""
        return next((header.reach for header in self._staged_headers(max(self._staged - 1, 0))), 0)

    def among(self, messages: Sequence[RawMessage]) -> dict[int, KeptMessage]:
        """Return the old message that each of these keeps, by its position in `messages`."""
        if not (messages and self._old.last_seq):
            return {}
        check_redactions_visible(self._ports.store, self._scope, self._old)
        new, reach = list(map(Fingerprint.of, messages)), self.reach()
        # Most parts of a long replace carry on where the last one ended, and need not read the whole thread.
        following = self._read(reach, min(reach + len(new), self._old.last_seq))
        if [kept.fingerprint for kept in following] == new:
            return dict(enumerate(following))
        old = [*self._read(0, reach), *following, *self._read(reach + len(following), self._old.last_seq)]
        taken = {header.was - 1 for header in self._staged_headers(0)}
        originals = {position: kept.header.redacted for position, kept in enumerate(old) if kept.header.redacted}
        matches = match_with_redacted([kept.fingerprint for kept in old], originals, new, taken)
        return {position: old[earlier] for position, earlier in matches.items()}

    def _staged_headers(self, after: int) -> Iterator[EntryHeader]:
        entries = read_log(self._ports.store, self._scope, self._log_id, after, self._staged, page=_PAGE)
        return (entry.header for _, entry in entries)

    def _read(self, after: int, end: int) -> list[KeptMessage]:
        ports, scope, old = self._ports, self._scope, self._old
        entries = read_log(ports.store, scope, old.log_id, after, min(end, old.last_seq), pops=old.pops, page=_PAGE)
        return [
            KeptMessage(
                seq=seq,
                log_id=entry.log_id,
                header=entry.header,
                position=entry.header.position or entry.end,
                occurred_at=stored.occurred_at,
                fingerprint=Fingerprint.of(stored.message),
                references=to_store(scope, stored.references),
            )
            for seq, entry, stored in resolved(ports, scope, old, entries)
        ]
