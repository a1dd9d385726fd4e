"""Reads chat messages, and fits them and recalled memories into a model's context window."""
