"""Wall time and peak memory, beside skore and a plain script. See docs/reference/performance.md."""
