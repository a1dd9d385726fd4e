"""Files and counters."""
