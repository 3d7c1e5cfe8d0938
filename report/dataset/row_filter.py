"""Which rows can be evaluated: those that meet `where`, and have a target, predictions, costs and a time.

An option *answers* a row if it has an output for it. Its *fallback* is a baseline that decides the other rows.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from report.config.study import StudyKeys
from report.data import Table, parse_expression
from report.errors import InputError, prefix_errors
from report.predictions import Rows
from report.stats.arrays import Array, Floats, is_missing, take_optional, weighted_mean


@dataclass
class RowFilter:
    """A running record of which rows remain, and why the others were dropped."""

    is_kept: Array
    """A mask of the rows that remain."""
    dropped: dict[Any, int] = field(default_factory=dict)
    """The number of dropped rows, by what they lacked. A row counts under the first thing that it lacks."""
    weights: Floats | None = None
    """The number of source rows that each row stands for, if the table is a sample."""

    def drop(self, reason: str, mask: Array) -> None:
        """Drop the rows in `mask`, and count those that still remained under `reason`."""
        newly_dropped = mask & self.is_kept
        if not newly_dropped.any():
            return
        if self.weights is None:
            n_dropped = int(np.count_nonzero(newly_dropped))
        else:
            n_dropped = round(self.weights[newly_dropped].sum())
        self.dropped[reason] = self.dropped.get(reason, 0) + n_dropped
        self.is_kept = self.is_kept & ~mask

    def drop_unanswered(self, rows: Rows, study_config: StudyKeys) -> None:
        """Drop the rows on which some option has neither an answer nor a fallback."""
        unanswered = {name: is_missing(output) for name, output in rows.outputs.items()}
        self._refuse_unanswered_fallbacks(unanswered, study_config)
        for name, mask in unanswered.items():
            if not study_config.options[name].fallback:
                self.drop("prediction", mask)

    def _refuse_unanswered_fallbacks(self, unanswered: dict[str, Array], study_config: StudyKeys) -> None:
        """Raise an `InputError` if an option leaves a row to a fallback that can neither answer it nor pass it on."""
        for name, mask in unanswered.items():
            fallback = study_config.options[name].fallback
            if fallback not in unanswered or study_config.options[fallback].fallback:
                continue
            n_undecided = np.count_nonzero(self.is_kept & mask & unanswered[fallback])
            if n_undecided:
                raise InputError(
                    f"{study_config.option_key(name)}.fallback: {fallback!r} has no prediction either on "
                    f"{n_undecided:,} of the rows that fall back on it. "
                    "Give it a fallback of its own, name another baseline, or leave those rows out with the key where."
                )

    def drop_incomplete(self, rows: Rows, study_config: StudyKeys, *time_columns: Array) -> None:
        """Drop the rows that lack a target, a prediction, a cost or a time. Raise an `InputError` if none is left."""
        self.drop("target", is_missing(rows.truth))
        self.drop_unanswered(rows, study_config)
        for amounts in rows.costs.values():
            self.drop("cost", is_missing(amounts))
        for times in time_columns:
            self.drop("time", np.isnan(times))
        if not self.is_kept.any():
            counts = ", ".join(f"{count:,} lack a {reason}" for reason, count in self.dropped.items())
            raise InputError(
                f"data: no row is left to evaluate: {counts}. Fill in the missing values, or name other columns."
            )


def answered_share(rows: Rows, study_config: StudyKeys) -> float:
    """Return the share of the labelled rows that every option decides, itself or through its fallback.

    The config's `volume` is scaled by this, because nothing is saved on the other rows. It is never 0: if no
    row is decided, it is 1, and dropping the rows reports the fault.
    """
    unanswered = [
        is_missing(output) for name, output in rows.outputs.items() if not study_config.options[name].fallback
    ]
    is_labelled = ~is_missing(rows.truth)
    if not unanswered or not is_labelled.any():
        return 1.0
    is_answered = ~np.any(unanswered, axis=0)
    share = weighted_mean(is_answered[is_labelled], take_optional(rows.weight, is_labelled))
    return share or 1.0


def filter_rows(table: Table, where: str | None) -> Array | None:
    """Return the positions of the rows that meet `where`, or None if there is no condition."""
    if not len(table):
        raise InputError("data: the table has no rows.")
    if where is None:
        return None
    with prefix_errors("where"):
        positions = np.flatnonzero(parse_expression(where).mask(table))
        if not len(positions):
            raise InputError(f"no row meets {where!r}. Correct the condition, or make it less strict.")
    return positions
