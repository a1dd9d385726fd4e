"""Builds the ports from settings. Only this package chooses adapters."""
