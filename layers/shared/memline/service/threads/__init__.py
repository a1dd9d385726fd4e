"""Threads and files, which are both strands, and counters."""
