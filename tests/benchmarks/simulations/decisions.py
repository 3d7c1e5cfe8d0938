"""Deciding by gain, and limits in batches. The policies are applied to fresh rows here, without the product's code."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri, softmax

from tests.benchmarks.simulations.lines import Line
from tests.support import study_results

_POPULATION = 500_000
_WEEK = 100


@dataclass(frozen=True)
class Stakes:
    """A false alarm costs 5, and a miss a skewed amount of 30 on average."""

    auc: float = 0.84
    rival: bool = False
    """A baseline with scores of its own, just as good."""
    shape: str = "overconfident"
    limit: float | None = None
    batches: bool = False
    decide: str = "gain"
    rows: int = 3000
    skew: float = 1.2

    def draw(self, rng, rows):
        y, gap = rng.random(rows) < 0.16, 2**0.5 * ndtri(self.auc) or 1e-3
        table = {
            "y": y.astype(int),
            "amount": 30 * rng.lognormal(-(self.skew**2) / 2, self.skew, rows),
            "week": np.arange(rows) // _WEEK,
        }
        for name in ("rival", "model"):
            table["p"] = expit(logit(0.16) + gap * (rng.normal(size=rows) + gap * y) - gap**2 / 2)
            table[name] = _SHAPES[self.shape](table["p"])
        return pd.DataFrame(table)

    def study(self, seed):
        limits = {"flagged": self.limit} if self.limit else {}
        fixed = {"threshold": 0.02} if self.rival else {}
        return study_results(
            self.draw(np.random.default_rng(seed), self.rows),
            costs={"false_positive": 5, "false_negative": "amount"},
            decide=self.decide,
            limits=limits | ({"batch": {"column": "week"}} if self.batches else {}),
            validation={"test": "week % 2 == 1"} if not self.rival or self.batches else {"test": 1.0},
            models={"model": {"column": "model"} | (fixed if self.batches else {})},
            baselines={"rival": {"column": "rival"} | (fixed if self.batches else {})} if self.rival else {},
        )

    @cached_property
    def _population(self):
        return self.draw(np.random.default_rng(2**32), _POPULATION)

    def _cost(self, act):
        rows = self._population
        return float(np.mean(5 * act * (1 - rows["y"]) + rows["amount"] * rows["y"] * (1 - act)))

    def _gain(self, probability):
        return probability * self._population["amount"].to_numpy() - 5 * (1 - probability)

    @property
    def optimum(self):
        gain = self._gain(self._population["p"].to_numpy())
        return self._cost(gain > max(np.quantile(gain, 1 - (self.limit or 1)), 0))

    def true_cost(self, study, name):
        policy, rank = study.options[name].policy, self._population["model"].to_numpy()
        if policy.type == "random":
            return self._cost(policy.mix[1])
        if policy.on == "gain":
            learnt = policy.calibration
            rank = self._gain(np.interp(rank, learnt.x, learnt.y) if learnt else policy.constant)
        act = (rank >= {None: np.inf, "always": -np.inf}.get(policy.high, policy.high)).astype(float)
        if self.batches:
            act *= (-rank.reshape(-1, _WEEK)).argsort().argsort().ravel() < self.limit * _WEEK
        return self._cost(act * (policy.thinning or (1, 1))[1])


@dataclass(frozen=True)
class Tickets:
    """Four uneven classes, scored as if they were even. An error costs 10, and a review 3 for at most a fifth."""

    gap: float = 1.5
    rival: bool = False

    def draw(self, rng, rows):
        y = rng.choice(4, rows, p=[0.6, 0.25, 0.1, 0.05])
        table = pd.DataFrame({"y": np.array(list("abcd"))[y]})
        for name in ("model", "rival"):
            table[[name + k for k in "abcd"]] = softmax(1.5 * (rng.normal(size=(rows, 4)) + self.gap * np.eye(4)[y]), 1)
        return table

    def study(self, seed):
        options = {name: {name: {"column": {k: name + k for k in "abcd"}}} for name in ("model", "rival")}
        return study_results(
            self.draw(np.random.default_rng(seed), 3000),
            costs={"error": 10, "review": 3},
            limits={"reviewed": 0.2},
            models=options["model"],
            baselines=options["rival"] if self.rival else {},
        )

    @cached_property
    def _population(self):
        rows = self.draw(np.random.default_rng(2**32), _POPULATION // 2)
        return rows["y"].map("abcd".index).to_numpy(), rows[["model" + k for k in "abcd"]].to_numpy()

    def true_cost(self, study, name):
        (y, chances), policy = self._population, study.options[name].policy
        if policy.constant is not None:
            reviewed = policy.thinning[0] if policy.thinning else 0
            return 3 * reviewed + (1 - reviewed) * 10 * np.mean(y != policy.constant)
        if learnt := policy.recalibration:
            chances = softmax(learnt.power * np.log(chances + 1e-4) + learnt.shifts, 1)
        return np.mean(np.where(10 * (1 - chances.max(1)) - 3 > policy.low, 3, 10 * (chances.argmax(1) != y)))


_SHAPES = {
    "calibrated": lambda p: p,
    "overconfident": lambda p: expit(2.5 * logit(p) + 1),
    "a square root": np.sqrt,
    "raw, with a long tail": lambda p: 100 * p / (1 - p),
    "in steps of 0.05": lambda p: (20 * p).round() / 20,
}
REGRET = {f"by gain: {shape}": Stakes(shape=shape) for shape in _SHAPES} | {"by gain: 10% limit": Stakes(limit=0.1)}
GOOD = {
    "by gain": Stakes(),
    "by gain, 10% limit": Stakes(limit=0.1),
    "by gain, 10% of each batch": Stakes(limit=0.1, batches=True),
    "by score, 10% of each batch": Stakes(limit=0.1, batches=True, decide="score"),
}
NO_BETTER = {
    **{f"noise: {name}": replace(world, auc=0.5) for name, world in GOOD.items()},
    "as good as a baseline: by gain": Stakes(rival=True, shape="calibrated"),
    "as good as a baseline: 10% of each batch": Stakes(rival=True, auc=0.95, limit=0.1, batches=True, decide="score"),
}
POWER = {name: replace(world, rows=6000) for name, world in GOOD.items() if world.decide == "gain"} | {
    "by score, equal amounts, 10% of each batch": Stakes(limit=0.1, batches=True, decide="score", skew=0)
}
GOOD["several classes with review"] = POWER["several classes with review"] = Tickets()
NO_BETTER["noise: several classes with review"] = Tickets(gap=0)
NO_BETTER["as good as a baseline: several classes with review"] = Tickets(rival=True)


def gain_regret(setting, studies):
    """The true cost of the chosen policy above the optimum."""
    world = replace(REGRET[setting])
    cost = np.mean([world.true_cost(world.study(seed), "model") for seed in range(studies)])
    return Line("cost above the optimum", setting, cost / world.optimum - 1, most=0.02, is_rate=False)
