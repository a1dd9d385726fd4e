"""Puts the candidates of a query in order. docs/ranking.md explains the signals."""
