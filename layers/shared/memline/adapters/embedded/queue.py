"""The queues, as one SQLite table. Each lane has one reader at a time."""

import threading
from typing import get_args

from memline.adapters.embedded.database import WANT_SCRUB, Database
from memline.domain.time import SECOND, Clock
from memline.ports.queue import Delivery, Lane

_NEXT = """
SELECT id, body, arrived_at, failures + 1 FROM messages AS m
WHERE id IN (SELECT min(id) FROM messages WHERE lane = ? GROUP BY grp) AND visible_at <= ? ORDER BY id LIMIT ?
"""
_IS_EVENT = """SELECT 1 FROM messages WHERE id = ? AND lane = 'events' AND body NOT LIKE '{"job":%'"""


class SqliteQueue:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self.waiting = {lane: threading.Event() for lane in get_args(Lane)}

    def send(self, lane: Lane, body: str, *, group: str, deduplication: str) -> None:
        """A duplicate is delivered too, and the ledger makes it harmless."""
        arrived_at = self._clock.stamp()
        with self._database.transaction() as connection:
            query = "INSERT INTO messages (lane, grp, arrived_at, body) VALUES (?, ?, ?, ?)"
            connection.execute(query, (lane, group, arrived_at, body))
        self.waiting[lane].set()

    def reject(self, delivery: Delivery, reason: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE messages SET lane = 'dead', reason = ? WHERE id = ?", (reason, delivery.id))

    def receive(self, lane: Lane, most: int = 10) -> list[Delivery]:
        """Return the first message of some groups. They stay first until they are acknowledged."""
        with self._database.connection() as connection:
            rows = connection.execute(_NEXT, (lane, self._clock.now(), most)).fetchall()
        return [Delivery(str(number), body, arrived_at, attempt) for number, body, arrived_at, attempt in rows]

    def acknowledge(self, delivery: Delivery) -> None:
        with self._database.transaction() as connection:
            # An event holds its caller's text, which may have been forgotten while it waited. A job holds none.
            if connection.execute(_IS_EVENT, (delivery.id,)).fetchall():
                connection.execute(WANT_SCRUB)
            connection.execute("DELETE FROM messages WHERE id = ? AND lane != 'dead'", (delivery.id,))

    def end_pauses(self) -> None:
        """Make every postponed message visible now."""
        with self._database.transaction() as connection:
            connection.execute("UPDATE messages SET visible_at = 0 WHERE visible_at > 0")

    def postpone(self, delivery: Delivery) -> None:
        visible_at = self._clock.now() + (SECOND << min(delivery.attempt - 1, 6))
        with self._database.transaction() as connection:
            query = "UPDATE messages SET failures = failures + 1, visible_at = ? WHERE id = ?"
            connection.execute(query, (visible_at, delivery.id))
