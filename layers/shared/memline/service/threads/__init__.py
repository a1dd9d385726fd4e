"""Threads: their messages, state and snapshots."""
