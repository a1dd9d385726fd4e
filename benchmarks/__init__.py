"""Benchmarks. Their data is not part of the project; docs/benchmarks.md says where to get it."""
