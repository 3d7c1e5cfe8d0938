"""Synthetic tables that the tests and the simulations share.

A world is a recipe for random tables whose truth is known. The figures in docs/method/simulations.md depend on the
order of the random draws, so a change here means running `make simulations` again.
"""
