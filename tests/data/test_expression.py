import math
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from report import limits
from report.config.source import Source
from report.data import parse_expression, read_source
from report.errors import InputError

ORDERS = read_source(
    Source(
        frame=pd.DataFrame(
            {
                "amount": [100, 400, None, 300],
                "unit price (€)": [1, 2, 3, 0],
                "region": ["North", "NA", "south ", None],
                "shop": ["007", "010", "007", "123"],
                "gift": [True, False, None, True],
                "ordered": ["2026-01-31", "2026-02-01", "2026-03-01", None],
                "note": [None] * 4,
            }
        )
    )
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("amount > 300", [1]),
        ("100 < Amount <= 300", [3]),
        ("not amount > 300", [0, 3]),
        ("amount > 300 or region == 'south'", [1, 2]),
        ("amount is None", [2]),
        ("region is not null AND gift", [0]),
        ("region in ['north', \"NA\"]", [0, 1]),
        ("region not in ('North')", [1, 2]),
        ("region = 'West'", []),
        ("shop == '007'", [0, 2]),
        ("shop > 9", [1, 3]),
        ("not gift", [1]),
        ("gift == true", [0, 3]),
        ("ordered >= '2026-02-01'", [1, 2]),
        ("ordered < 2026-02-01", [0]),
        ("`unit price (€)` * 100 <> amount", [1, 3]),
        ("note == 'x' or note is not None", []),
        ("true", [0, 1, 2, 3]),
    ],
)
def test_conditions(text, rows):
    assert list(np.flatnonzero(parse_expression(text).mask(ORDERS))) == rows


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("8 + 0.1 * amount", [18, 48, np.nan, 38]),
        ("amount / `unit price (€)`", [100, 200, np.nan, np.nan]),
        ("5 + 25 * (amount > 300)", [5, 30, np.nan, 5]),
        ("amount ** 0", [1, 1, np.nan, 1]),
        ("-2 ** 2", [-4] * 4),
        ("9 ** 9 ** 9", [np.nan] * 4),
    ],
)
def test_numbers(text, expected):
    assert_array_equal(parse_expression(text).numbers(ORDERS), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends where"),
        ("amount >", "ends where"),
        ("amont > 1", "Did you mean 'amount'"),
        ("amount > 1 & gift", 'Write the word "and"'),
        ("amount > 0,5", "decimals with a point"),
        ("region == 'North", "closing quotation mark"),
        ("region == 'Nort'", "Did you mean 'North'"),
        ("region == North", "'North' is not in"),
        ("'amount' > 3", "backticks"),
        ("amount", "not a condition"),
        ("amount == 'many'", "holds numbers"),
        ("shop == 7", "written in 'quotes'"),
        ("ordered > '03/04/2026'", "not clearly a date"),
        ("ordered + 1 > 2", "is a date"),
        ("__import__('os').system('true')", "The functions are"),
        ("amount.__class__ > 1", "is not in"),
        ("amount[0] > 1", "at character 7"),
        ("(" * 51 + "gift" + ")" * 51, "nested more than 50"),
        ("not " * 2000 + "gift", "nested more than 50"),
        ("1 + " * limits.MAX_EXPRESSION_CHARACTERS, "the limit is 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_expression(text).mask(ORDERS)


def test_expressions_at_the_limits_work():
    assert parse_expression("(1 + " * 50 + "1" + ")" * 50).numbers(ORDERS)[0] == 51
    assert parse_expression("+".join(["1"] * 5000)).numbers(ORDERS)[0] == 5000


def test_an_expression_lists_its_columns():
    assert parse_expression("b > 1 and (`a b` in [c, 'd'] or b is None)").columns == ("b", "a b", "c")


def arithmetic(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(["a", "b", "2.0", "0.5", "3.", "1e1"])
    form = rng.choice(["{} + {}", "{}-{}", "{} * {}", "{}/{}", "{} // {}", "{} % {}", "-{}", "({})", "{} ** 2.0"])
    return form.format(arithmetic(rng, depth - 1), arithmetic(rng, depth - 1))


def condition(rng, depth):
    if not depth or rng.random() < 0.2:
        form = rng.choice(["{} < {}", "{} == {}", "{} != {}", "{} >= {} > {}", "{} in [{}, {}]", "{} not in [{}]"])
        return form.format(*(arithmetic(rng, 2) for _ in range(3)))
    form = rng.choice(["{} and {}", "{} or {}", "not {}", "({})"])
    return form.format(condition(rng, depth - 1), condition(rng, depth - 1))


@pytest.mark.parametrize("draw", [arithmetic, condition])
def test_precedence_and_values_are_pythons(draw):
    rng, compared = random.Random(0), 0
    rows = [{"a": a, "b": b} for a in (-3.0, 2.0, 0.25) for b in (2.0, -0.5, 8.0)]
    table = read_source(Source(frame=pd.DataFrame(rows)))
    for text in (draw(rng, 4) for _ in range(300)):
        for row, found in zip(rows, parse_expression(text).numbers(table), strict=True):
            with suppress(ZeroDivisionError, OverflowError):
                expected = float(eval(text, {}, row))
                # Python may skip, by a short circuit, the division that leaves this row unknown.
                if math.isfinite(expected) and not (draw is condition and math.isnan(found)):
                    assert found == pytest.approx(expected), text
                    compared += 1
    assert compared > 2000


WORDS = [
    *("amount", "region", "shop", "gift", "ordered", "note", "1", "007", "'x'", "''", "'2026-02-01'", "None", "true"),
    *("and", "or", "not", "in", "is", "==", "<", "+", "-", "/", "**", "(", ")", "[", "]", ","),
]
VALUES, SYMBOLS = st.sampled_from(WORDS[:13]), st.sampled_from(WORDS[13:24])


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    st.text(max_size=12)
    | st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join)
    | st.tuples(VALUES, SYMBOLS, VALUES, SYMBOLS, VALUES).map(" ".join)
    | st.tuples(VALUES, SYMBOLS, VALUES).map(" ".join)
)
def test_any_text_gives_a_value_for_each_row_or_a_message(text):
    for reading in ("mask", "numbers", "values"):
        with suppress(InputError):
            assert len(getattr(parse_expression(text), reading)(ORDERS)) == len(ORDERS)
