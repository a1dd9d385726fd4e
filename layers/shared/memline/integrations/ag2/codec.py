"""AG2's events as JSON. Stored threads depend on this form, so it is only ever added to.

AG2's own decoder imports and calls whatever class the data names, and takes a tool's dict for such a name if it has the
right key. Here a name is only looked up among the allowed classes, and a dict with our key is escaped.
"""

import base64
import json
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from ag2.events import BaseEvent
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_jsonable_python

from memline.domain.errors import InvalidInputError

_TAG = "$type"

_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "bytes": (bytes, lambda data: base64.b64encode(data).decode(), base64.b64decode),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "decimal": (Decimal, str, Decimal),
    "exception": (BaseException, str, Exception),
    "float": (float, str, float),  # NaN and the infinities.
    "uuid": (UUID, str, UUID),
}
_ALLOWED_MODULES = {
    "event": ("ag2.",),
    "dataclass": ("ag2.events.",),
    "enum": ("ag2.events.",),
    # Reasoning and hosted tool calls are replayed to a provider as its SDK's own objects.
    "model": ("anthropic.types.", "google.genai.types.", "openai.types."),
}


class Codec:
    def __init__(self, allowed_types: Iterable[type]) -> None:
        allowed = list(allowed_types)
        if not all(isinstance(cls, type) and _kind(cls) for cls in allowed):
            raise InvalidInputError("must be classes of events, dataclasses, models or enums", field="allowed_types")
        self._allowed = {_name(cls): cls for cls in allowed}

    def dump(self, value: Any) -> Any:
        if kind := _kind(type(value)):
            self._find(kind, _name(type(value)))  # An event that could not be read back is not stored.
            return {_TAG: kind, "class": _name(type(value)), "value": self.dump(_contents(value))}
        if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and key != _TAG for key in value):
                return {key: self.dump(child) for key, child in value.items()}
            return {_TAG: "pairs", "value": self.dump(list(value.items()))}
        if isinstance(value, list | tuple | set | frozenset):
            return list(map(self.dump, value))
        for kind, (cls, write, _) in _TEXTS.items():
            if isinstance(value, cls):
                return {_TAG: kind, "value": write(value)}
        try:
            return to_jsonable_python(value)
        except PydanticSerializationError:
            raise InvalidInputError(f"an event holds a {type(value).__name__}, which has no JSON form") from None

    def load(self, value: Any) -> Any:
        match value:
            case list():
                return list(map(self.load, value))
            case {"$type": "pairs", "value": list(pairs)}:
                return {tuple(key) if isinstance(key, list) else key: child for key, child in self.load(pairs)}
            case {"$type": str(kind), "value": str(text)} if kind in _TEXTS:
                return _TEXTS[kind][2](text)
            case {"$type": str(kind), "class": str(name), "value": contents} if kind in _ALLOWED_MODULES:
                cls = self._find(kind, name)
                return self.load(contents) if cls is None else _rebuilt(cls, self.load(contents))
            case dict():
                return {key: self.load(child) for key, child in value.items()}
        return value

    def _find(self, kind: str, name: str) -> type | None:
        module, _, attribute = name.partition(":")
        cls = self._allowed.get(name)
        if cls is None and f"{module}.".startswith(_ALLOWED_MODULES[kind]) and module in sys.modules:
            cls = vars(sys.modules[module]).get(attribute)
        # A module also holds what it has imported, under another name than the class's own.
        if isinstance(cls, type) and _name(cls) == name and _kind(cls) == kind:
            return cls
        if kind == "event":
            raise InvalidInputError(f"the event class {name} is not in allowed_types", code="type_not_allowed")
        return None


def _name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _kind(cls: type) -> str | None:
    for kind, base in (("event", BaseEvent), ("enum", Enum), ("model", BaseModel)):
        if issubclass(cls, base):
            return kind
    return "dataclass" if is_dataclass(cls) else None


def _contents(value: Any) -> Any:
    if isinstance(value, BaseEvent):
        return {name: child for name, child in vars(value).items() if not name.startswith("_")}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    return {field.name: getattr(value, field.name) for field in fields(value) if field.init}


def _rebuilt(cls: type, contents: Any) -> Any:
    if issubclass(cls, Enum):
        return cls(contents)
    if issubclass(cls, BaseModel):
        return cls.model_validate_json(json.dumps(contents))
    return cls(**{name: child for name, child in dict(contents).items() if not str(name).startswith("__")})
