"""Forecasts: rolling windows over one series or many, each trained on the past alone."""
