"""Plain text: decoding files whose encoding is not stated, and removing the characters that cannot be printed."""

import re

from charset_normalizer import from_bytes

_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def replace_control_characters(text: str) -> str:
    """Return the text with spaces for its control characters, which have no glyph and make XML invalid."""
    return _CONTROL_CHARACTER.sub(" ", text)


def one_line(text: str) -> str:
    """Return the text with one plain space for each run of white space or control characters, and none at its ends."""
    return " ".join(replace_control_characters(text).split())


def shorten(text: str, max_length: int) -> str:
    """Return the text, cut short with an ellipsis if it has more than `max_length` characters."""
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def decode_text(content: bytes) -> str | None:
    """Return the bytes as text, or None if they are in none of the supported encodings.

    They are read as UTF-16 where a byte-order mark says so, otherwise as UTF-8, and failing that as Windows-1252.
    """
    # With a sample of one byte, the first encoding that fits the whole wins. Left to judge which reading looks more
    # like prose, the library takes a UTF-8 table full of minus signs for Windows-1252.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    return None if match is None else str(match)
