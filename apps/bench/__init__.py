"""Benchmarks, each run as `python -m tsim.apps.bench.NAME`."""
