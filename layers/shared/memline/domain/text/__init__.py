"""Splits text into terms, passages and chunks, counts its tokens, and finds the dates in it."""
