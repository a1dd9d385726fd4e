"""A literal, because the Lambda layer has no package metadata to read it from."""

__version__ = "0.1.0"
