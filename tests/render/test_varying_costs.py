"""A cost that varies by row is stated as its average over the rows that can incur it."""

import re

import numpy as np
import pytest

from tests.support import build_and_verify, page_text, scored_table, study_results

# A positive's amount is about twice a negative's.
TABLE = scored_table(3000).assign(amount=lambda rows: rows["amount"] * (1 + rows["y"]))
IS_POSITIVE = TABLE["y"] == 1
MODELS = {"m": {"column": "p"}}


def test_page_one_gives_the_average_miss_and_its_break_even_values_on_one_scale(tmp_path):
    costs = {"false_positive": 20, "false_negative": "amount"}
    built = build_and_verify(tmp_path, data=TABLE, costs=costs, models=MODELS)
    average_miss = TABLE["amount"][IS_POSITIVE].mean()
    clause = re.search(r"costs between €(\S+) and €(\S+) \(we assumed €(\S+) on average\)", built.markdown)
    low, high, assumed = (float(number.replace(",", "")) for number in clause.groups())
    assert assumed == pytest.approx(average_miss, abs=0.01)
    assert f"costs €{average_miss:.2f} on average" in page_text(built.html)

    # The results have the same range on the scale of the mean over all rows. The page rounds it inwards.
    (study,) = built.results.studies.values()
    break_even = study.break_even["false_negative"]
    factor = average_miss / TABLE["amount"].mean()
    assert [low, high] == pytest.approx([break_even.low * factor, break_even.high * factor], rel=0.1)


def test_each_cost_is_averaged_over_its_own_class_with_the_weights():
    table = TABLE.assign(weight=1 + 3 * (TABLE["region"] == "north"))
    costs = {"false_positive": "amount", "false_negative": "amount", "action": "amount / 100", "success_rate": 1}
    prices = study_results(table, costs=costs, models=MODELS, weight="weight").assumptions.costs
    for key, rows in (("false_positive", table[~IS_POSITIVE]), ("false_negative", table[IS_POSITIVE])):
        assert prices[key].mean_in_class == pytest.approx(np.average(rows["amount"], weights=rows["weight"]))
    assert prices["action"].mean_in_class is None
