"""Long-term memory for AI agents. The names in `__all__` are the public ones; the modules behind them are not."""

from importlib import import_module
from typing import TYPE_CHECKING

from memline._version import __version__ as __version__

if TYPE_CHECKING:
    from memline._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Load the client on first use, so that a Lambda function never does."""
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module 'memline' has no attribute {name!r}")
        public = import_module("memline._public")
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module 'memline' has no attribute {name!r}")
        return getattr(public, name)

    def __dir__() -> list[str]:
        return [*import_module("memline._public").__all__, "__version__"]
