import numpy as np
import pytest

from report.language.formats import Formats, round_estimate
from report.language.translator import Translator
from report.results.base import Estimate


def plain(text):
    return text.replace("\u00a0", " ")


@pytest.mark.parametrize(
    ("language", "currency", "value", "expected"),
    [
        ("en", "EUR", 1205, "€1,205"),
        ("ca", "EUR", 1205, "1.205 €"),
        ("es", "EUR", 1205.4, "1.205 €"),
        ("en", "USD", -2.5, "−$2.50"),
        ("en", "CHF", 12, "CHF 12"),
        ("es", "JPY", 950, "950 JPY"),
        ("en", "KWD", 1.234, "KWD 1.234"),
        ("ca", "EUR", 0.0042, "0,0042 €"),
        ("en", "EUR", -0.0, "€0"),
    ],
)
def test_money(language, currency, value, expected):
    assert plain(Formats(language, currency).money(value)) == expected


@pytest.mark.parametrize(
    ("value", "expected"), [(0.871, "87.1%"), (0.25, "25%"), (0.00004, "0.004%"), (0.99996, "99.996%"), (0, "0%")]
)
def test_a_share_never_reads_as_none_or_all_unless_it_is(value, expected):
    assert Formats("en", "EUR").share(value) == expected


def test_a_threshold_keeps_every_digit():
    assert Formats("ca", "EUR").exact(0.1234567891) == "0,1234567891"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ((6123.4, 4211.0, 8036.8), (6100, 4200, 8100)),
        ((6123.4, 1211.0, 11036.8), (6100, 1200, 11100)),
        ((6123.4, 6101.2, 6145.6), (6123, 6101, 6146)),
        ((4000.0, 12.3, 7987.7), (4000, 10, 8000)),
        ((0.456, -0.212, 1.124), (0.5, -0.3, 1.2)),
    ],
)
def test_money_is_rounded_to_what_its_interval_supports_and_the_interval_only_widens(given, expected):
    short = round_estimate(Estimate(value=given[0], low=given[1], high=given[2]))
    assert (short.value, short.low, short.high) == expected


@pytest.mark.parametrize(
    ("language", "expected"), [("en", "31 Jan 2026"), ("ca", "31 de gen. del 2026"), ("es", "31 ene 2026")]
)
def test_dates(language, expected):
    assert Formats(language, "EUR").moment("2026-01-31") == expected


@pytest.mark.parametrize(
    ("low", "expected"), [("1", "d’1 a"), ("11", "d’11 a"), ("1.000", "de 1.000 a"), ("12", "de 12 a")]
)
def test_catalan_elides_before_numbers_that_are_read_with_a_vowel(low, expected):
    say = Translator("ca", "EUR")
    assert expected in say("{low} to {high}", low=low, high="5.000")


def test_braces_in_the_users_words_are_not_placeholders():
    say = Translator("es", "EUR")
    assert say("Decisions of {model}", model=say.quoted_label("{units} {0}")) == "Decisiones de «{units} {0}»"


def test_rounding_moves_no_end_by_over_a_tenth_of_the_width():
    for low, width in np.random.default_rng(0).lognormal(3, 4, (500, 2)):
        short = round_estimate(Estimate(value=low + width / 2, low=low, high=low + width))
        assert max(abs(short.low - low), abs(short.high - low - width)) <= 0.1001 * width
