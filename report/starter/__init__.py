"""Before the first build: writing a config for a table, and checking one without fitting."""
