"""Answers made of server-sent events. Where the gateway cannot stream, the same events go out together."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from aws_lambda_powertools.event_handler import Response

from memline.domain.errors import MemlineError
from memline.service.reporting import log_failure
from memline.wire import sse
from memline.wire.problems import to_problem

Sink = Callable[[bytes, Mapping[str, str]], None]
"""Sends bytes at once, after the headers that come with the first. A local gateway puts one in the event."""

SINK = "memline.sink"

Emit = Callable[[str | None], None]
"""Takes an event's data, or None to keep the connection alive."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EventStream:
    produce: Callable[[Emit], None]

    def respond(self, sink: Sink | None, headers: Mapping[str, str]) -> Response[Any]:
        """Run the stream. A failure before anything is sent gets its own status, and a later one is the last event."""
        held: list[bytes] = []
        sent = False

        def emit(data: str | None) -> None:
            nonlocal sent
            chunk = sse.KEEP_ALIVE if data is None else sse.event_bytes(data)
            if sink:
                sink(chunk, headers)
                sent = True
            else:
                held.append(chunk)

        try:
            self.produce(emit)
        except Exception as error:
            if not sent:
                raise
            log_failure(logger, "A stream failed", error)
            emit(json.dumps({"type": "error", "error": with_message(to_problem(known(error)))}))
        return Response(200, sse.CONTENT_TYPE, b"".join(held), headers={"Cache-Control": "no-store", **headers})


def known(error: Exception) -> MemlineError:
    """Return an error that is safe to show the caller: one of our own as it is, and any other without its message."""
    return error if isinstance(error, MemlineError) else MemlineError("an unexpected error; the service's log has it")


def with_message(problem: dict[str, Any]) -> dict[str, Any]:
    """Return the problem with a `message`, which is the only field that OpenAI's clients show."""
    return problem | {"message": ": ".join(filter(None, (problem["detail"], problem.get("reason"))))}
