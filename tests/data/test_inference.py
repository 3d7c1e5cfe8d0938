import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from report.errors import InputError

NAN = np.nan


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["0.910", "1.234"], [0.91, 1.234]),
        (["12,50 €", "3 €", "0"], [12.5, 3, 0]),
        (["12,3 %", "100%"], [0.123, 1]),
        (["(300)", "−2", "7-", "+1"], [-300, -2, -7, 1]),
        (["1 234 567", "12,34,567"], [1234567, 1234567]),
        (["1e-3", "2,5E+2"], [0.001, 250]),
        (["1", "NA", "-", "?", "#DIV/0!", "", " "], [1, NAN, NAN, NAN, NAN, NAN, NAN]),
        (["TRUE", "false", "NA"], [1, 0, NAN]),
    ],
)
def test_numbers(cells, texts, expected):
    assert_array_equal(cells(*texts).numbers("x"), expected)


def test_a_decimal_after_many_whole_numbers_keeps_its_fraction(cells):
    assert cells(*["3"] * 30_000, "2.6").numbers("x")[-1] == 2.6


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_mark_that_may_be_either_is_refused_until_a_key_settles_it(load, delimiter):
    text = f"key{delimiter}x\nk{delimiter}950\nk{delimiter}1.234\n"
    with pytest.raises(InputError, match=r"column 'x', row 3 .*'1\.234'.*decimal = "):
        load(text).column("x")
    assert load(text, decimal=".").numbers("x")[1] == 1.234
    assert load(text, decimal=",").numbers("x")[1] == 1234


@pytest.mark.parametrize(("other", "expected"), [("0,5", 1234), ("0.5", 1.234)])
def test_another_column_settles_the_mark_even_when_it_is_not_loaded(load, other, expected):
    assert load(f"x;y\n1.234;{other}\n", ["x"]).numbers("x")[0] == expected


@pytest.mark.parametrize("word", ["unknown", "about 12", "12 kg"])
def test_a_stray_word_among_numbers_is_named_with_its_row(cells, word):
    with pytest.raises(InputError, match=f"column 'x', row 4 of table.csv: '{word}' is not a number"):
        cells("1.5", "2.5", word, "3.5", "8").column("x")


@pytest.mark.parametrize("texts", [["5 €", "6 €", "$7"], ["5%", "6%", "0.07"]])
def test_mixed_units_are_refused(cells, texts):
    with pytest.raises(InputError, match=r"row 4.*a different unit"):
        cells(*texts).column("x")


def test_an_infinite_number_is_refused_unless_its_row_is_left_out(cells):
    table = cells("1", "-inf", "2")
    with pytest.raises(InputError, match=r"row 3.*'-inf' is infinite"):
        table.numbers("x")
    assert_array_equal(table.take([0, 2]).numbers("x"), [1, 2])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["007", "7", "10"], ["007", "7", "10"]),
        (["2", "10", "007", "other"], ["2", "10", "007", "other"]),
        (["9007199254740993", "9007199254740992"], ["9007199254740993", "9007199254740992"]),
        (["NA", "EU", "None", "NULL"], ["NA", "EU", "None", None]),
        (["Yes", "yes ", "yes", "no", "NA"], ["yes", "yes", "yes", "no", None]),
        (["L'Alt", "L’Alt", "L'Alt", "Vic"], ["L'Alt", "L'Alt", "L'Alt", "Vic"]),
        (["Móra", "Mo\u0301ra"], ["Móra", "Móra"]),
    ],
)
def test_text_stays_text(cells, texts, expected):
    table = cells(*texts)
    assert table.kind("x") == "text"
    assert [None if pd.isna(label) else label for label in table.labels("x")] == expected


def test_numbers_as_labels(cells):
    assert list(cells("1.0", "-1", "1", "0.50").labels("x")) == ["1", "-1", "1", "0.5"]


def test_padded_numbers_serve_where_numbers_are_asked_for(cells):
    assert_array_equal(cells("01", "02", "52").times("x"), [1, 2, 52])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("31/01/2026 14:05", "2026-01-31T14:05"),
        ("1/31/26 2:05 PM", "2026-01-31T14:05"),
        ("2026-01-31T01:00:00+02:00", "2026-01-31T01:00"),
        ("03.04.2026", "2026-04-03"),
        ("3 de març de 2026", "2026-03-03"),
        ("31-ene-2026", "2026-01-31"),
        ("2026-02", "2026-02-01"),
        ("2026 Q2", "2026-04-01"),
        ("2026-W01", "2025-12-29"),
    ],
)
def test_dates(cells, text, expected):
    assert cells(text).times("x")[0] == np.datetime64(expected)


def test_a_date_that_may_be_either_is_refused_until_a_key_settles_it(cells):
    with pytest.raises(InputError, match=r"column 'x', row 2 .*'03/04/2026'.*date_format"):
        cells("03/04/2026", "05/04/2026").column("x")
    assert cells("03/04/2026", date_format="%d/%m/%Y").times("x")[0] == np.datetime64("2026-04-03")
    assert cells("03/04/2026", date_format="%m/%d/%Y").times("x")[0] == np.datetime64("2026-03-04")
    assert cells("20260403", date_format="%Y%m%d").times("x")[0] == np.datetime64("2026-04-03")


@pytest.mark.parametrize(
    ("odd", "message"), [("01/31/2026", "other way round"), ("soon", "not a date"), ("31/02/2026", "not a date")]
)
def test_a_stray_among_dates_is_named_with_its_row(cells, odd, message):
    with pytest.raises(InputError, match=f"row 5 .*{message}"):
        cells("13/01/2026", "14/01/2026", "15/01/2026", odd).column("x")
