"""The user's own metrics, checks and exhibits: loading their functions, calling them, and recording what they return.

This is the only code that runs them. What they return goes into the results, so that no later command needs them.
"""
