"""The words that the translator fills in for itself: the user's nouns and verbs, and the elision of Catalan."""

import pytest

from report.language import Translator
from report.results import Noun
from report.tasks.registry import task_of
from tests.support import scored_table, study_results


@pytest.fixture(scope="module")
def study():
    return study_results(scored_table(300), models={"m": {"column": "p", "threshold": 0.3}})


def translator(study, language="en", **changes):
    return Translator(language, "EUR").for_study(study.replace(**changes), task_of(study))


@pytest.mark.parametrize(
    "value",
    ["1 dia", "1,5", "11", "11.000 €", "1.000.000 €", "1.250.000 €", "«Arbre»", "hores", "Índex", "usuaris", "illes"],
)
def test_catalan_elides_de_before_a_vowel(value):
    assert Translator("ca", "EUR")("més de {value}", value=value) == f"més d’{value}"
    assert Translator("es", "EUR")("más de {value}", value=value) == f"más de {value}"


@pytest.mark.parametrize(
    "value", ["10", "110", "1.000 €", "1.100", "1.000.000.000 €", "«Bosc»", "comandes", "iogurts", "hienes", ""]
)
def test_catalan_keeps_de_before_a_consonant(value):
    assert Translator("ca", "EUR")("més de {value}", value=value) == f"més de {value}"


def test_catalan_elides_de_before_the_users_noun_but_not_within_a_word(study):
    say = translator(study, "ca", unit={"ca": Noun(one="avaria", other="avaries", gender="f")})
    assert say("De {units} de {unit}, perquè fallen onde {units}") == "D’avaries d’avaria, perquè fallen onde avaries"


def test_any_message_may_use_the_verbs(study):
    message = "{Verb} one {unit}, and {pass_verb} the rest."
    assert translator(study)(message) == "Act on one case, and take no action on the rest."
    say = translator(study, actions={"act": "send an SMS to", "pass": {"en": "skip"}})
    assert say(message) == "Send an SMS to one case, and skip the rest."
    assert (say("Act"), say("Let pass")) == ("Send an SMS to", "Skip")
