"""Data in, a predictions table out: splits, preprocessing, the fit loop and forecasts."""
