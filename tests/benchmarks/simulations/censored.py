"""Outcomes that take time: studies with censored rows, and the check for outcomes that have not happened yet."""

from functools import cache

import numpy as np

from tests.benchmarks.simulations.lines import Line, wrong_adoptions
from tests.support import study_results
from tests.worlds.follow_up import TARGET, cohort, dated_outcomes

_COSTS = {"false_positive": 4, "false_negative": 6}
_RARE_COSTS = {"false_positive": 1, "false_negative": 8}
_BY_QUARTER = {"period": {"column": "opened", "every": "quarter"}}

# Each has the number of rows, the keys of `cohort`, the costs and the study's other keys.
COHORTS = {
    "700 rows, 55% censored": (700, {"level": -0.3, "longest": 40, "leaving": 0.015}, _COSTS, {}),
    "3,000 rows, 10% positives, 76% censored": (3000, {"level": -2.6, "longest": 32}, _RARE_COSTS, {}),
    "4,000 rows by quarter, the newest half pending": (4000, {"level": -0.3}, _COSTS, _BY_QUARTER),
}


def _threshold(costs):
    return costs["false_positive"] / sum(costs.values())


def _censored_study(table, costs, **keys):
    columns = ["p", "event", "months", *(["opened"] if "period" in keys else [])]
    models = {"model": {"column": "p", "threshold": _threshold(costs)}}
    return study_results(table[columns], target=TARGET, costs=costs, models=models, **keys)


@cache
def _true_values(setting):
    """Return the saving per case over doing nothing, the AUC and the Brier score, from the true probabilities."""
    _, world, costs, _ = COHORTS[setting]
    p = np.sort(cohort(np.random.default_rng(10**6), 10**6, **world)["p"].to_numpy())
    gains = p * costs["false_negative"] - (1 - p) * costs["false_positive"]
    return {
        "saving": gains.clip(0).mean(),
        "AUC": p @ np.cumsum(1 - p) / (p.sum() * (1 - p).sum()),
        "Brier score": (p * (1 - p)).mean(),
    }


def covered(setting, studies):
    """The coverage of three intervals, and from the same studies the power and the false alarms of the assumption."""
    rows, world, costs, keys = COHORTS[setting]
    true_values = _true_values(setting)
    holds = {name: [] for name in true_values}
    adopted, alarmed = [], []
    for seed in range(studies):
        study = _censored_study(cohort(np.random.default_rng(seed), rows, **world), costs, **keys)
        model = study.models["model"]
        estimates = {
            "saving": model.savings["flag_none"].times(1 / study.rows.n_test_cases),
            "AUC": model.test["auc"],
            "Brier score": model.test["brier"],
        }
        for name, estimate in estimates.items():
            holds[name].append(estimate.low <= true_values[name] <= estimate.high)
        adopted.append(study.advice.action == "adopt")
        alarmed.append("censoring_uneven" in study.raised_codes)
    return [
        *(Line(f"{name} covered", setting, np.mean(held), least=0.92) for name, held in holds.items()),
        Line("adopted, rightly", setting, np.mean(adopted), least=0.8),
        Line("censoring_uneven, wrongly", setting, np.mean(alarmed), most=0.05),
    ]


def wrongly_adopted(setting, studies):
    """The score is noise, and the rate of positives is the threshold, so that all options cost the same."""
    adopted = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        table = cohort(rng, 700, level=np.log(0.4 / 0.6), spread=0, longest=40, leaving=0.015)
        study = _censored_study(table.assign(p=rng.uniform(0.1, 0.7, len(table))), _COSTS)
        adopted.append(study.advice.action == "adopt")
    return wrong_adoptions("wrong adopt", setting, adopted)


def uneven_found(setting, studies):
    raised = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        table = cohort(rng, 3000)
        leaves_after = rng.exponential(40 / np.exp(table["x"]))
        table["event"] *= table["months"] <= leaves_after
        table["months"] = np.minimum(table["months"], leaves_after)
        raised.append("censoring_uneven" in _censored_study(table, _COSTS).raised_codes)
    return Line("censoring_uneven found", setting, np.mean(raised), least=0.9)


