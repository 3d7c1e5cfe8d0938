"""The gettext catalogues: those that come with the product, and the user's own, which is checked as it is read."""

import io
from collections.abc import Callable, Iterator
from functools import cache
from gettext import c2py
from pathlib import Path
from string import Formatter
from typing import TYPE_CHECKING

from report.errors import InputError, quote_names
from report.results.catalogue import Catalogue
from report.runtime import bundled_folder

if TYPE_CHECKING:
    from babel.messages import Catalog, Message

BUNDLED_LANGUAGES = ("en", "ca", "es")

UNIT_PLACEHOLDERS = frozenset(
    {"unit", "units", "Units", "g"}
    | {"positive", "positives", "Positives", "pg"}
    | {"verb", "Verb", "pass_verb", "Pass_verb"}
)
"""The placeholders that every message may use."""

# The nouns for rows are made from these, so they can use no placeholder but their own.
_BARE_MESSAGES = ("“{text}”", "{label} {noun}")
_GENDER_PLACEHOLDERS = ("g", "pg")
_SPANISH_SPECIFICATIONS = ("el", "un", "bare", "prep")
# Every plural rule that gettext lists repeats itself after 100, apart from those for round millions.
_COUNTS_TO_TRY = range(200)


def base_language(language: str) -> str:
    """Return a locale's language without its region or script.

    >>> base_language("pt-BR")
    'pt'
    """
    return language.partition("-")[0]


def template_file() -> Path:
    """Return the path of the template, which has every message and no translation."""
    return bundled_folder("assets") / "locale" / "template.pot"


@cache
def bundled_catalogue(language: str) -> Catalogue:
    """Return the product's own translations into a language. There are none for English, or for one that it lacks."""
    messages: dict[str, tuple[str, ...]] = {}
    for path in sorted((bundled_folder("assets") / "locale" / language).glob("*.po")):
        messages |= {_forms(entry.id)[0]: _forms(entry.string) for entry in _translated(_parse(path.read_bytes()))}
    return Catalogue(language=language, messages=messages)


@cache
def plural_rule(expression: str) -> Callable[[int], int]:
    """Return the function from a count to the index of its plural form. `expression` is in gettext's notation."""
    return c2py(expression)


def read_catalogue(content: bytes, language: str) -> tuple[Catalogue, list[str]]:
    """Return the usable translations in a .po file, and what is wrong with each of the others.

    Entries for messages that the product does not have are passed over. Raise `InputError` if the file is unusable.
    """
    from babel.messages.pofile import PoFileError

    try:
        entries = _parse(content, language)
        rule = plural_rule(entries.plural_expr)
        n_forms_used = 1 + max(map(rule, _COUNTS_TO_TRY))
    except (PoFileError, ValueError, LookupError, ArithmeticError) as error:
        raise InputError(f"it is not a valid gettext catalogue ({error}). Save it as a .po file in UTF-8.") from None
    if entries.locale and entries.locale.language != base_language(language):
        raise InputError(
            f"its header says that it is in {entries.locale.english_name}, but language is {language!r}. "
            "Correct one of the two."
        )

    messages = {}
    faults = []
    for entry in _translated(entries):
        english = _template().get(_forms(entry.id)[0])
        if english is None:
            continue
        translation = _forms(entry.string)
        n_forms = n_forms_used if len(english) > 1 else 1
        if fault := _find_fault(english, translation, n_forms, language):
            faults.append(f"line {entry.lineno}: the translation of {english[0]!r} {fault}.")
        else:
            messages[english[0]] = translation
    return Catalogue(language=language, messages=messages, plural_rule=entries.plural_expr), faults


def count_untranslated(catalogue: Catalogue) -> tuple[int, int]:
    """Return how many messages neither this catalogue nor the product translates, and how many there are in all."""
    n_messages = len(_template())
    if base_language(catalogue.language) in BUNDLED_LANGUAGES:
        return 0, n_messages
    return n_messages - len(catalogue.messages), n_messages


@cache
def _template() -> dict[str, tuple[str, ...]]:
    """Return the English forms of every message, by the first of them."""
    return {_forms(entry.id)[0]: _forms(entry.id) for entry in _parse(template_file().read_bytes()) if entry.id}


def _parse(content: bytes, language: str | None = None) -> "Catalog":
    """Return the entries of a .po file. Unless its header has a plural rule, it gets that of `language`."""
    from babel.messages.pofile import read_po  # A report in English is spared the import.

    locale = language.replace("-", "_") if language else None
    entries = read_po(io.StringIO(content.decode("utf-8-sig")), locale=locale, abort_invalid=True)
    entries.locale = entries.locale or locale  # An empty `Language` in the header unsets it.
    return entries


def _translated(entries: "Catalog") -> Iterator["Message"]:
    """Yield the entries that are finished. The one with no id is the file's header."""
    return (entry for entry in entries if entry.id and any(_forms(entry.string)) and not entry.fuzzy)


def _forms(text: str | tuple[str, ...] | list[str] | None) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text or ())


def _find_fault(english: tuple[str, ...], translation: tuple[str, ...], n_forms: int, language: str) -> str | None:
    """Return why a translation could not be filled in, or would lose a figure, or None if it is sound."""
    if len(translation) < n_forms or not all(translation[:n_forms]):
        return f"needs {n_forms} plural forms"
    english_fields = [_fields(form) for form in english]
    names = [{name for name, _ in fields} for fields in english_fields]
    allowed = UNIT_PLACEHOLDERS.union(*names, {"n"} if len(english) > 1 else ())
    specifications = ("", *_SPANISH_SPECIFICATIONS) if base_language(language) == "es" else ("",)
    if english[0] in _BARE_MESSAGES:
        allowed = frozenset(names[0])
        specifications = ("",)
    required = set.intersection(*names) - UNIT_PLACEHOLDERS - {"n"}
    for form in translation[:n_forms]:
        try:
            fields = _fields(form)
        except ValueError:
            return "has a brace without its partner"
        used = {name for name, _ in fields}
        if unknown := used - allowed:
            return f"has the unknown placeholder {quote_names(sorted(unknown))}"
        if missing := required - used:
            return f"lacks the placeholder {quote_names(sorted(missing))}"
        for name, specification in fields:
            if name in _GENDER_PLACEHOLDERS:
                if specification.count("|") != 1 or "{" in specification:
                    return f"must write {{{name}:masculine|feminine}}"
            elif specification not in specifications and (name, specification) not in english_fields[-1]:
                return f"must write {{{name}}} as the English does"
    return None


def _fields(pattern: str) -> list[tuple[str, str]]:
    """Return the name of each placeholder, and all that follows the name."""
    return [
        (name, (f"!{conversion}" if conversion else "") + (specification or ""))
        for _, name, specification, conversion in Formatter().parse(pattern)
        if name is not None
    ]
