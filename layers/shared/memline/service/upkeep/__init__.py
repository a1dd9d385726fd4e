"""Erasing a space, and finding and retrying what has gone wrong."""
