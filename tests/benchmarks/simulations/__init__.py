"""Seeded studies with a known truth. docs/method/simulations.md gives the method and the figures."""
