"""The check `output_mismatch`: how often it finds a misread output, and how often it fails an honest one."""

import numpy as np
import pandas as pd

from tests.benchmarks.simulations.lines import Line
from tests.support import study_results
from tests.worlds.outputs import GRADES, claims, graded, repairs

_AMOUNT = {"kind": "regression"}
_RATE = {"kind": "regression", "loss": "poisson", "exposure": "years"}
_COUNT = {"kind": "regression", "loss": "poisson"}
_TEN = {"shares": [0.1] * 10, "labels": list("abcdefghij")}
_SKEWED = (0.85, 0.1, 0.05)


def _numbers(world, distort, keys=_AMOUNT, **settings):
    """Return a function that draws a study of the column `out`, which `distort` makes from the table."""

    def draw(rng):
        table = world(rng, **settings)
        return table.assign(out=distort(table, rng)).drop(columns="p"), keys | {"models": {"m": {"column": "out"}}}

    return draw


def _probabilities(read_as, **settings):
    """Return a function that draws a study in which the classes' columns are read as these labels."""

    def draw(rng):
        labels = settings.get("labels", GRADES)
        columns = {label: f"p_{true}" for label, true in zip(read_as, labels, strict=True)}
        return graded(rng, **settings), {"models": {"m": {"column": columns}}}

    return draw


def _labels(relabel, **settings):
    def draw(rng):
        table = graded(rng, **settings)
        return table.assign(label=relabel(table, rng)), {"models": {"m": {"column": "label"}}}

    return draw


def _log(table, rng):
    return np.log(table["p"])


def _noisy(factor, spread):
    return lambda table, rng: factor * table["p"] * rng.lognormal(-(spread**2) / 2, spread, len(table))


def _changes(rng, drift=0.0):
    """Return a target of both signs, whose level has moved by `drift` since the model was trained."""
    signal = rng.normal(0, 0.6, 1000)
    return pd.DataFrame({"y": signal + drift + rng.normal(0, 0.8, 1000), "p": signal})


def _with_other_columns(rng):
    """Return amounts beside 30 positive columns, of which one tells what the model misses."""
    table = repairs(rng)
    others = {f"x{k}": rng.lognormal(rng.uniform(-1, 1), 0.3, len(table)) for k in range(29)}
    return table.assign(missed=1.4 * table["y"] / table["p"] * rng.lognormal(0, 0.2, len(table)), **others)


def _forecast(distort):
    def draw(rng):
        t = np.arange(156)
        level = 200 + 60 * np.sin(2 * np.pi * t / 52)
        table = pd.DataFrame({"t": t, "y": level + rng.normal(0, 15, len(t)), "out": distort(level)})
        keys = {"kind": "forecast", "time": "t", "season": 52, "horizon": 13}
        return table, keys | {"models": {"m": {"column": "out"}}}

    return draw


def _alphabetical(table, rng):
    return table["label"].map(dict(zip(GRADES, sorted(GRADES), strict=True)))


# Beside each, what the printed line must hold.
MISREAD = {
    "a logarithm, 1,000 rows": (_numbers(repairs, _log), '"exp(out)"'),
    "a logarithm, 100 rows": (_numbers(repairs, _log, rows=100), '"exp(out)"'),
    "a logarithm, weak model, long tail": (_numbers(repairs, _log, rows=3000, noise=1.2), '"exp(out)"'),
    "a logarithm, gamma loss": (_numbers(repairs, _log, _AMOUNT | {"loss": "gamma"}, noise=0.8), '"exp(out)"'),
    "a logarithm, costs of 1 to 9": (
        _numbers(repairs, _log, _AMOUNT | {"costs": {"over": 1, "under": 9}}),
        '"exp(out)"',
    ),
    "a logarithm, forecast": (_forecast(np.log), '"exp(out)"'),
    "log(1 + y) of counts": (_numbers(claims, lambda t, _: np.log1p(t["p"] * t["years"]), rate=10), "exp(out) - 1"),
    "a logarithm to base 10": (_numbers(repairs, lambda t, _: np.log10(t["p"])), "10 ** out"),
    "a square root": (_numbers(repairs, lambda t, _: t["p"] ** 0.5), "out ** 2"),
    "thousands": (_numbers(repairs, lambda t, _: t["p"] / 1000), "out * 1000"),
    "standardised": (_numbers(repairs, lambda t, _: (t["p"] - t["y"].mean()) / t["y"].std()), " + "),
    "a total read as a rate": (_numbers(claims, lambda t, _: t["p"] * t["years"], _RATE), "out / years"),
    "a rate read as a total": (_numbers(claims, lambda t, _: t["p"], _COUNT), "out * years"),
    "a rate times a booster's base score": (_numbers(claims, lambda t, _: 0.15 * t["p"], _RATE), "out * "),
    "classes in alphabetical order": (_probabilities(sorted(GRADES)), 'low = "p_low", medium = "p_medium"'),
    "the same, 100 rows": (_probabilities(sorted(GRADES), rows=100), 'low = "p_low", medium = "p_medium"'),
    "the same, weak model": (_probabilities(sorted(GRADES), separation=0.5), 'low = "p_low", medium = "p_medium"'),
    "the same, 85% in one class": (
        _probabilities(sorted(GRADES), shares=_SKEWED),
        'low = "p_low", medium = "p_medium"',
    ),
    "the same, labels only": (_labels(_alphabetical), ""),
    "two neighbours of ten classes swapped": (_probabilities("abcedfghij", separation=3, **_TEN), 'd = "p_d"'),
}

