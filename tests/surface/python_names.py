"""Lists the public names of Python modules. It needs only Memline, so that other environments can run it too."""

import dataclasses
import inspect
import json
import sys
import typing
from importlib import import_module

from pydantic import BaseModel

_SPECIAL = ("__init__", "__call__", "__enter__", "__exit__", "__aenter__", "__aexit__")
_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def plain(value):
    """Return a default as JSON has it. Any other object's `repr` could hold a private module's name."""
    return json.loads(json.dumps(value, default=lambda _: "an object"))


def names_of(*modules):
    for module in map(import_module, modules):
        public = {name: getattr(module, name) for name in module.__all__}
        for name, value in public.items():
            yield from _described((f"{module.__name__}.{name}",), value, public, ())


def _described(path, value, public, within):
    if inspect.isclass(value):
        yield from _class(path, value, public, within)
    elif callable(value):
        yield from _function(path, value, public, within)
    else:
        yield path, {}


def _is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.partition(".")[0] == "memline"


def _class(path, kind, public, within):
    # Of a framework's bases only the names count: its modules are not ours to promise.
    named = {value: name for name, value in public.items() if inspect.isclass(value)}
    bases = [named.get(base) if _is_ours(base) else base.__name__ for base in kind.__mro__[1:]]
    yield path, {"includes": sorted(base for base in bases if base and not base.startswith("_"))}
    fields = _fields(kind)
    for name, (facts, annotation) in fields.items():
        yield (*path, name), facts
        yield from _reached((*path, name), annotation, public, (*within, kind))
    if issubclass(kind, Exception):
        yield from (((*path, name), {}) for name in vars(kind("message")))
        yield (*path, "default_code"), {"default": kind.default_code}
    ours = {name for base in kind.__mro__ if _is_ours(base) for name in vars(base)} - {"default_code", *fields}
    for name in sorted(name for name in ours if name in _SPECIAL or not name.startswith(("_", "model_"))):
        member = inspect.getattr_static(kind, name)
        if isinstance(member, property):
            yield (*path, name), {}
            returned = inspect.signature(member.fget).return_annotation
            yield from _reached((*path, name), returned, public, (*within, kind))
        elif name != "__init__" or not within:  # A caller does not construct what has no public name.
            member = getattr(kind, name)
            yield from _described((*path, name), member, public, (*within, kind))


def _fields(kind):
    if issubclass(kind, BaseModel):
        return {
            name: (_argument(field.is_required(), field.get_default(call_default_factory=True)), field.annotation)
            for name, field in kind.model_fields.items()
        }
    if dataclasses.is_dataclass(kind):
        return {field.name: ({}, field.type) for field in dataclasses.fields(kind) if not field.name.startswith("_")}
    return {}


def _argument(required, default):
    return {"required": True} if required else {"required": False, "default": plain(default)}


def _reached(path, annotation, public, within):
    """Describe the classes that a caller meets here, and that have no public name, under the way to them."""
    if not _is_ours(annotation):
        for argument in typing.get_args(annotation):
            yield from _reached(path, argument, public, within)
    elif annotation not in within:
        is_public = any(annotation is value for value in (*public.values(), *_top_level()))
        members = () if is_public else _class(path, annotation, public, within)
        yield from ((member, facts) for member, facts in members if member != path)


def _top_level():
    memline = import_module("memline")
    return [getattr(memline, name) for name in memline.__all__]


def _function(path, function, public, within):
    signature = inspect.signature(function)
    awaited = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    yield path, {"awaited": awaited}
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "self"]
    for position, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield (*path, "*" if parameter.kind == parameter.VAR_POSITIONAL else "**"), {}
            continue
        facts = _argument(parameter.default is parameter.empty, parameter.default)
        if parameter.kind in _BY_POSITION:
            facts["position"] = position
        if parameter.kind != parameter.POSITIONAL_ONLY:
            facts["by_name"] = True
        yield (*path, parameter.name), facts
    if any(map(_is_model, (signature.return_annotation, *typing.get_args(signature.return_annotation)))):
        yield (*path, "returns"), {}
        yield from _reached((*path, "returns"), signature.return_annotation, public, within)


def _is_model(kind):
    return _is_ours(kind) and issubclass(kind, BaseModel)


if __name__ == "__main__":
    print(json.dumps(list(names_of(*sys.argv[1:]))))
