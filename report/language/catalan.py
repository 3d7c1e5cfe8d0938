"""Fill in a Catalan message, with the elisions, contractions and articles that depend on its values.

A translation is written with whole words, as in "des del {date}" or "{verb} {g:els|les} {units}". Only the words that
meet at the edge of a placeholder are changed, and never those inside a value.
"""

import re
from collections.abc import Mapping
from string import Formatter

# The start of a text that is read with a vowel first.
_READ_WITH_VOWEL = re.compile(
    r"""«?(
        11(?!\d)                        # onze, onze mil
        | 1(?![\d.])                    # un, but not mil (1.000)
        | 1(\.\d{3}){2}(?![\d.])        # un milió
        | h?(?![iu][aeoàèéòó])[aeiouàèéíòóú]  # The i of "iogurt" and the u of "uombat" are consonants.
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_ELISIONS = {"de": "d’", "De": "D’", "el": "l’", "El": "L’", "del": "de l’", "al": "a l’", "pel": "per l’"}
_CONTRACTIONS = {"a": "al", "de": "del", "per": "pel"}
_MASCULINE_ARTICLE = re.compile(r"el(?=s?( |$))")
_PERCENTAGE = re.compile(r"[\d.,]+\s?%")
# After these a percentage needs an article, which an amount of money in the same placeholder does not.
_BEFORE_ARTICLE = frozenset({"a", "de", "en", "entre", "i"})
_LAST_WORD = re.compile(r"(?<![\w’-])(\w+) \Z")

_FINAL_PREPOSITION = re.compile(r"(.+?) (per a|a|amb|contra|de|en|per|sobre)")
_VERB_WITHOUT_OBJECT = re.compile(r"\{verb\}(?=[.,)]| [io] )")
_WHICH = "{g:quins|quines}"


def fill_in_catalan(pattern: str, values: Mapping[str, object]) -> str:
    """Return the pattern with its placeholders filled in, as by `str.format_map`, and joined as Catalan requires.

    >>> fill_in_catalan("més de {low} des del {date}", {"low": "28%", "date": "1 de març"})
    'més del 28% des de l’1 de març'
    """
    verb = _FINAL_PREPOSITION.fullmatch(str(values.get("verb", "")))
    if verb and _VERB_WITHOUT_OBJECT.search(pattern):
        # A preposition cannot be left hanging. It moves, as in "a quins clients cal trucar", or else is dropped.
        bare_verb, preposition = verb.groups()
        values = {**values, "verb": bare_verb}
        pattern = pattern.replace(_WHICH, f"{preposition} {_WHICH}", 1)

    text = ""
    for literal, name, specification, _ in Formatter().parse(pattern):
        text += literal
        if name is not None:
            text = _append(text, format(values[name], specification or ""))
    return text


def _append(text: str, value: str) -> str:
    """Return the text followed by a value, with its last word fitted to how the value starts."""
    match = _LAST_WORD.search(text)
    if not match:
        return text + value
    start, word = text[: match.start()], match[1]
    if word in _BEFORE_ARTICLE and _PERCENTAGE.match(value):
        return _append(_append(text, "el "), value)
    if word in _CONTRACTIONS and _MASCULINE_ARTICLE.match(value):
        return start + _CONTRACTIONS[word] + value.removeprefix("el")
    if word in _ELISIONS and _READ_WITH_VOWEL.match(value):
        return start + _ELISIONS[word] + value
    return text + value
