"""A process uses few of the pydantic models, so each is built when it is first used."""

import pydantic

BUILD_LATE = tuple(map(int, pydantic.version.version_short().split("."))) >= (2, 14)
"""The value for `defer_build`. In an earlier pydantic, two threads that build one model at once can fail."""
