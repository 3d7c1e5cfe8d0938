"""A user's own gettext catalogue, from the config to every document."""

import pickle
from datetime import date

import pytest
from babel.localedata import locale_identifiers

import report
from report.language import Translator
from report.language.catalogues import read_catalogue, template_file
from tests.project import run_cli
from tests.support import COSTS, page_text, scored_table

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
GERMAN = """
msgid "Contents"
msgstr "Inhaltsübersicht <script>"

msgid "Adopt"
msgstr "Einführen"

msgid "case"
msgid_plural "cases"
msgstr[0] "Fall"
msgstr[1] "Fälle"

#, fuzzy
msgid "Appendix"
msgstr "Blinddarm"

msgid "A sentence of another version, about {something}."
msgstr "{anything}"
"""


def build(folder, entries, language="de", encoding="utf-8", **keys):
    file = folder / "own.po"
    file.write_bytes((HEADER + entries).encode(encoding))
    study = {"kind": "classification", "data": scored_table(), "target": "y", "costs": COSTS}
    study["models"] = {"m": {"column": "p"}}
    config = report.Config(language=language, style={"translations": file}, studies={"s": study}, **keys)
    return report.build(config, output=folder / "out", formats="html", cache=False)


def test_every_document_uses_the_catalogue_even_after_it_is_gone(tmp_path):
    built = build(tmp_path, GERMAN.replace("\n", "\r\n"), encoding="utf-8-sig", title={"en": "Claims", "de": "Schäden"})
    (tmp_path / "own.po").unlink()
    (note,) = [note for note in built.notes if "stay in English" in note]
    n_missing, n_messages = (int(word.replace(",", "")) for word in note.split() if word[0].isdigit())
    assert n_messages - n_missing == 3

    page = built.render(tmp_path / "again").folder / "report.html"
    for text in ("Inhaltsübersicht <script>", "1.200 Fälle", "Appendix", "Schäden"):
        assert text in page_text(page)
    assert "<script>" not in page.read_text("utf-8")
    assert 'lang="de"' in page.read_text("utf-8")
    assert "Einführen" in str(pickle.loads(pickle.dumps(built)))
    assert "Einführen" in page_text(built.folder.parent / "index.html")
    assert "Inhaltsübersicht" not in (built.folder / "results.json").read_text("utf-8")
    assert run_cli("verify", tmp_path / "out").code == 0
    assert run_cli("overview", tmp_path / "out", "--output", tmp_path / "all").code == 0
    assert "Einführen" in page_text(tmp_path / "all" / "overview.html")

    assert "Einführen" not in page_text(built.render(tmp_path / "english", language="en").folder / "report.html")
    with pytest.raises(report.InputError, match="no catalogue in 'fr'"):
        built.render(tmp_path / "french", language="fr")


def test_plurals_follow_the_language_and_english_ones_do_not():
    forms = 'msgid "case"\nmsgid_plural "cases"\nmsgstr[0] "przypadek"\nmsgstr[1] "przypadki"\nmsgstr[2] "przypadków"\n'
    catalogue, _ = read_catalogue((HEADER + forms).encode(), "pl")
    say = Translator("pl", "PLN", catalogue=catalogue)
    assert [say.row_count(n).split()[1] for n in (1, 3, 5, 22)] == ["przypadek", "przypadki", "przypadków", "przypadki"]
    assert say.plural("{number} error", "{number} errors", 5, number=5) == "5 errors"


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ('msgid "{amount} a day"\nmsgstr "pro Tag"', "line 4: .* lacks the placeholder 'amount'"),
        ('msgid "{amount} a day"\nmsgstr "{amount} {Betrag}"', "unknown placeholder 'Betrag'"),
        ('msgid "{amount} a day"\nmsgstr "{amount} {amount.__class__}"', "unknown placeholder"),
        ('msgid "{amount} a day"\nmsgstr "{amount:>99999999}"', "as the English does"),
        ('msgid "{amount} a day"\nmsgstr "{amount} {g:der}"', "masculine.feminine"),
        ('msgid "{amount} a day"\nmsgstr "{amount"', "brace"),
        ('msgid "“{text}”"\nmsgstr "{text} {unit}"', "unknown placeholder 'unit'"),
        ('msgid "case"\nmsgstr "Fall"', "needs 2 plural forms"),
        ("Contents = Inhalt", "not a valid gettext catalogue"),
    ],
)
def test_a_faulty_translation_is_refused_before_anything_is_built(tmp_path, entries, said):
    with pytest.raises(report.InputError, match=said):
        build(tmp_path, entries + "\n")
    assert not list(tmp_path.glob("out/*/0*"))


def test_a_catalogue_in_another_language_or_encoding_is_refused(tmp_path):
    with pytest.raises(report.InputError, match="UTF-8"):
        build(tmp_path, GERMAN, encoding="cp1252")
    with pytest.raises(report.InputError, match="it is in French"):
        read_catalogue(b'msgid ""\nmsgstr "Language: fr\\n"\n', "de")


def test_a_language_needs_a_catalogue_unless_the_product_has_it():
    keys = {"models": {"m": {"column": "p"}}, "costs": COSTS}
    with pytest.raises(report.InputError, match="translations"):
        report.evaluate(scored_table(), "y", language="de", **keys)
    with pytest.raises(report.InputError, match="not a known language"):
        report.evaluate(scored_table(), "y", language="german", **keys)
    assert "1,200 casos" in " ".join(str(report.evaluate(scored_table(), "y", language="es_mx", **keys)).split())


def test_a_catalogue_rewords_a_language_of_the_product(tmp_path):
    built = build(tmp_path, 'msgid "Adopt"\nmsgstr "Adelante"\n', language="es")
    assert "Adelante" in str(built)
    assert "casos" in str(built)
    assert not built.notes


def test_the_command_writes_the_template_and_overwrites_nothing(tmp_path):
    file = tmp_path / "de.po"
    assert run_cli("translations", file).code == 0
    assert file.read_bytes() == template_file().read_bytes()
    catalogue, faults = read_catalogue(file.read_bytes(), "ru")
    assert (catalogue.messages, faults) == ({}, [])
    file.write_text("mine")
    assert run_cli("translations", file).code == 2
    assert file.read_text() == "mine"


@pytest.mark.parametrize("identifier", [*sorted(locale_identifiers())[::40], "tr", "ar", "ja", "de_CH", "sr_Latn"])
def test_any_locale_can_write_every_kind_of_value(identifier):
    say = Translator(identifier.replace("_", "-"), "EUR")
    assert "%" in say.share(0.125)
    texts = [say.money(-1234), say.exact(1.25), say.long_date(date(2026, 1, 31)), say.moment("2026-01-31")]
    texts += [say.duration(3, "quarter"), say.join_alternatives("123"), say.join_list("123")]
    assert all(any(character.isdigit() for character in text) for text in texts)
