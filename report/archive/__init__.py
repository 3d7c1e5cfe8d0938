"""The archive of builds: publishing them, reading them back, comparing, verifying and pruning them.

A *build* is the folder that one run writes: its results, documents, predictions and config, with a manifest of their
hashes. A *report* is the series of builds that share a name. docs/reference/archive.md describes the files.
"""
