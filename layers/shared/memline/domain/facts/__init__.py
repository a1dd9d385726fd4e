"""The rules for facts that a chat model writes: what it may read, what it is asked, and what is kept of its answers."""
