"""The translations of the documents' sentences into one language."""

from report.results.base import Language, Record


class Catalogue(Record):
    """The content of a gettext catalogue."""

    language: Language
    messages: dict[str, tuple[str, ...]]
    """The translation of each English message or, under its singular, the translation's plural forms."""
    plural_rule: str = "n != 1"
    """The index of the plural form for the count `n`, in gettext's notation."""
