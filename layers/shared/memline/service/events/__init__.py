"""Submitting events, reading their status, and retrying them."""
