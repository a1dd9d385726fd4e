"""Filters: their syntax, and what they mean."""
