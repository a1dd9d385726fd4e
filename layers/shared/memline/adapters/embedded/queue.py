"""The queues, as one SQLite table whose `lane` column names the queue. Each queue has one reader at a time."""

import threading
from typing import get_args

from memline.adapters.embedded.database import WANT_SCRUB, Database
from memline.domain.time import SECOND, Clock
from memline.ports.queue import QueueMessage, QueueName

_NEXT = """
SELECT id, body, arrived_at, failures + 1 FROM messages AS m
WHERE id IN (SELECT min(id) FROM messages WHERE lane = ? GROUP BY grp) AND visible_at <= ? ORDER BY id LIMIT ?
"""
_IS_EVENT = """SELECT 1 FROM messages WHERE id = ? AND lane = 'events' AND body NOT LIKE '{"job":%'"""


class SqliteQueue:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self.waiting = {queue_name: threading.Event() for queue_name in get_args(QueueName)}

    def send(self, queue_name: QueueName, body: str, *, group: str, deduplication: str) -> None:
        """Store the message. A duplicate is delivered too, and its idempotency record makes that harmless."""
        arrived_at = self._clock.stamp()
        with self._database.transaction() as connection:
            query = "INSERT INTO messages (lane, grp, arrived_at, body) VALUES (?, ?, ?, ?)"
            connection.execute(query, (queue_name, group, arrived_at, body))
        self.waiting[queue_name].set()

    def reject(self, queue_message: QueueMessage, reason: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE messages SET lane = 'dead', reason = ? WHERE id = ?", (reason, queue_message.id))

    def receive(self, queue_name: QueueName, most: int = 10) -> list[QueueMessage]:
        """Return the first message of up to `most` groups. Each stays first until it is acknowledged."""
        with self._database.connection() as connection:
            rows = connection.execute(_NEXT, (queue_name, self._clock.now(), most)).fetchall()
        return [QueueMessage(str(number), body, arrived_at, attempt) for number, body, arrived_at, attempt in rows]

    def acknowledge(self, queue_message: QueueMessage) -> None:
        with self._database.transaction() as connection:
            # An event holds its caller's text, which may have been forgotten while it waited. A job holds none.
            if connection.execute(_IS_EVENT, (queue_message.id,)).fetchall():
                connection.execute(WANT_SCRUB)
            connection.execute("DELETE FROM messages WHERE id = ? AND lane != 'dead'", (queue_message.id,))

    def end_pauses(self) -> None:
        """Make every postponed message visible now."""
        with self._database.transaction() as connection:
            connection.execute("UPDATE messages SET visible_at = 0 WHERE visible_at > 0")

    def postpone(self, queue_message: QueueMessage) -> None:
        visible_at = self._clock.now() + (SECOND << min(queue_message.attempt - 1, 6))
        with self._database.transaction() as connection:
            query = "UPDATE messages SET failures = failures + 1, visible_at = ? WHERE id = ?"
            connection.execute(query, (visible_at, queue_message.id))
