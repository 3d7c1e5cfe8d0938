"""Spanish sentences are grammatical whatever fills their placeholders."""

import pytest

from report.language import Translator
from report.language.formats import NBSP
from report.results import Noun
from report.tasks.registry import task_of
from tests.support import scored_table, study_results

say = Translator("es", "EUR")


@pytest.fixture(scope="module")
def study():
    return study_results(scored_table(300), models={"m": {"column": "p", "threshold": 0.3}})


def test_only_a_percentage_takes_an_article():
    assert say("more than {low}", low=say.share(0.28)) == f"más del 28{NBSP}%"
    assert say("more than {low}", low=say.money(28)) == f"más de 28{NBSP}€"


@pytest.mark.parametrize(
    ("actions", "clause"),
    [
        ({}, "sobre qué cuentas actuar"),
        ({"act": "enviar un vale a"}, "a qué cuentas enviar un vale"),
        ({"act": "confirmar por teléfono"}, "qué cuentas confirmar por teléfono"),
    ],
)
def test_a_verbs_preposition_moves_before_the_question_word(study, actions, clause):
    study = study.replace(actions=actions, unit={"es": Noun(one="cuenta", other="cuentas", gender="f")})
    headline = say.for_study(study, task_of(study))("Use {option} to choose which {units} to {verb}.", option="«m»")
    assert headline == f"Use «m» para elegir {clause}."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("llamar a el cliente", "llamar al cliente"),
        ("intervalo de el ahorro", "intervalo del ahorro"),
        ("«Edad» y «Importe»", "«Edad» e «Importe»"),
        ("«sur» o «oeste»", "«sur» u «oeste»"),
    ],
)
def test_words_change_with_the_next_one(text, expected):
    assert say("{text}", text=text) == expected


@pytest.mark.parametrize("text", ["señala el caso", "a ella", "agua y hielo", "«x y iva»", 'where = "de el o otro"'])
def test_other_words_and_quoted_text_stay_as_they_are(text):
    assert say("{text}", text=text) == text
