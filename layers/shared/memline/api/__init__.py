"""The HTTP API, as Powertools routes."""
