"""Runs the API and the workers without AWS."""
