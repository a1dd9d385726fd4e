"""A Powertools resolver that can serve several requests at once."""

import threading
from collections.abc import Mapping
from typing import Any, cast

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from memline.api.request import StrictRequest


class _RequestState(threading.local):
    def __init__(self) -> None:
        self.request: StrictRequest | None = None
        self.context: dict[str, Any] = {}
        self.frames: list[str] = []


class IsolatedResolver(APIGatewayHttpResolver):
    """Powertools shares the current request and its context between threads. Here each has its own."""

    def __init__(self) -> None:
        self._mine = _RequestState()
        super().__init__(enable_validation=True, debug=False)

    def serve(self, request: StrictRequest, context: LambdaContext | None, **shared: Any) -> dict[str, Any]:
        outer = self._mine.request, self._mine.context
        self._mine.request, self._mine.context = request, shared
        try:
            # Powertools puts this copy on its class, where it would outlive the request: leave out what is private.
            public: Mapping[str, Any] = {"rawPath": request.raw_path}
            return self.resolve(public, cast(LambdaContext, context))
        finally:
            self._mine.request, self._mine.context = outer

    @property
    def current_event(self) -> StrictRequest:  # type: ignore[override]
        assert self._mine.request is not None
        return self._mine.request

    @property
    def context(self) -> dict[str, Any]:
        return self._mine.context

    @context.setter
    def context(self, value: dict[str, Any]) -> None:
        self._mine.context = value

    @property
    def processed_stack_frames(self) -> list[str]:
        return self._mine.frames

    @processed_stack_frames.setter
    def processed_stack_frames(self, value: list[str]) -> None:
        self._mine.frames = value
