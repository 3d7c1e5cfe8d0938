"""The price of each arm: every row gets a doubly robust estimate of its cost in both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from report.core import Rows, Terms
from report.measure.arrays import Array, Floats, evenly, mean, part_of, weighed
from report.measure.decisions import ClassLedger, Decisions
from report.measure.evidence import bins_of
from report.measure.intervals import Stratum, either_way, levelled
from report.measure.prices import ACT, PASS, Prices

_FOLDS = 5
_BINS = 8
_MOST_FEATURES = 100
_MOST_CATEGORIES = 30
_MOST_ROWS = 200_000
_LEAST_SHRINKAGE = 20


@dataclass(frozen=True)
class ArmLedger(ClassLedger):
    """Its prices are the rows' own estimates, and so all rows are of one class."""

    @property
    def continuous(self) -> bool:
        return True

    def saved_over(self, baseline: ClassLedger) -> list[Stratum]:
        return either_way(levelled(baseline.row_costs() - self.row_costs(), self.weights))


def either(rows: Rows) -> Array:
    """The rows that could get either arm."""
    return (rows["chance"] > 0) & (rows["chance"] < 1)


def outcomes(rows: Rows) -> tuple[Floats, Floats]:
    """If passed and if acted on: what is expected, plus the row's own surprise over its chance of that arm.

    A row that was acted on with chance 0.8, where 3 was expected and 7 seen, counts 3 + 4 / 0.8 = 8 if acted on.
    A row with one possible arm has its own outcome in both. `rules.priceable` tells whether an option rests on that.
    """
    weights, open_to_both = 1 / np.where(rows["acted"], rows["chance"], 1 - rows["chance"]), either(rows)
    passed = rows["if_passed"] + ~rows["acted"] * weights * (rows.truth - rows["if_passed"])
    acted = rows["if_acted"] + rows["acted"] * weights * (rows.truth - rows["if_acted"])
    return np.where(open_to_both, passed, rows.truth), np.where(open_to_both, acted, rows.truth)


def price(decided: Decisions, rows: Rows, terms: Terms) -> ArmLedger:
    action, outcome = rows.amount(terms.costs["action"]), rows.amount(terms.costs["outcome"])
    (passed, acted), arms = outcomes(rows), np.eye(3)[:, None].repeat(2, axis=1)
    prices = Prices(
        np.zeros((2, 3)), ((arms[PASS], outcome * passed), (arms[ACT], action + outcome * acted)), rows.weight
    )
    return ArmLedger(np.zeros(len(rows), np.int8), decided.codes, decided.mixes, prices, decided.possible)


def barred(rows: Rows) -> Array:
    """The arms that a row could not get."""
    return np.column_stack([rows["chance"] == 1, np.zeros(len(rows), dtype=bool), rows["chance"] == 0])


def worth(effect: Array, rows: Rows, terms: Terms) -> Array:
    return np.asarray(-rows.amount(terms.costs["action"]) - rows.amount(terms.costs["outcome"]) * effect)


def expected_outcomes(rows: Rows, features: pd.DataFrame, sides: Sequence[Array], seed: int) -> Floats:
    """If passed, and if acted on. Each of the `sides` is learnt from its other folds and the sides before it.

    It only takes noise out of the estimates: with known probabilities they are unbiased however wrong it is. So it is a
    plain additive model, shrunk hard.
    """
    truth, chance, expected = rows.truth.astype(float), rows["chance"], np.zeros((2, len(rows)))
    weights = weighed(either(rows) / np.where(rows["acted"], chance, 1 - chance), rows.weight)
    units = np.arange(len(rows)) if rows.group is None else rows.group
    folds = np.random.default_rng([seed, 1]).integers(_FOLDS, size=units.max() + 1)[units]
    design, earlier = _design(features), np.arange(0)
    for side in sides or [np.arange(len(rows))]:
        for arm in (0, 1):
            own = side[rows["acted"][side] == arm]
            # With no features, the estimate is then just the difference of the arms' weighted means.
            expected[arm, side] = np.average(truth[own], weights=weights[own])
            for fold in range(_FOLDS if design is not None else 0):
                train = np.concatenate([earlier[rows["acted"][earlier] == arm], own[folds[own] != fold]])
                if len(train) and design is not None:
                    train, held = train[evenly(len(train), _MOST_ROWS)], side[folds[side] == fold]
                    expected[arm, held] = _ridge(design[train], truth[train], design[held], part_of(rows.weight, train))
        earlier = side
    return expected


def _design(features: pd.DataFrame) -> sparse.csr_array | None:
    """A column for each range or common value of each feature."""
    blocks = []
    for _, column in features.iloc[:, :_MOST_FEATURES].items():
        codes = coded(column)
        blocks.append(sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1))))
    return sparse.hstack(blocks, format="csr") if blocks else None


def coded(column: pd.Series) -> Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy().astype(np.intp) + 1
        return np.asarray(
            np.minimum(np.argsort(np.argsort(-np.bincount(codes), kind="stable")), _MOST_CATEGORIES)[codes]
        )
    return bins_of(np.where(column.isna(), np.nan, column.to_numpy().astype(float)), _BINS)


def _ridge(design: sparse.csr_array, truth: Floats, held: sparse.csr_array, weights: Floats | None) -> Floats:
    size, centre = design.shape[1], mean(truth, weights)
    weighted = design.T if weights is None else design.T * (weights / weights.mean())
    products = (weighted @ design).toarray() + max(_LEAST_SHRINKAGE, size) * np.eye(size)
    return np.asarray(centre + held @ np.linalg.solve(products, weighted @ (truth - centre)))
