"""Deciding new rows by the policy that a published build judged. docs/guides/apply.md describes the command.

An *option* is one of a study's models or baselines. Its *policy*, such as a threshold, turns its output into decisions.
`decide.apply_policy` runs the stages: `scoring`, `batches` and `limits`. `archived` opens the build beforehand, and
`output` writes the decisions to a file.
"""
