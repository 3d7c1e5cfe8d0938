"""The commands that come before a first build: `init` drafts a config for a table, and `check` describes one.

`init` guesses from the names and values of the columns. `survey.py` gathers what it finds, and `choices.py` settles
that into one record. In a terminal, `questions.py` lets the user correct the record, and `draft.py` then writes it as a
config. The thresholds of the guesses are judgements, so the config says in comments what was guessed.
"""
