"""Wall time and peak memory, beside skore and a plain script. docs/performance.md has the method and the figures."""
