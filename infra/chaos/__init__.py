"""Checks the promises against a model while the parts of a deployment fail."""
