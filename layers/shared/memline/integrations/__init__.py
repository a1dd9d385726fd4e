"""Adapters for agent frameworks. Each is a package with an extra of its own, and only it imports its framework."""
