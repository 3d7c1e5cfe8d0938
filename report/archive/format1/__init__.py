"""All that builds of format 1 need. Version 0.1.0 wrote them, and the earliest have the fewest keys."""
