"""Wall time and peak memory, beside skore. docs/performance.md has the method and the figures."""
