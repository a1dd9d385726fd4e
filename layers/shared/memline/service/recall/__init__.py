"""Deciding what a model should be told about a user: `recall`, and the profile."""
