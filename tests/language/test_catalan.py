"""Catalan's articles, contractions and prepositions, where they depend on the value of a placeholder."""

import pytest

from report.language import Translator
from report.language.catalan import fill_in_catalan

say = Translator("ca", "EUR")


@pytest.mark.parametrize(
    ("pattern", "value", "expected"),
    [
        ("El {x}", "11 %", "L’11 %"),
        ("el {x}", "12 %", "el 12 %"),
        ("des del {x}", "1 de març", "des de l’1 de març"),
        ("fins al {x}", "11 de març", "fins a l’11 de març"),
        ("dividida pel {x}", "1,5 %", "dividida per l’1,5 %"),
        ("el model {x}", "«Arbre»", "el model «Arbre»"),
        ("l’interval de {x}", "el model triat", "l’interval del model triat"),
        ("llista de {x}", "elements", "llista d’elements"),
        ("en lloc de {x}", "«el de ara»", "en lloc d’«el de ara»"),
    ],
)
def test_the_word_before_a_value_fits_it(pattern, value, expected):
    assert fill_in_catalan(pattern, {"x": value}) == expected


@pytest.mark.parametrize(
    ("message", "low", "high", "expected"),
    [
        ("{low} to {high}", "11 %", "28 %", "de l’11 % al 28 %"),
        ("{low} to {high}", "11 €", "28 €", "d’11 € a 28 €"),
        ("between {low} and {high}", "5 %", "11 %", "entre el 5 % i l’11 %"),
        ("between {low} and {high}", "5 €", "11 €", "entre 5 € i 11 €"),
    ],
)
def test_a_percentage_takes_an_article_and_money_does_not(message, low, high, expected):
    assert say(message, low=low, high=high) == expected


@pytest.mark.parametrize(
    ("verb", "choice", "instruction", "column"),
    [
        ("confirmar", "quins casos cal confirmar", "confirmar els casos", "confirmar"),
        ("trucar a", "a quins casos cal trucar", "trucar als casos", "trucar"),
        ("prescindir de", "de quins casos cal prescindir", "prescindir dels casos", "prescindir"),
        ("actuar sobre", "sobre quins casos cal actuar", "actuar sobre els casos", "actuar"),
    ],
)
def test_a_verb_may_end_in_a_preposition(verb, choice, instruction, column):
    headline = say("Use {option} to choose which {units} to {verb} and which to review.", option="«m»", verb=verb)
    assert headline.endswith(f"triar {choice} i quins cal revisar.")
    assert say("{Verb} the {units} that it flags.", verb=verb) == f"Cal {instruction} que marqui."
    assert say("Flagged (to {verb} or review)", verb=verb) == f"Marcats (per {column} o revisar)"
