"""Erasing, sweeping, rebuilding the index, and finding what has gone wrong."""
