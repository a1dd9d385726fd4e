"""Queued work: its messages, its outcomes, and the webhooks that hear of them."""
