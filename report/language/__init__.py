"""Write numbers and whole sentences in the reader's language."""

from report.language.formats import (
    NBSP,
    Formats,
    Notation,
    capitalise,
    decimal_places,
    join_sentences,
    round_estimate,
    supported_decimal_places,
)
from report.language.translator import N_, TaskLookup, Translator
from report.text import one_line, replace_control_characters
