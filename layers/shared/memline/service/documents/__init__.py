"""Documents, from a file to its chunks."""
