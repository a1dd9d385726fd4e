"""What people say about themselves: how such sentences are found, and which of them a request calls for."""
