"""Embeds memories, keeps the search index up to date, and rebuilds it."""
