"""Detection of mistakes in a condition such as `country == 'Spian'`, which would silently select no rows."""

import pandas as pd

from report.data.grammar import Node, describe_node
from report.data.labels import category_keys
from report.data.spelling import label_key
from report.errors import InputError, quote_names

# Shorter words too often differ by one letter and mean different things. The length is a judgement.
_MIN_WORD_LENGTH = 4


def refuse_mistaken_label(literal: Node, column: Node, labels: pd.Categorical) -> None:
    """Raise if a literal is none of a column's labels, and looks like a mistake.

    A label may well be absent from this month's export, so absence alone is no error.
    """
    literal_key = label_key(literal.value)
    keys = category_keys(labels).to_pylist()
    if literal_key in keys:
        return
    if literal.operator != "text" and not _is_similar_code(literal_key, keys):
        raise InputError(
            f"{describe_node(column)} holds text such as {quote_names(labels.categories, max_names=3)}, and never "
            f"{describe_node(literal)}. Compare it with one of its values, written in 'quotes'."
        )
    for key, label in zip(keys, labels.categories, strict=True):
        if _is_typo(literal_key, key):
            raise InputError(f"{describe_node(column)} never holds {describe_node(literal)}. Did you mean {label!r}?")


def _is_similar_code(literal_key: str, keys: list[str]) -> bool:
    """Return whether the literal and all the labels are digits of one length, as postcodes are."""
    return literal_key.isdigit() and all(key.isdigit() and len(key) == len(literal_key) for key in keys)


def _is_typo(text: str, label: str) -> bool:
    """Return whether a text is the label with one letter added, dropped, or swapped with its neighbour.

    A changed letter does not count, since it often makes another word: Iran and Iraq.
    """
    shorter, longer = sorted((text, label), key=len)
    if len(longer) < _MIN_WORD_LENGTH or len(longer) - len(shorter) > 1 or not text.replace(" ", "").isalpha():
        return False
    first_difference = next(
        (position for position, letter in enumerate(shorter) if letter != longer[position]), len(shorter)
    )
    common_start = longer[:first_difference]
    rest = longer[first_difference:]
    if len(shorter) == len(longer):
        return shorter == common_start + rest[:2][::-1] + rest[2:]
    lacks_one_letter = rest[0].isalpha() and shorter == common_start + rest[1:]
    # A short last word tells labels apart, as in `plan a` and `plan ab`.
    return lacks_one_letter and len(longer.split()[-1]) >= _MIN_WORD_LENGTH
