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
        ({"everyone": 0.2}, {"actions": {}}, "Take the action “voucher” on every customer."),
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


def test_page_one_has_the_advised_options_result_the_rule_and_the_prices():
    table = vouchers(high_scores=0.3, everyone=-0.1)
    without, treated = table.groupby("voucher")["bought"].mean()
    n_picked = (table["score"] >= 0.5).sum()
    page = page_one(table, VOUCHERS, volume={"count": 2 * N_CUSTOMERS, "per": "month"})
    (in_table,) = re.findall(rf"\| m \| {2 * n_picked:,} \| ([\d,]+) \|", page)
    assert f"“m” adds an estimated {in_table} purchases a month, compared with “Take no action”." in page
    assert "the action did not help the other customers" in page
    assert "whose score from “m” is 0.5 or more." in page
    assert f"Send a voucher to {2 * n_picked:,} a month" in page
    assert f"{table['voucher'].sum():,} were picked at random for the action “voucher”" in page
    assert "Each purchase earns €45. It costs €3 to send a voucher to one customer." in page
    n_extra = 2 * N_CUSTOMERS * (treated - without)
    assert f"| Send a voucher to every customer | 12,000 | {n_extra:,.0f} |" in page


def test_page_one_has_each_arms_size_and_price_and_the_advised_arms_result():
    table = offers(discount=0.2)
    sizes = table["offer"].value_counts()
    rates = table.groupby("offer")["bought"].mean()
    page = page_one(table, OFFERS)
    n_extra = N_CUSTOMERS * (rates["discount"] - rates["none"])
    assert f"“m” was also tested, and is not proven better. “Always discount” adds an estimated {n_extra:,.0f} " in page
    assert all(f"{size:,} got “{arm}”" in page for arm, size in sizes.items())
    assert "The cost per customer is €2 for “discount” and €4 for “gift”." in page
    assert f"| 6,000 | 0 | {n_extra:,.0f} |" in page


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
    page = page_one(table, VOUCHERS, acted=acted, actions={}, features=[])
    assert f"Take the action “{name}” on every customer." in page


def test_a_holdout_claims_no_effect_for_rows_outside_the_draw():
    table = vouchers(high_scores=0.3).query("score >= 0.5 or voucher == 0")
    page = page_one(table, VOUCHERS, probability="0.5 * (score >= 0.5)")
    assert "The experiment included only the customers that “m” picks." in page
    assert "cannot tell how “Send a voucher to every customer” would do." in page
    assert f"In an experiment on {(table['score'] >= 0.5).sum():,} customers" in page


def test_a_holdout_that_is_wider_than_the_models_picks_is_not_named_after_it():
    table = vouchers(high_scores=0.3).query("score >= 0.3 or voucher == 0")
    page = page_one(table, VOUCHERS, probability="0.5 * (score >= 0.3)")
    assert "The experiment included only some of the customers in the data." in page


def test_the_overall_rates_are_given_only_where_they_agree_with_the_table():
    table = vouchers(everyone=0.2)
    without, treated = table.groupby("voucher")["bought"].mean()
    keys = VOUCHERS | {"costs": {"action": 30, "outcome": -45}}
    rates = f"the rate of purchases was {without:.1%} without the action and {treated:.1%} with it."
    assert f"{rates} The action helps, but too little to cover its cost." in page_one(table, keys)
    on_a_part = page_one(table, keys, models={"m": {"column": "score"}}, validation={"test": 0.5})
    assert "the rate of purchases was" not in on_a_part
    assert "compared on 3,000 of the customers in the experiment." in on_a_part


def test_an_outcome_that_got_worse_is_not_a_negative_count():
    table = vouchers(everyone=-0.1)
    without, treated = table.groupby("voucher")["bought"].mean()
    page = page_one(table, VOUCHERS)
    assert f"| 6,000 | none ({N_CUSTOMERS * (without - treated):,.0f} fewer) |" in page
    assert "the action made the outcome worse." in page


@pytest.mark.parametrize(
    ("limits", "sentence"),
    [
        ({"flagged": 0.8}, "Your limit is 80% of the customers, which is 800 a month."),
        ({"flagged": 0.8, "batch": {"column": "shop"}}, "Your limit is 80% of the customers for each value of “shop”."),
    ],
)
def test_the_limit_is_stated_in_numbers(limits, sentence):
    table = vouchers(everyone=0.2).assign(shop=np.arange(N_CUSTOMERS) % 30)
    assert sentence in page_one(table, VOUCHERS, limits=limits, volume={"count": 1000, "per": "month"})


def test_under_a_limit_no_arm_is_said_to_be_given_always():
    page = page_one(offers(discount=0.2), OFFERS, limits={"flagged": 0.8})
    assert "Give discount at random (no model: as many as the limit allows) | 4,800 |" in page
    assert "Always" not in page


def test_the_rule_names_the_groups_that_the_model_mostly_picks():
    table = vouchers(high_scores=0.3, everyone=-0.1)
    is_odd = np.arange(N_CUSTOMERS) % 2 == 1
    table = table.assign(tier=np.where(table["score"] >= 0.6, "gold", "plain"), side=np.where(is_odd, "odd", "even"))
    share_of_others = (table.query("tier == 'plain'")["score"] >= 0.5).mean()
    sentence = f"picked 100% of the customers whose “tier” is “gold”, and {share_of_others:.0%} of the others."
    assert sentence in page_one(table, VOUCHERS, segments=["side", "tier"])
    assert "In the test it picked" not in page_one(table, VOUCHERS, segments=["side"])
    assert "In the test it picked" not in page_one(table, VOUCHERS, protected=["tier"])
    # The three highest quintiles are named as one range.
    assert re.search(r"whose “score” is 0\.4\d* to 1, and", page_one(table, VOUCHERS, segments=["score"]))


def test_with_several_arms_the_rule_names_the_group_that_gets_each():
    table = offers(picked=0.4)
    is_mixed = np.arange(N_CUSTOMERS) % 10 == 0
    kind = table["pick"].map({"gift": "loyal", "discount": "thrifty", "none": "other"}).mask(is_mixed, "loyal")
    build = report.evaluate(table.assign(kind=kind), **OFFERS, segments=["kind"])
    shares = pd.crosstab(kind, table["pick"], normalize="index")
    (study,) = build.results.studies.values()
    assert {group.label: group.shares for group in study.arms.choices["kind"]} == {
        label: pytest.approx(dict(row)) for label, row in shares.iterrows()
    }
    expected = f"picked “gift” for {shares.loc['loyal', 'gift']:.0%} of the customers whose “kind” is “loyal”, and"
    assert expected in build.markdown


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
