"""Adapters for agent frameworks. Each is a package with an extra of its own, and only it imports its framework.

The modules beside those packages hold what they share, and are private.
"""
