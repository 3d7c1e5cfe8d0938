"""The Spanish grammar that depends on a placeholder's value, and so cannot be written out in a translation.

A Spanish translation may use these format specifications:

- `{amount:el}` and `{amount:un}` put that article before the value if it is a percentage, and not if it is money or a
  bare number.
- `{verb:prep}` is the preposition that a verb ends in, with a space after it, or nothing if it has none. `{verb:bare}`
  is the rest of the verb. Spanish cannot leave a preposition at the end of a clause.

>>> fill_in_spanish("más de {low:el}", {"low": "28\\u00a0%"})
'más del 28\\xa0%'
>>> fill_in_spanish("elegir {verb:prep}qué clientes {verb:bare}", {"verb": "llamar a"})
'elegir a qué clientes llamar'
"""

import re
from collections.abc import Mapping
from string import Formatter

_PERCENTAGE = re.compile(r"[−+]?[\d.,]+\s%")
_PREPOSITIONS = frozenset({"a", "con", "contra", "de", "en", "para", "por", "sobre"})
# Quoted text is matched first so that it is left alone: it is the user's own, or a line of the config.
_QUOTED_OR_CHANGING_WORDS = re.compile(
    r"""
    «[^»]*» | "[^"]*"
    | (?<!\S)(
        (a|de)\ el(?=\ )
        | y(?=\ «?[hH]?[iíIÍ](?![aeoáéó]))  # "e Importe", but "y hielo"
        | o(?=\ «?[hH]?[oóOÓ])
    )
    """,
    re.VERBOSE,
)
_REPLACEMENTS = {"a el": "al", "de el": "del", "y": "e", "o": "u"}


def _split_verb(verb: str) -> tuple[str, str]:
    """Return a verb without its last preposition, and that preposition, which is empty if it ends in none."""
    start, _, last_word = verb.rpartition(" ")
    return (start, last_word) if start and last_word in _PREPOSITIONS else (verb, "")


class _SpanishFormatter(Formatter):
    """A formatter that also knows the specifications of this module."""

    def format_field(self, value: object, format_spec: str) -> str:
        if format_spec in ("el", "un"):
            return f"{format_spec} {value}" if _PERCENTAGE.match(str(value)) else str(value)
        if format_spec == "bare":
            bare_verb, _ = _split_verb(str(value))
            return bare_verb
        if format_spec == "prep":
            _, preposition = _split_verb(str(value))
            return f"{preposition} " if preposition else ""
        return format(value, format_spec)


def fill_in_spanish(pattern: str, values: Mapping[str, object]) -> str:
    """Return the pattern filled in, with "al", "del", "e" and "u" where the next word calls for them."""
    text = _SpanishFormatter().vformat(pattern, (), values)
    return _QUOTED_OR_CHANGING_WORDS.sub(lambda match: _REPLACEMENTS.get(match[0], match[0]), text)
