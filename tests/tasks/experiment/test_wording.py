"""What the documents say about an experiment, against figures that are worked out from the table itself."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

import report
from report.render.outline import build_outline
from report.render.parts import ReportTable, numeric_value
from report.tasks.registry import task_of

N_CUSTOMERS = 6000
VOUCHERS = {
    "kind": "experiment",
    "target": "bought",
    "acted": "voucher",
    "costs": {"action": 3, "outcome": -45},
    "unit": ["customer", "customers"],
    "positive_unit": ["purchase", "purchases"],
    "actions": {"act": "send a voucher to"},
    "models": {"m": {"column": "score", "threshold": 0.5}},
}
OFFERS = VOUCHERS | {
    "acted": "offer",
    "control": "none",
    "actions": {},
    "costs": {"action": {"gift": 4, "discount": 2}, "outcome": -45},
    "models": {"m": {"column": "pick"}},
}


def vouchers(*, high_scores=0.0, everyone=0.0):
    """Return a trial in which a voucher adds so much to the chance of buying of high scorers, and of everyone."""
    rng = np.random.default_rng(0)
    score = rng.random(N_CUSTOMERS).round(2)
    sent = rng.random(N_CUSTOMERS) < 0.5
    bought = rng.random(N_CUSTOMERS) < 0.2 + sent * (everyone + high_scores * (score >= 0.5))
    return pd.DataFrame({"score": score, "voucher": sent.astype(int), "bought": bought.astype(int)})


def offers(*, picked=0.0, discount=0.0):
    """Return a trial in which an offer adds so much where it is the one in `pick`, and a discount for everyone."""
    rng = np.random.default_rng(0)
    offer, pick = rng.choice(["none", "gift", "discount"], (2, N_CUSTOMERS))
    lift = picked * ((offer == pick) & (offer != "none")) + discount * (offer == "discount")
    return pd.DataFrame({"offer": offer, "pick": pick, "bought": (rng.random(N_CUSTOMERS) < 0.2 + lift).astype(int)})


def page_one(table, keys, **more):
    """Return the decision page as text, without Markdown's escapes and with plain spaces."""
    return report.evaluate(table, **keys | more).markdown.replace("\\", "").replace("\u00a0", " ")


TODAY = {"incumbent": "today", "baselines": {"today": {"rule": "score < 0.5"}}}
IN_USE = {"incumbent": "today", "models": {}}


@pytest.mark.parametrize(
    ("lifts", "keys", "headline"),
    [
        ({"high_scores": 0.3, "everyone": -0.1}, {}, "Use “m” to choose which customers to send a voucher to."),
        ({"high_scores": 0.3, "everyone": -0.1}, TODAY, "Use “m” instead of “today” to choose which customers"),
        ({"everyone": 0.2}, {}, "Send a voucher to every customer."),
        ({"everyone": 0.2}, {"actions": {}}, "Apply “voucher” to every customer."),
        ({"everyone": 0.2}, {"limits": {"flagged": 0.8}}, "Send a voucher to as many customers as your limit allows"),
        ({}, {}, "Do not send a voucher to any customer."),
        ({}, TODAY | IN_USE, "Stop using “today”. Do not send a voucher to any customer."),
        (
            {"high_scores": 0.3, "everyone": -0.1},
            IN_USE | {"baselines": {"today": {"rule": "score >= 0.5"}}},
            "Keep using “today” to choose which customers to send a voucher to.",
        ),
        (
            {"high_scores": 0.5, "everyone": -0.15},
            IN_USE | {"baselines": {"today": {"column": "score", "threshold": 0.95}}, "validation": {"test": 0.5}},
            "Keep using “today” to choose which customers to send a voucher to, but move its threshold.",
        ),
    ],
)
def test_the_headline_says_what_to_do_in_the_users_verb(lifts, keys, headline):
    assert f"**{headline}" in page_one(vouchers(**lifts), VOUCHERS, **keys)


@pytest.mark.parametrize(
    ("lifts", "headline"),
    [
        ({"picked": 0.4}, "Use “m” to choose what each customer gets."),
        ({"discount": 0.2}, "Give “discount” to every customer."),
        ({}, "Take none of the actions that were tested: leave every customer with “none”."),
    ],
)
def test_with_several_arms_the_headline_names_the_arm(lifts, headline):
    assert f"**{headline}**" in page_one(offers(**lifts), OFFERS)


