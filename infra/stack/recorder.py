"""Records the requests that each function makes to AWS and to OpenSearch."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

import boto3


@dataclass
class Request:
    function: str
    service: str
    operation: str
    parameters: dict[str, Any]
    answer: dict[str, Any] = field(default_factory=dict)


class Recorder(logging.Handler):
    """Sees the boto3 clients that are made while it is open, and opensearch-py's log of its requests."""

    def __init__(self) -> None:
        super().__init__()
        self.requests: list[Request] = []
        self._running: dict[int, str | None] = {}

    @contextmanager
    def open(self) -> Iterator["Recorder"]:
        if boto3.DEFAULT_SESSION is None:
            boto3.setup_default_session()
        assert boto3.DEFAULT_SESSION
        events, logger = boto3.DEFAULT_SESSION.events, logging.getLogger("opensearch")
        hooks: dict[str, Any] = {"before-parameter-build": self._asked, "after-call": self._answered}
        for event, hook in hooks.items():
            events.register(event, hook)
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        try:
            yield self
        finally:
            logger.removeHandler(self)
            for event, hook in hooks.items():
                events.unregister(event, hook)

    def as_function(self, name: str | None, handler: Callable[..., Any]) -> Callable[..., Any]:
        """With no name it records nothing, even if a test calls it from inside a function."""

        def run(*arguments: Any) -> Any:
            thread = threading.get_ident()
            outer = self._running.get(thread)
            self._running[thread] = name
            try:
                return handler(*arguments)
            finally:
                self._running[thread] = outer

        return run

    def _note(self, service: str, operation: str, parameters: dict[str, Any]) -> Request | None:
        running = {thread: name for thread, name in self._running.copy().items() if name}
        name = running.get(threading.get_ident())
        # The table's pool works for whoever is running, which is known only while that is one function.
        if threading.current_thread().name.startswith("memline-aws") and len(set(running.values())) == 1:
            name = next(iter(running.values()))
        if name is None:
            return None
        self.requests.append(request := Request(name, service, operation, parameters))
        return request

    def _asked(self, params: dict[str, Any], model: Any, context: dict[str, Any], **_: Any) -> None:
        context["recorded"] = self._note(model.service_model.service_name, model.name, dict(params))

    def _answered(self, parsed: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
        if request := context.get("recorded"):
            request.answer = parsed

    def emit(self, record: logging.LogRecord) -> None:
        if "[status:" in str(record.msg) and isinstance(record.args, tuple):
            method, url = map(str, record.args[:2])
            self._note("es", method, {"path": unquote(urlsplit(url).path)})
