"""Memories: storing, changing, forgetting and indexing them."""
