"""An archived policy, applied to new rows."""