def _ramp(months, floor=0.0, flat=0.0):
    """Return a rate that is `floor` for the newest `flat` months, and rises evenly to 1 at an age of `months`."""
    return lambda age, rng: np.interp(age, [flat, months], [floor, 1])


def _monthly_shocks(age, rng, spread):
    return rng.lognormal(-(spread**2) / 2, spread, 48)[age.astype(int)]


# Each has the number of rows and the factor on the rate at each age.
IMMATURE = {
    "20,000 rows, outcomes spread over 24 months": (20_000, _ramp(24, 0.04)),
    "20,000 rows, the same with monthly shocks of 20%": (
        20_000,
        lambda age, rng: _ramp(24, 0.04)(age, rng) * _monthly_shocks(age, rng, 0.2),
    ),
    "20,000 rows, a mean delay of 3 months": (20_000, lambda age, rng: -np.expm1(-age / 3)),
    "20,000 rows, none in the first 3 months, all by 12": (20_000, _ramp(12, flat=3)),
    "20,000 rows, outcomes never stop coming": (20_000, _ramp(48)),
    "3,000 rows, outcomes spread over 24 months": (3000, _ramp(24, 0.04)),
}
MATURE = {
    "steady, 1,000 rows": (1000, lambda age, rng: 1),
    "monthly shocks of 50%": (20_000, lambda age, rng: _monthly_shocks(age, rng, 0.5)),
    "a season that ends at a tenth of its peak": (20_000, lambda age, rng: 1.1 - 0.9 * np.cos(age * np.pi / 6)),
    "the scores slide to zero too": (20_000, _ramp(24)),
}
REAL_FALLS = {
    "the rate drops to 30% for 9 months": (20_000, _ramp(9.01, 0.3, flat=9)),
    "the rate drops to 15% for 9 months": (20_000, _ramp(9.01, 0.15, flat=9)),
    "the rate falls to 20% and stays for 9 months": (20_000, _ramp(15, 0.2, flat=9)),
    "the rate slides to 40% over 24 months": (20_000, _ramp(24, 0.4)),
    "the rate drops to 30% for 9 months, 3,000 rows": (3000, _ramp(9.01, 0.3, flat=9)),
}


def _live_studies(setting, worlds, studies):
    rows, factor = worlds[setting]
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        table = dated_outcomes(rng, rows, lambda age, rng=rng: factor(age, rng), scores_know="scores" in setting)
        live = {"live": {"column": "p", "threshold": _threshold(_RARE_COSTS)}}
        yield study_results(table, costs=_RARE_COSTS, baselines=live, incumbent="live", **_BY_QUARTER)


def _shares_failed_and_warned(results):
    statuses = np.array([study.findings["outcomes_immature"].status for study in results])
    return np.mean(statuses == "failed"), np.mean(statuses == "warning")


def immature_found(setting, studies):
    failed, warned = _shares_failed_and_warned(_live_studies(setting, IMMATURE, studies))
    least = 0.9 if IMMATURE[setting][0] > 3000 else None
    return Line("outcomes_immature raised", setting, failed + warned, least=least, remark=f"fails {failed:.0%}")


def mature_left_alone(setting, studies):
    failed, warned = _shares_failed_and_warned(_live_studies(setting, MATURE, studies))
    return Line("immature, wrongly", setting, failed + warned, most=0.05, remark=f"fails {failed:.0%}")


def real_fall_reported(setting, studies):
    results = list(_live_studies(setting, REAL_FALLS, studies))
    failed, warned = _shares_failed_and_warned(results)
    declined = np.mean(["decline" in study.advice.attention and study.advice.action != "mend" for study in results])
    remark = f"warns {warned:.0%}, decline reported {declined:.0%}"
    return Line("real fall taken for delay", setting, failed, most=0.05, remark=remark)
