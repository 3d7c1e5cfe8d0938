"""How rows are sampled, and what varies together."""