def test_page_one_has_the_arms_rates_the_rule_and_the_prices():
    table = vouchers(high_scores=0.3, everyone=-0.1)
    without, treated = table.groupby("voucher")["bought"].mean()
    n_picked = (table["score"] >= 0.5).sum()
    page = page_one(table, VOUCHERS, volume={"count": 2 * N_CUSTOMERS, "per": "month"})
    assert f"the rate of purchases goes from {without:.1%} to {treated:.1%}." in page
    assert "whose score from “m” is 0.5 or more." in page
    assert f"Send a voucher to {2 * n_picked:,} a month" in page
    assert f"{table['voucher'].sum():,} were picked at random for the action “voucher”" in page
    assert "Each purchase earns €45. It costs €3 to send a voucher to one customer." in page
    n_extra = 2 * N_CUSTOMERS * (treated - without)
    assert f"| Send a voucher to every customer | 12,000 | {n_extra:,.0f} |" in page


def test_page_one_has_each_arms_size_rate_and_price():
    table = offers(discount=0.2)
    sizes = table["offer"].value_counts()
    rates = table.groupby("offer")["bought"].mean()
    page = page_one(table, OFFERS)
    assert f"is {rates['none']:.1%} with “none” and {rates['discount']:.1%} with “discount”." in page
    assert all(f"{size:,} got “{arm}”" in page for arm, size in sizes.items())
    assert "The cost per customer is €2 for “discount” and €4 for “gift”." in page
    assert f"| 6,000 | 0 | {N_CUSTOMERS * (rates['discount'] - rates['none']):,.0f} |" in page


def test_a_rule_by_gain_gives_the_effect_that_covers_the_cost():
    model = {"estimator": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": 1}, "threshold": 1.5}
    table = vouchers(high_scores=0.3, everyone=-0.1)
    page = page_one(table, VOUCHERS, models={"m": model}, validation={"test": 0.5, "folds": 2})
    assert "predicts a gain of at least €1.50, after the cost." in page
    assert "a rise of at least 10 percentage points in the rate of purchases." in page  # (1.5 + 3) / 45


def test_a_reversed_score_is_stated_in_its_own_direction():
    table = vouchers(high_scores=0.3, everyone=-0.1).assign(rank=lambda rows: (100 - 100 * rows["score"]).round())
    page = page_one(table, VOUCHERS, models={"m": {"column": "rank", "reversed": True, "threshold": 50}})
    assert "is 50 or less." in page
    assert f"50 or less: Send a voucher to {(table['rank'] <= 50).mean():.0%} of the customers" in page


@pytest.mark.parametrize(
    ("acted", "name"), [("mail == 'catalogue'", "catalogue"), ("voucher == 1", "voucher"), ("voucher > 0",) * 2]
)
def test_the_action_is_named_after_its_condition(acted, name):
    table = vouchers(everyone=0.2).assign(mail=lambda rows: np.where(rows["voucher"], "catalogue", "nothing"))
    assert f"Apply “{name}” to every customer." in page_one(table, VOUCHERS, acted=acted, actions={}, features=[])


def test_a_holdout_claims_no_effect_for_rows_outside_the_draw():
    table = vouchers(high_scores=0.3).query("score >= 0.5 or voucher == 0")
    page = page_one(table, VOUCHERS, probability="0.5 * (score >= 0.5)")
    assert "If you send a voucher to customers like those in the experiment" in page
    assert f"In an experiment on {(table['score'] >= 0.5).sum():,} customers" in page


def test_the_chapter_gives_the_effect_on_one_scale_in_its_text_and_its_table(tmp_path):
    table = vouchers(everyone=0.2)
    without, treated = table.groupby("voucher")["bought"].mean()
    build = report.evaluate(table, **VOUCHERS, formats="html", output=tmp_path)
    in_text = re.search(r"is \+([\d.]+) percentage points", unescape(build.html.read_text("utf-8")))
    parts = build_outline(build.results, task_of, "en").chapters[0].parts
    rows = [row.values for part in parts if isinstance(part, ReportTable) for row in part.rows]
    (in_table,) = [values[1] for values in rows if values[0] == "Effect (percentage points)"]
    assert numeric_value(in_table) == pytest.approx(100 * (treated - without))
    assert float(in_text[1]) == pytest.approx(numeric_value(in_table), abs=0.05)
