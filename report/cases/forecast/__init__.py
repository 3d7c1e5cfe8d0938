"""The cases of a forecast: a panel of series on one calendar, its windows and its baselines."""
