"""Declares routes as plain functions from a call and its input to an answer."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, get_args

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Header, Path, Query
from pydantic import BaseModel

from memline.api.request import StrictRequest
from memline.api.resolver import IsolatedResolver
from memline.api.streams import SINK, EventStream, Sink
from memline.domain import limits
from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError
from memline.domain.values import check_text
from memline.ports import Ports
from memline.service.access import Access
from memline.service.storage.idempotency import Idempotency, request_key
from memline.service.storage.spaces import Space, find_space
from memline.wire import sse
from memline.wire.fields import check_name
from memline.wire.problems import Problem

F = TypeVar("F", bound=Callable[..., BaseModel | EventStream])

SPACE = "/v1/spaces/<space>"

_STREAMED_EVENT = {
    "description": "One event of the stream.",
    "type": "object",
    "properties": {"event": {"type": "string"}, "data": {"type": "string"}},
    "required": ["data"],
}
_PROBLEMS = (400, 401, 403, 404, 409, 413, 422, 429, 503)
_SMALL_ANSWER = 400_000

PathName = Annotated[str, Path(description="1 to 128 characters of A-Z a-z 0-9 . _ : @ + = ~ -")]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE)]
CursorParameter = Annotated[str | None, Query(description="The previous page's `next`.")]

_IDEMPOTENCY_KEY = inspect.Parameter(
    "idempotency_key",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[
        str | None, Header(alias="Idempotency-Key", description="A retry with the same key acts once.")
    ],
)


@dataclass(frozen=True)
class Call:
    """One request, with the caller's access and the ports that serve it."""

    ports: Ports
    access: Access
    request: StrictRequest
    headers: dict[str, str] = field(default_factory=dict)
    """Headers to send with the answer."""

    @property
    def sink(self) -> Sink | None:
        """The function that streams bytes to the caller, or None if the gateway cannot stream."""
        return sink if callable(sink := self.request.get(SINK)) else None

    @property
    def idempotency_key(self) -> str | None:
        key = self.request.header("idempotency-key")
        return check_text(key, limits.ID_BYTES, field="Idempotency-Key") if key else None

    def space(self, name: str) -> Space:
        return find_space(self.ports.store, self.access.tenant, name)

    def idempotency(self, body: BaseModel | None = None) -> Idempotency:
        if (key := self.idempotency_key) is None:
            return Idempotency(self.ports)
        content = body.model_dump_json(exclude={"wait"}, exclude_defaults=True) if body else ""
        fingerprint = digest(self.request.http_method, self.request.path, self.request.raw_query_string, content)
        return Idempotency(self.ports, request_key(self.access.tenant, key), fingerprint)


@dataclass(frozen=True)
class _Route:
    method: str
    rule: str
    function: Callable[..., BaseModel | EventStream]
    status: int
    writes: bool


@dataclass
class Routes:
    """The routes of one resource. Use it as a decorator to declare each."""

    tag: str
    declared: list[_Route] = field(default_factory=list)

    def __call__(self, method: str, rule: str, *, status: int = 200, writes: bool = False) -> Callable[[F], F]:
        def declare(function: F) -> F:
            self.declared.append(_Route(method, rule, function, status, writes))
            return function

        return declare

    def register(self, resolver: IsolatedResolver) -> None:
        for route in self.declared:
            summary, _, description = inspect.cleandoc(route.function.__doc__ or "").partition("\n\n")
            returned = inspect.signature(route.function).return_annotation
            answer, *streams = get_args(returned) or [returned]
            content: dict[str, Any] = {"application/json": {"model": answer}}
            content |= {sse.CONTENT_TYPE: {"schema": _STREAMED_EVENT}} if streams else {}
            responses: dict[Any, Any] = {
                route.status: {"description": "Success", "content": content},
                **{
                    status: {"description": "A problem", "content": {"application/problem+json": {"model": Problem}}}
                    for status in _PROBLEMS
                },
            }
            resolver.route(
                route.rule,
                route.method,
                summary=summary,
                description=description or None,
                operation_id=route.function.__name__,
                tags=[self.tag],
                status_code=route.status,
                responses=responses,
            )(_endpoint(route, resolver))


def _endpoint(route: _Route, resolver: IsolatedResolver) -> Callable[..., Response[Any]]:
    """Wrap a route in the checks that all of them need. Powertools validates by the signature that this gives."""
    parameters = list(inspect.signature(route.function).parameters.values())[1:]
    in_path = [parameter.name for parameter in parameters if f"<{parameter.name}>" in route.rule]
    in_query = {parameter.name for parameter in parameters} - {"body", *in_path}

    def endpoint(**arguments: Any) -> Response[Any]:
        call: Call = resolver.context["call"]
        arguments.pop(_IDEMPOTENCY_KEY.name, None)
        for name in in_path:
            check_name(arguments[name], name)
        for name in call.request.resolved_query_string_parameters.keys() - in_query:
            raise InvalidInputError("unknown parameter", code="unknown_field", field=name)
        if "body" not in arguments and call.request.raw_body.strip() not in (b"", b"{}"):
            raise InvalidInputError("this route takes none", code="unknown_field", field="body")
        if "space" in in_path:
            call.access.check(arguments["space"], writing=route.writes)
        if isinstance(result := route.function(call, **arguments), EventStream):
            return result.respond(call.sink, call.headers)
        answer = result.model_dump_json()
        # Lambda escapes text once more, which can triple it. Bytes travel as base64, which adds only a third.
        body = answer if len(answer) < _SMALL_ANSWER else answer.encode()
        return Response(route.status, "application/json", body, headers=dict(call.headers))

    endpoint.__name__ = route.function.__name__
    endpoint.__annotations__ = {}
    declared = [*parameters, _IDEMPOTENCY_KEY] if route.writes else parameters
    endpoint.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
    return endpoint
