"""The checks that an evaluation runs on itself. The parts of a kind add their own; docs/findings.md has all."""
