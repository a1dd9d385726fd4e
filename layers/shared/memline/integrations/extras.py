"""Importing a framework that may not be installed."""

from importlib import import_module
from types import ModuleType


def install_command(extra: str) -> str:
    return f"pip install 'memline[{extra}]'"


def require(module: str, framework: str, *, extra: str) -> ModuleType:
    """Return the module, or say what to install. A dependency that is missing inside it keeps its own error."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ModuleNotFoundError(f"{framework} is not installed: {install_command(extra)}", name=module) from None
