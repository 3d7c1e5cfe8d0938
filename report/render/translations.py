"""Check that a report's language can be written, and read the catalogue of `style.translations`."""

from pathlib import Path

from report.config.base import parse_language
from report.errors import InputError, prefix_errors
from report.language.catalogues import BUNDLED_LANGUAGES, base_language, count_untranslated, read_catalogue
from report.render.house_style import read_style_file
from report.results.catalogue import Catalogue

# A catalogue for another version may have hundreds of faults, and the first few show what is wrong.
_MAX_FAULTS_SHOWN = 10


def load_translations(file: Path | None, language: str) -> Catalogue | None:
    """Return the user's catalogue, if there is one. Raise `InputError` if it is faulty, or is needed and absent."""
    if file is None:
        if base_language(language) not in BUNDLED_LANGUAGES:
            raise InputError(
                f"language: the product has no sentences in {language!r}. Choose from 'en', 'ca' and 'es', or name "
                "your own catalogue in style.translations. `model-report translations` writes one to fill in."
            )
        return None
    with prefix_errors("style.translations"):
        content = read_style_file(file)
    with prefix_errors(f"style.translations: {file.name}"):
        catalogue, faults = read_catalogue(content, language)
        if faults:
            raise InputError(*faults[:_MAX_FAULTS_SHOWN])
    return catalogue


def describe_gaps(catalogue: Catalogue) -> str | None:
    """Return a note on how many sentences stay in English, or None if none does."""
    n_missing, n_messages = count_untranslated(catalogue)
    if not n_missing:
        return None
    return f"style.translations: {n_missing:,} of the {n_messages:,} sentences are not translated, and stay in English."


def choose_language(requested: str, catalogues: list[Catalogue | None]) -> tuple[str, Catalogue | None]:
    """Return a language that a command asks for in its standard spelling, with the first catalogue that is in it."""
    try:
        language = parse_language(requested)
    except ValueError as error:
        raise InputError(f"--language: {error}.") from None
    catalogue = next((catalogue for catalogue in catalogues if catalogue and catalogue.language == language), None)
    if catalogue is None and base_language(language) not in BUNDLED_LANGUAGES:
        raise InputError(
            f"--language: no catalogue in {language!r} was archived. Choose from 'en', 'ca' and 'es', "
            "or build again with style.translations."
        )
    return language, catalogue