# The correctly read model barely beats a constant here, so these have no bound.
FAINT = {
    "a logarithm, weak model, long tail, 300 rows": (_numbers(repairs, _log, rows=300, noise=1.2), '"exp(out)"'),
    "a total read as a rate, 150 claims": (
        _numbers(claims, lambda t, _: t["p"] * t["years"], _RATE, rows=1000),
        "out / years",
    ),
    "alphabetical order, weak model, 200 rows": (
        _probabilities(sorted(GRADES), separation=0.5, rows=200),
        'low = "p_low", medium = "p_medium"',
    ),
}

HONEST = {
    "noise": _numbers(repairs, lambda t, rng: rng.permutation(t["p"])),
    "noise at a thirtieth of the level": _numbers(repairs, lambda t, rng: np.log(rng.permutation(t["p"]))),
    "30% too low, noisy": _numbers(repairs, _noisy(0.7, 0.5)),
    "30% too low, beside 30 other columns": _numbers(_with_other_columns, _noisy(0.7, 0.2)),
    "30% too high, values near 1": _numbers(repairs, _noisy(1.3, 0.5), median=1.5),
    "half the level, values near 1": _numbers(repairs, _noisy(0.5, 0.3), median=1.5),
    "overfitted, counts": _numbers(claims, _noisy(0.5, 1.2), rate=4),
    "the 95% quantile, costs of 1 to 19": _numbers(
        repairs, _noisy(np.exp(1.645), 0), _AMOUNT | {"costs": {"over": 1, "under": 19}}, noise=1
    ),
    "the 5% quantile, costs of 19 to 1": _numbers(
        repairs, _noisy(np.exp(-1.645), 0), _AMOUNT | {"costs": {"over": 19, "under": 1}}, noise=1
    ),
    "a median, long tail": _numbers(repairs, _noisy(1, 0), _AMOUNT | {"loss": "squared"}, noise=1.3),
    "both signs, shrunk a hundredfold": _numbers(_changes, lambda t, _: t["p"] / 100),
    "both signs, the level has moved": _numbers(_changes, lambda t, _: t["p"], drift=1.5),
    "a rate 30% too low": _numbers(claims, _noisy(0.7, 0.3), _RATE),
    "a rate 30% too high": _numbers(claims, _noisy(1.3, 0.3), _RATE),
    "claims that grow with the root of the exposure": _numbers(claims, _noisy(1, 0.3), _RATE, power=0.5),
    "a forecast 30% too low": _forecast(lambda level: 0.7 * level),
    "classes: a model that knows next to nothing": _probabilities(GRADES, separation=0.05, rows=200),
    "classes: ten, weak model": _probabilities(_TEN["labels"], separation=0.3, rows=300, **_TEN),
    "classes: probabilities a grade too high": _probabilities(GRADES, shift=1),
    "classes: labels a grade too high": _labels(lambda t, _: t["label"], shift=1, separation=2.5),
    "classes: labels that favour a rare class": _labels(
        lambda t, _: t["label"].mask(t["p_high"] > 0.002, "high"), shares=_SKEWED
    ),
}


def _finding(draw, seed):
    table, keys = draw(np.random.default_rng(seed))
    return study_results(table, seed=seed, **keys).findings["output_mismatch"]


def found(setting, studies):
    draw, expected = (MISREAD | FAINT)[setting]
    findings = [_finding(draw, seed) for seed in range(studies)]
    lines = [finding.measured["models"][0]["line"] or "" for finding in findings if finding.status == "failed"]
    remark = f"the right line in {sum(expected in line for line in lines) / studies:.0%}" if expected else ""
    least = 0.9 if setting in MISREAD else None
    return Line("output_mismatch found", setting, len(lines) / studies, least=least, remark=remark)


def left_alone(setting, studies):
    share = np.mean([_finding(HONEST[setting], seed).status == "failed" for seed in range(studies)])
    return Line("output_mismatch, wrongly", setting, share, most=0.02)
