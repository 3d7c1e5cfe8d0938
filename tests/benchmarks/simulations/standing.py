"""Tables whose rows are not one case each: weighted samples, and machines by day."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from tests.benchmarks.simulations.lines import Line, wrong_adoptions
from tests.support import COSTS, evaluate_study, study_results
from tests.worlds import rows_and_cases
from tests.worlds.machines import VISIT_COSTS, WEEKLY_EVENTS, machine_days


@dataclass(frozen=True)
class Sampled:
    """A book of loans, of which each is kept with a chance of its own. `rival` is as good as `p` where skill is 0."""

    by: str
    lead: bool = True

    def book(self, rng, rows):
        y, amount = rng.random(rows) < 0.03, rng.lognormal(-0.5, 1, rows)
        gaps = {"p": 1.6, "rival": 0.6 if self.lead else 1.6}
        odds = {key: 0.031 * np.exp(gap * (rng.normal(size=rows) + gap * y) - gap**2 / 2) for key, gap in gaps.items()}
        return pd.DataFrame(
            {"y": y.astype(int), "amount": amount} | {key: own / (1 + own) for key, own in odds.items()}
        )

    def study(self, seed):
        rng = np.random.default_rng(seed)
        book = self.book(rng, 60_000)
        chance = {
            "class": np.where(book["y"], 1, 0.02),
            "score": np.where(book["y"], 0.5, np.clip(book["p"], 0.005, 0.5)),
            "luck": np.clip(rng.lognormal(-3, 1.2, len(book)), 0.002, 1),
        }[self.by]
        table = book.assign(w=1 / chance)[rng.random(len(book)) < chance]
        keys = {"models": {"p": {"column": "p"}}, "baselines": {"rival": {"column": "rival"}}}
        if not self.lead:  # At one threshold they cost the same.
            keys = {part: {name: own | {"threshold": 0.05} for name, own in keys[part].items()} for part in keys}
        return study_results(table, seed=seed, weight="w", costs={"false_positive": 4, "false_negative": 80}, **keys)

    @cached_property
    def _future(self):
        return self.book(np.random.default_rng(2**32), 2_000_000)

    def true_saving(self, study):
        def cost(name):
            high = study.options[name].policy.bounds[1]
            acted = self._future[name if name in self._future else "p"].to_numpy() >= high
            return np.where(self._future["y"], 80 * ~acted, 4 * acted).mean()

        return study.rows.n_test_cases * (cost(study.verdict.against) - cost("p"))


def replayed(table, alarms):
    """For each row. An alarm within 7 days of a visit costs nothing, and any in its last week saves a machine."""
    count = table["machine"].nunique()
    y, alarms = table["y"].to_numpy().reshape(count, -1) == 1, np.asarray(alarms).reshape(count, -1)
    last, caught, cost = np.full(count, -7), np.zeros(count, dtype=bool), 0.0
    for day in range(y.shape[1]):
        visits = alarms[:, day] & (day - last >= 7)
        last[visits] = day
        caught = (caught | alarms[:, day]) & y[:, day]
        ends = y[:, day] & (~y[:, day + 1] if day + 1 < y.shape[1] else True)
        cost += 400 * visits.sum() + 8000 * (ends & ~caught).sum()
    return cost / len(table)


@dataclass(frozen=True)
class Machines:
    skill: float = 2.0
    rival: float = 0.5
    memory: float = 0.5
    fixed: bool = False

    def draw(self, rng, count):
        return machine_days(rng, count, skills=(("p", self.skill), ("rival", self.rival)), memory=self.memory)

    def study(self, seed):
        cut = {"threshold": 0.2} if self.fixed else {}
        keys = {"models": {"p": {"column": "p", **cut}}, "baselines": {"rival": {"column": "rival", **cut}}}
        table, volume = self.draw(np.random.default_rng(seed), 60), {"count": 60, "per": "day"}
        return study_results(table, seed=seed, events=WEEKLY_EVENTS, costs=VISIT_COSTS, volume=volume, **keys)

    @cached_property
    def _future(self):
        return self.draw(np.random.default_rng(2**32), 3000)

    def true_saving(self, study):
        def cost(name):
            scores = self._future["rival" if name == "rival" else "p"].to_numpy()
            scores = np.random.default_rng(0).permutation(scores) if name.startswith("shuffled") else scores
            return replayed(self._future, scores >= study.options[name].policy.bounds[1])

        return 60 * (cost(study.verdict.against) - cost("p"))


_SAMPLES = {"one good loan in 50": "class", "kept by their score": "score", "kept by luck, 1 to 500": "luck"}
GOOD = {name: Sampled(by) for name, by in _SAMPLES.items()} | {
    "machines by day": Machines(),
    "machines whose scores wander slowly": Machines(memory=0.9),
}
NO_BETTER = {name: Sampled(by, lead=False) for name, by in _SAMPLES.items()} | {
    "machines, noise": Machines(skill=0, rival=0),
    "machines, as good as a rival": Machines(rival=2.0, fixed=True),
}


def covered(setting, studies):
    world, hits, adopted = GOOD[setting], 0, 0
    for study in map(world.study, range(studies)):
        saving = study.verdict.net_saving
        hits += saving.low <= world.true_saving(study) <= saving.high
        adopted += study.advice.action == "adopt"
    return Line("cases: coverage", setting, hits / studies, least=0.92, remark=f"adopted in {adopted / studies:.0%}")


def wrongly_adopted(setting, studies):
    adopted = [NO_BETTER[setting].study(seed).advice.action == "adopt" for seed in range(studies)]
    return wrong_adoptions("cases: wrong adopt", setting, adopted)


UNDECLARED = {
    "one good loan in ten, with its weight": rows_and_cases.undersampled_loans,
    "counts by score and outcome": rows_and_cases.loan_counts,
    "a join that repeats returned orders": rows_and_cases.join_repeating_returned_orders,
    "a join that repeats all orders": rows_and_cases.join_repeating_all_orders,
    "machines by day": machine_days,
}
UNDECLARED |= {
    f"{name}, under headers that say nothing": partial(rows_and_cases.with_plain_headers, draw)
    for name, draw in UNDECLARED.items()
}
LOOK_ALIKES = {
    "heavy parcels that break more": rows_and_cases.heavy_parcels,
    "days out of stock": rows_and_cases.days_out_of_stock,
    "customers who return, with one score each": rows_and_cases.returning_customers,
    "shops that are busy at weekends": rows_and_cases.busy_weekends,
}


def _withheld(draw, studies):
    keys = {"costs": COSTS, "models": {"m": {"column": "p"}}}
    found = (evaluate_study(draw(np.random.default_rng(seed)), **keys).study.findings for seed in range(studies))
    return np.mean([own["rows_not_cases"].status == "failed" for own in found])


def found(setting, studies):
    return Line("rows_not_cases", setting, _withheld(UNDECLARED[setting], studies), least=0.95)


def left_alone(setting, studies):
    return Line("rows_not_cases, wrongly", setting, _withheld(LOOK_ALIKES[setting], studies), most=0.05)
