"""Seeded studies with a known truth. docs/benchmarks.md gives the method and the figures."""
