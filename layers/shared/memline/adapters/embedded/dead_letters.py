"""The dead letters of a folder."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from memline.adapters.embedded.database import WANT_SCRUB, Database
from memline.ports.dead_letters import DeadLetter
from memline.ports.queue import QueueMessage

_NEXT = "SELECT id, body, arrived_at, reason FROM messages WHERE lane = 'dead' AND id > ? ORDER BY id LIMIT 1"


class SqliteDeadLetters:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self) -> int:
        with self._database.connection() as connection:
            return int(connection.execute("SELECT count(*) FROM messages WHERE lane = 'dead'").fetchone()[0])

    def reading(self) -> AbstractContextManager[Iterator[DeadLetter]]:
        return nullcontext(self._letters())

    def _letters(self) -> Iterator[DeadLetter]:
        number = 0
        while True:
            with self._database.connection() as connection:
                rows = connection.execute(_NEXT, (number,)).fetchall()
            if not rows:
                return
            number, body, arrived_at, reason = rows[0]
            yield DeadLetter(QueueMessage(str(number), body, arrived_at, 1), reason, str(number))

    def remove(self, letter: DeadLetter) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM messages WHERE id = ?", (letter.handle,))
            connection.execute(WANT_SCRUB)
