"""The store, index and queues of a data folder, in one SQLite file."""
