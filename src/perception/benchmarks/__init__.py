"""Benchmarks. Each module has `run(options)`, which returns metrics by name."""
