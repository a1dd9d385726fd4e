"""Agents and the chat proxy."""
