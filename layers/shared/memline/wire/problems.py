"""Errors as RFC 9457 problem documents, and back."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from memline.domain import errors
from memline.domain.errors import InvalidInputError, MemlineError
from memline.domain.optional_fields import when_set
from memline.wire.fields import Answer

T = TypeVar("T")

_STATUS: dict[type[MemlineError], int] = {
    errors.MalformedError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidInputError: 422,
    errors.ThrottledError: 429,
    errors.MemlineError: 500,
    errors.UnavailableError: 503,
    errors.ConfigurationError: 500,
}
_GATEWAY_FAILURES = (502, 504)
_EVENT_TYPES = ("add", "query", "forget", "document", "agent")


class Problem(Answer):
    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    field: str | None = when_set("The input at fault.")
    limit: int | float | None = when_set("The limit that it passed.")


def to_problem(error: MemlineError) -> dict[str, Any]:
    status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
    where = {"field": _printable(error.field)} if error.field else {}
    return {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": error.code,
        "detail": _printable(str(error)),
        **where,
        **error.details,
    }


def from_problem(status: int, problem: Mapping[str, Any]) -> MemlineError:
    kind = next((kind for kind, known in _STATUS.items() if known == status), MemlineError)
    if status in _GATEWAY_FAILURES:
        kind = errors.UnavailableError
    elif problem.get("code") in ("misconfigured", "newer_format"):
        kind = errors.ConfigurationError
    field = problem.get("field")
    # API Gateway's own errors have only a message.
    detail = str(problem.get("detail") or problem.get("message") or f"the server answered {status}")
    error = kind(detail.removeprefix(f"{field}: "), code=problem.get("code"), field=field)
    error.details = {name: value for name, value in problem.items() if name not in _ENVELOPE}
    return error


_ENVELOPE = ("type", "title", "status", "code", "detail", "field", "message")


def _printable(text: str) -> str:
    """Field names come from the caller, so they can be endless or hold lone surrogates."""
    return text[:1000].encode(errors="backslashreplace").decode()


def validate(adapter: TypeAdapter[T] | type[T], value: Any, *, within: Sequence[str | int] = ()) -> T:
    """Return the value as a model, or raise the first thing that is wrong with it."""
    try:
        if isinstance(adapter, TypeAdapter):
            return adapter.validate_python(value)
        return adapter.model_validate(value)  # type: ignore[attr-defined,no-any-return]
    except ValidationError as error:
        raise from_validation(error.errors(), within=within) from None


def from_validation(issues: Sequence[Mapping[str, Any]], *, within: Sequence[str | int] = ()) -> InvalidInputError:
    """Describe pydantic's findings by field, never by value: errors reach logs and outlive memories."""
    # A misspelt name also makes a required field missing, and the misspelling is the more useful error.
    issue = next((issue for issue in issues if issue["type"] == "extra_forbidden"), issues[0])
    kind, context, location = issue["type"], issue.get("ctx", {}), [*within, *issue["loc"]]
    if len(location) > 1 and location[0] in _EVENT_TYPES:
        del location[0]  # The tag of the union of events.
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    if isinstance(cause := context.get("error"), InvalidInputError):
        inner = cause.field or ""
        field += inner if inner[:1] in ".[" else f".{inner}"
        return InvalidInputError(cause.message, code=cause.code, field=field.lstrip(".") or "body", **cause.details)
    field = field.lstrip(".") or "body"
    if kind == "extra_forbidden":
        return InvalidInputError("unknown field", code="unknown_field", field=field)
    if kind.startswith("union_tag"):
        return InvalidInputError(f"must be one of {', '.join(_EVENT_TYPES)}", field="type")
    if kind == "too_long":
        return errors.over_limit("has more than", context["max_length"], "items", field=field)
    if kind in ("model_type", "model_attributes_type"):
        return InvalidInputError("must be an object", field=field)
    message = issue["msg"].replace("Input should", "must").replace("Field required", "is required")
    bound = next((context[name] for name in ("le", "ge", "max_length") if name in context), None)
    if bound is not None:
        return InvalidInputError(message, code="limit_exceeded", field=field, limit=bound)
    return InvalidInputError(message, field=field)
