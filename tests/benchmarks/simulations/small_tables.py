"""Small undated tables, where every row is tested and also serves to fit and to choose.

The truth is what the model to deploy saves on fresh rows, with its policy. The lines for fitted models stop
at the verdict.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from report.errors import Problems
from report.evaluation.base import Evaluation
from report.evaluation.context import build_context
from report.evaluation.deciding import price_option
from report.evaluation.selection import choose_policies_and_model
from report.evaluation.verdict import judge_option, settle_subject
from report.load import Config
from report.models.runner import Runner
from report.predictions import Rows
from report.studies import plan_studies
from tests.benchmarks.simulations.lines import Line, wrong_adoptions
from tests.support import COSTS, study_results

_FEATURES = [f"x{number}" for number in range(6)]
_FRESH_ROWS = 20_000
_CLASSIFIERS = {
    "linear": {"estimator": "sklearn.linear_model.LogisticRegression"},
    "nearest": {"estimator": "sklearn.neighbors.KNeighborsClassifier", "params": {"n_neighbors": 1}},
    "tree": {"estimator": "sklearn.tree.DecisionTreeClassifier"},
}
_REGRESSORS = {
    "linear": {"estimator": "sklearn.linear_model.LinearRegression"},
    "nearest": {"estimator": "sklearn.neighbors.KNeighborsRegressor", "params": {"n_neighbors": 1}},
    "tree": {"estimator": "sklearn.tree.DecisionTreeRegressor"},
}


@dataclass(frozen=True)
class SmallTable:
    """One of six features has the slope `effect`. The classes are even, and so are the costs of the two errors."""

    rows: int
    models: tuple[str, ...] = ("linear", "nearest", "tree")
    effect: float = 0
    kind: str = "classification"
    has_rival: bool = False
    """A baseline sees a noisy copy of that feature, and every option has the same fixed threshold."""
    test: float | None = None

    def draw(self, rng, rows):
        table = pd.DataFrame(rng.normal(size=(rows, len(_FEATURES))), columns=_FEATURES)
        signal = self.effect * table["x0"]
        if self.kind == "regression":
            return table.assign(y=signal + rng.normal(size=rows))
        y = (rng.random(rows) < expit(signal)).astype(np.int8)
        if self.has_rival:
            table["rival"] = expit(table["x0"] + rng.normal(size=rows))
        return table.assign(y=y)

    def evaluate(self, seed):
        """Return the evaluation of one table, and a function that fits a model on all its training rows."""
        is_regression = self.kind == "regression"
        estimators = _REGRESSORS if is_regression else _CLASSIFIERS
        fixed = {"threshold": 0.5} if self.has_rival else {}
        keys = {
            "kind": self.kind,
            "data": self.draw(np.random.default_rng(seed), self.rows),
            "target": "y",
            "costs": {"over": 1, "under": 1} if is_regression else {"false_positive": 1, "false_negative": 1},
            "models": {name: estimators[name] | {"preprocess": False} | fixed for name in self.models},
            "baselines": {"rival": {"column": "rival"} | fixed} if self.has_rival else {},
            "features": _FEATURES,
            "validation": {"time": False, "group": False} | ({"test": self.test} if self.test else {}),
            "keep_model": True,
        }
        config = Config(seed=seed, studies={"s": keys})
        runner = Runner(jobs=1, cache=False)
        fitted = plan_studies(config, Problems(), runner)["s"].run(runner)
        context = build_context(config.studies["s"], fitted, ())
        evaluation = Evaluation(fitted.predictions, choose_policies_and_model(fitted.predictions), context)
        return settle_subject(evaluation), fitted.load_whole_model

    def true_saving(self, evaluation, load_model, verdict, seed):
        """Return what the verdict's model saves on as many fresh rows as the test has."""
        fresh = self.draw(np.random.default_rng([seed, 1]), _FRESH_ROWS)
        model = load_model(verdict.model)
        features = fresh[_FEATURES]
        output = model.predict(features) if self.kind == "regression" else model.predict_proba(features)[:, 1]
        outputs = {verdict.model: np.asarray(output)}
        if self.has_rival:
            outputs["rival"] = fresh["rival"].to_numpy()
        rows = Rows(fresh["y"].to_numpy(), outputs)
        baseline_cost, model_cost = (
            price_option(rows, evaluation.spec, name, evaluation.policies[name]).total
            for name in (verdict.against, verdict.model)
        )
        return (baseline_cost - model_cost) / len(rows) * len(evaluation.test)


NO_BETTER = {
    "noise, 100 rows, three models": SmallTable(100),
    "noise, 1,000 rows, one nearest neighbour": SmallTable(1000, ("nearest",)),
}
WORKING = {
    "100 rows, three models": SmallTable(100, effect=1.5),
    "300 rows, a full-grown tree": SmallTable(300, ("tree",), effect=1.5),
    "200 rows, regression": SmallTable(200, ("linear",), effect=0.8, kind="regression"),
    "5,000 rows, a faint effect": SmallTable(5000, ("linear",), effect=0.22),
}
COVERED = WORKING | {
    "100 rows, three models against a rival": SmallTable(100, effect=1.5, has_rival=True),
    "300 rows, one nearest neighbour against a rival": SmallTable(300, ("nearest",), effect=1.5, has_rival=True),
}


def _is_adopted(world, seed):
    evaluation, _ = world.evaluate(seed)
    return judge_option(evaluation, None).outcome == "adopt"


def wrongly_adopted(setting, studies):
    adopted = [_is_adopted(NO_BETTER[setting], seed) for seed in range(studies)]
    return wrong_adoptions("small tables: wrong adopt", setting, adopted)


def best_of_three_columns(setting, studies):
    """Three columns of scores are each exactly as good as a fourth, and the folds choose among them."""
    adopted = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"y": (rng.random(1000) < 0.16).astype(int)})
        for name in ("a", "b", "c", "old"):
            table[name] = expit(1.4 * rng.normal(1.4 * table["y"]) - 2.64)
        options = {"models": {name: {"column": name} for name in "abc"}, "baselines": {"old": {"column": "old"}}}
        adopted.append(study_results(table, seed=seed, costs=COSTS, **options).verdict.outcome == "adopt")
    return wrong_adoptions("small tables: wrong adopt", setting, adopted)


def covered(setting, studies):
    """Return how often the interval holds the true saving, and how often even its lower end is too high."""
    world = COVERED[setting]
    holds, flatters, flatters_unstretched = [], [], []
    for seed in range(studies):
        evaluation, load_model = world.evaluate(seed)
        verdict = judge_option(evaluation, None)
        truth = world.true_saving(evaluation, load_model, verdict, seed)
        holds.append(verdict.saving.low <= truth <= verdict.saving.high)
        flatters.append(verdict.saving.low > truth)
        flatters_unstretched.append(verdict.saving.stretch(1 / evaluation.context.cross_fit_stretch).low > truth)
    too_high = wrong_adoptions("small tables: too high", setting, flatters)
    return [
        Line("small tables: coverage", setting, np.mean(holds), least=0.92),
        replace(too_high, remark=f"{np.mean(flatters_unstretched):.1%} without the correction"),
    ]


def power(setting, studies):
    """Return how often the model is adopted, which must be no less often than with a quarter of the rows held out."""
    world = WORKING[setting]
    held_out = np.mean([_is_adopted(replace(world, test=0.25), seed) for seed in range(studies)])
    adopted = np.mean([_is_adopted(world, seed) for seed in range(studies)])
    return Line("small tables: power", setting, adopted, least=held_out)
