"""Results in, documents out. Nothing here computes a figure, so any build can be drawn again, in any language."""
