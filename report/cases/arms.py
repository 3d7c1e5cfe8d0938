"""The target of an experiment, and how its rows were dealt to the two arms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from report.cases.acted import read_acted
from report.cases.batches import with_limits
from report.cases.classes import two_classes_of
from report.cases.outcome_model import expected_outcomes
from report.cases.split import Split
from report.cases.targets import Target, required
from report.config.costs import ActionCosts, Costs
from report.config.experiment import Experiment
from report.config.model import Model
from report.data.expression import parse
from report.data.table import Table
from report.errors import InputError, keyed
from report.measure.arrays import Array, Floats
from report.predictions.table import CostSheet, Output, Rows, Terms


@dataclass(frozen=True, kw_only=True)
class Arms(Target):
    """An option's output is a label, a score, or a number: the predicted effect of acting on the target."""

    study: Experiment
    chance: Floats
    kind: str = "experiment"

    def completed(self, terms: Terms) -> Terms:
        terms = with_limits(terms, self.study)
        return terms.model_copy(update={"acted": self.study.acted, "probability": self.study.probability})

    def marked(self, rows: Rows) -> Rows:
        return replace(rows, chance=self.chance)

    def fitted_output(self, output: Output, *, saved: bool) -> Output:
        return "number" if not saved else "label" if output == "label" else "score"

    def adjusted(self, rows: Rows, features: pd.DataFrame, splits: Sequence[Split], seed: int) -> Rows:
        assert rows.acted is not None
        assert rows.chance is not None
        either = (rows.chance > 0) & (rows.chance < 1)
        sides = [side for side in (splits[0].development, splits[0].test) if len(side) and len(splits) == 1]
        for side in sides or [np.arange(len(rows))]:
            if len(np.unique(rows.acted[side][either[side]])) < 2:
                raise InputError(
                    "acted: the development or the test rows have a single arm, so nothing can be compared. "
                    "Pick other test rows, or use more rows."
                )
        passed, acted = expected_outcomes(rows, features, sides, seed)
        return replace(rows, if_passed=passed, if_acted=acted)

    def built_in(self, terms: Terms) -> list[str]:
        return ["flag_none", "flag_all", *["blind"] * (terms.limits.get("flagged", 1) < 1)]

    def unusable(self, terms: Terms, name: str, *, tunes: bool) -> str | None:
        entry = terms.entries[name]
        if entry.fixed or entry.output == "label":
            return None
        if name == terms.incumbent:
            return "the incumbent's policy is never retuned. Give the threshold in use."
        if not tunes:
            return "there are no development rows to choose its threshold on. Give one, or set validation.test below 1."
        return None

    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        if model.rule is not None:
            return parse(model.rule).mask(table).astype(np.int8), "label"
        scores = table.numbers(str(model.column))
        if model.fixed or not (np.isin(scores, (0, 1)) | np.isnan(scores)).all():
            return scores, "score"
        return np.nan_to_num(scores, nan=-1).astype(np.int8), "label"

    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> CostSheet:
        costs = costs or ActionCosts(outcome=1)
        return CostSheet(amounts=required(costs.under_scenario(scenario) if scenario else costs, ("action", "outcome")))


def read_arms(table: Table, study: Experiment) -> Target:
    """Errors start with their key."""
    with keyed("acted"):
        acted = read_acted(table, study.acted, study.target, known=True)
        if acted.all() or not acted.any():
            raise InputError(
                f"{study.acted!r} holds for {'every' if acted.any() else 'no'} row, so there is a single arm. "
                "An experiment needs rows that were acted on and rows that were held out."
            )
    with keyed("probability"):
        chance = _chance(table, study, acted)
    with keyed("target"):
        values = table.numbers(study.target) if table.kind(study.target) != "text" else None
    if values is not None and study.positive is None and set(pd.unique(values[~np.isnan(values)])) != {0, 1}:
        return Arms(truth=values, study=study, chance=chance)
    classes, truth = two_classes_of(table, study)
    return Arms(truth=truth, classes=classes, study=study, chance=chance)


def _chance(table: Table, study: Experiment, acted: Array) -> Floats:
    given = float(acted.mean()) if study.probability is None else study.probability
    chance = parse(given).numbers(table) if isinstance(given, str) else np.full(len(table), given)
    faults = {
        "It must lie between 0 and 1.": ~((chance >= 0) & (chance <= 1)),
        "Yet that row was acted on. Correct it, or leave such rows out with where.": acted & (chance == 0),
        "Yet that row was not acted on. Correct it, or leave such rows out with where.": ~acted & (chance == 1),
    }
    for remedy, wrong in faults.items():
        if wrong.any():
            at = int(wrong.argmax())
            value = "empty" if np.isnan(chance[at]) else f"{chance[at]:g}"
            raise InputError(f"it is {value} in row {table.row_number(at)}. {remedy}")
    if not ((chance > 0) & (chance < 1)).any():
        raise InputError("it is 0 or 1 in every row, so nothing was left to chance. Hold some rows out at random.")
    return chance
