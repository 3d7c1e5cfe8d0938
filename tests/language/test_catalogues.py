"""Every message has a translation that can be filled in, with any unit."""

import re
from string import Formatter

import pytest

from report.language.catalogues import UNIT_PLACEHOLDERS, bundled_catalogue, read_catalogue, template_file
from scripts.messages import LANGUAGES, extract_messages


@pytest.fixture(scope="module")
def messages():
    found = [message for domain in extract_messages().values() for message in domain]
    assert len(found) > 500
    return [(message,) if isinstance(message, str) else message for message in found]


def placeholders(pattern):
    return {name for _, name, _, _ in Formatter().parse(pattern) if name} - UNIT_PLACEHOLDERS


@pytest.mark.parametrize("language", LANGUAGES)
def test_catalogue_holds_every_message_and_no_other(language, messages):
    assert set(bundled_catalogue(language).messages) == {forms[0] for forms in messages}, "run `make messages`"


@pytest.mark.parametrize("language", LANGUAGES)
def test_translations_keep_their_placeholders(language, messages):
    for forms in messages:
        translated = bundled_catalogue(language).messages.get(forms[0], forms)
        for original, translation in zip(forms, translated, strict=True):
            assert placeholders(translation) - {"n"} == placeholders(original) - {"n"}, translation
        assert placeholders(translated[-1]) == placeholders(forms[-1]), translated


@pytest.mark.parametrize("language", LANGUAGES)
def test_words_beside_the_users_unit_agree_with_it(language):
    # A fixed article would be wrong for one gender.
    fixed = "el|la|els|les|del|dels|al|als|un|una" if language == "ca" else "el|la|los|las|del|al|un|una"
    for forms in bundled_catalogue(language).messages.values():
        for translation in forms:
            assert not re.search(rf"\b({fixed}) \{{units?\}}", translation, re.I), translation
            assert all(choice.count("|") == 1 for choice in re.findall(r"\{g:(.*?)\}", translation)), translation


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_template_is_current_and_our_own_catalogues_would_pass_as_a_users(language):
    messages = {}
    for file in (template_file().parent / language).glob("*.po"):
        catalogue, faults = read_catalogue(file.read_bytes(), language)
        assert faults == []
        messages |= catalogue.messages
    assert messages == bundled_catalogue(language).messages, "run `make messages`"
