"""How the cost of a decision is known."""
