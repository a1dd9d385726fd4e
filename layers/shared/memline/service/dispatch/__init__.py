"""Hands queue messages and scheduled items to the feature that handles them."""
