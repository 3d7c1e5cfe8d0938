"""Finding the column that groups the rows, such as a customer id, where the config names none.

A model can recognise a customer whom it saw in training, so the test is only fair if such rows stay on one side of the
split. Any repeating code is a candidate. Holding out the values of a category, such as a region, hurts a model as
well, so a candidate must pass three tests:

1. Its values could be those of a group: there are many, and they are written like codes, or have few rows each, or the
   table was put together one value at a time.
2. The rows of a value are alike. If it is a number, the rows of the next value are not, as they are for a quantity.
3. A quick model does clearly worse on values that it has not seen. Where nothing is fitted, nothing can leak, and the
   rows' savings must be alike enough to widen an interval.

The values cannot tell a postcode from a clinic's number, and there the header decides. The thresholds are judgements:
looser ones take more ordinary features for groups, and stricter ones let more groups leak across the split.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.dataset import quick_model
from report.dataset.candidates import RepeatingCode, as_repeating_code
from report.dataset.columns import holds_row_numbers
from report.dataset.headers import header_suggests_group, header_suggests_time, named_like_category
from report.dataset.search import MAX_MEASURED, MAX_P_VALUE, MIN_ROUGHNESS, Search, alike_evidence, drop_evidence
from report.results.method import SplitEvidence
from report.stats.arrays import Array
from report.stats.clustering import Clustering

# A column with fewer different values is a category. Fewer will do if an experiment was randomised by the column.
_MIN_GROUPS = 20
_MIN_RANDOMISED_GROUPS = 10
# Fewer repeats could fall in one arm by chance.
_MIN_RANDOMISED_REPEATS = 100
# This is the share of its R² that the quick model must lose. Where more than the spelling of its values speaks for a
# group, less will do, and so will that first share added to its error: a split by a true group costs next to nothing.
_MIN_DROP_SHARE = 0.2
_MIN_DROP_SHARE_IF_LIKELY = 0.05
# Columns whose effects are within this share of the largest are tied, as a customer's id and income would be.
_TIE_SHARE = 0.6
# The quick model's sample has room for at least this many groups.
_MIN_SAMPLED_GROUPS = 100
# A number whose rank correlation with the outcome is this many standard errors from 0 is worth keeping as a feature.
_MIN_FEATURE_Z_SCORE = 4


@dataclass(frozen=True)
class GroupColumn:
    """A column whose equal values mark rows that belong together."""

    evidence: SplitEvidence
    must_stay_together: bool = True
    """A model must be tested on new groups. Otherwise the groups only widen the intervals."""
    is_lasting: bool = False
    """The groups are few and large, as shops are, so the column is a fair feature unless the split goes by it."""
    is_quantity: bool = False
    """The column measures something too, such as a customer's income, and is a feature in any case."""

    @property
    def column(self) -> str:
        return self.evidence.column


@dataclass(frozen=True)
class _Measured:
    """A candidate, with what was measured of it."""

    code: RepeatingCode
    evidence: SplitEvidence
    effect: float
    """The drop in R² or, where nothing is fitted, the design effect less 1."""


def find_group_column(
    search: Search, not_groups: Collection[str] = ()
) -> tuple[GroupColumn | None, list[SplitEvidence]]:
    """Return the column that groups the rows, or None, and the evidence on the candidates that were passed over."""
    codes = _repeating_codes(search, not_groups)
    if search.arms is not None:
        units = [code for code in codes if _is_unit_of_randomisation(code, search.arms[search.rows])]
        if units:
            unit = min(units, key=lambda code: len(code.values))  # The fewest groups tie the most rows together.
            return GroupColumn(SplitEvidence(key="group", column=unit.name, reason="randomised")), []

    candidates = [code for code in codes if _could_be_group(code)]
    screened = _screen(search, candidates)
    measured = [_measure(search, code, clustering) for code, clustering in screened]
    group = _strongest_group(search, measured) or _harmless_group(candidates, screened)
    passed_over = [
        candidate.evidence.replace(taken=False)
        for candidate in measured
        if group is None or candidate.code.name != group.column
    ]
    return group, passed_over


def _repeating_codes(search: Search, not_groups: Collection[str]) -> list[RepeatingCode]:
    codes = []
    for name, column in search.columns.items():
        if name in not_groups:
            continue
        code = as_repeating_code(name, column, min_values=_MIN_RANDOMISED_GROUPS, searched_share=search.searched_share)
        if code is not None and not holds_row_numbers(name, column):
            codes.append(code)
    return codes


def _is_unit_of_randomisation(code: RepeatingCode, arms: Array) -> bool:
    """Return whether each value lies in one arm, and the arms do not simply divide the values at a cut-off or two."""
    if (code.sizes - 1).sum() < _MIN_RANDOMISED_REPEATS:
        return False
    is_filled = code.codes >= 0
    treated_shares = np.bincount(code.codes[is_filled], arms[is_filled]) / code.sizes
    n_arm_changes = np.count_nonzero(np.diff(treated_shares))
    return bool(np.isin(treated_shares, (0, 1)).all() and n_arm_changes > 2)


def _could_be_group(code: RepeatingCode) -> bool:
    """Return whether new rows could well bring new values. Those of a category have all been seen."""
    if len(code.values) < _MIN_GROUPS:
        return False
    if code.is_collected_by_value:
        return True
    if named_like_category(code.name):
        return False
    if header_suggests_group(code.name):
        return True
    has_small_text_groups = code.has_small_groups and not code.is_number
    return (has_small_text_groups or code.is_written_as_code) and not header_suggests_time(code.name)


def _screen(search: Search, candidates: list[RepeatingCode]) -> list[tuple[RepeatingCode, Clustering]]:
    """Return the few candidates within whose values the outcomes, or else the savings, are most alike."""
    screened = []
    for code in candidates:
        values = search.outcome if search.fits_models else search.saving_stand_ins
        clustering = quick_model.strongest_clustering(values, code.codes)
        if clustering.p_value < MAX_P_VALUE:
            passes = not _acts_as_quantity(code, clustering)
        else:  # A strong feature, such as the day of a visit, can hide the groups until a model has allowed for it.
            passes = search.fits_models and code.is_collected_by_value
        if passes:
            screened.append((code, clustering))
    # Numbers that merely repeat come last. Each trait of a customer is one, and they must not crowd out the id.
    screened.sort(key=lambda pair: (not _is_likely_group(pair[0]), -pair[1].correlation))
    return screened[:MAX_MEASURED]


def _acts_as_quantity(code: RepeatingCode, clustering: Clustering) -> bool:
    """Return whether the rows of neighbouring values are alike too, as with an age or with grades from A1 to G5."""
    is_ordered = code.may_be_quantity if code.is_number else not _is_likely_group(code)
    if not is_ordered or header_suggests_group(code.name):
        return False
    return clustering.roughness < MIN_ROUGHNESS or clustering.step_p_value >= MAX_P_VALUE


def _is_likely_group(code: RepeatingCode) -> bool:
    """Return whether more speaks for a group than that the values are written like codes."""
    if code.is_collected_by_value or header_suggests_group(code.name):
        return True
    return code.is_numbered_in_turn if code.is_number else code.has_small_groups


def _measure(search: Search, code: RepeatingCode, clustering: Clustering) -> _Measured:
    """Return whether a candidate matters, and by how much. `clustering` is what the screen found."""
    if not search.fits_models:
        return _Measured(code, alike_evidence("group", code.name, clustering), effect=clustering.design_effect - 1)

    # A quantity stays a feature under both splits, so that holding out some of its values does not hurt.
    names = [name for name in search.feature_names if name != code.name]
    if code.may_be_quantity:
        names.append(code.name)
    scores = search.score(quick_model.score_group_split, names, code.codes, _rows_to_fit(search, code))
    if _is_likely_group(code) or code.has_small_groups:
        has_dropped = scores.drops_by(_MIN_DROP_SHARE_IF_LIKELY) or scores.errs_more_by(_MIN_DROP_SHARE)
    else:
        has_dropped = scores.drops_by(_MIN_DROP_SHARE)
    evidence = drop_evidence("group", code.name, scores, taken=has_dropped and scores.residuals.p_value < MAX_P_VALUE)
    return _Measured(code, evidence, effect=scores.drop)


def _rows_to_fit(search: Search, code: RepeatingCode) -> Array:
    """Return the positions of a sample of the searched rows, made of whole groups unless those are very large."""
    is_usable = code.codes >= 0
    if search.searched_share < 1:  # A value that is alone among the searched rows is rarely alone in the table.
        is_usable &= code.sizes[code.codes] > 1
    if code.may_be_quantity and not (code.is_collected_by_value or header_suggests_group(code.name)):
        # Copies of a row share every number, and are kept together by other means.
        features = pd.DataFrame({name: search.columns[name] for name in (code.name, *search.feature_names)})
        is_usable &= ~pd.util.hash_pandas_object(features, index=False).duplicated().to_numpy()
    rows = np.flatnonzero(is_usable)
    if len(rows) <= quick_model.MAX_ROWS:
        return rows

    rng = np.random.default_rng(0)
    rows = rng.permutation(rows)
    max_group_size = quick_model.MAX_ROWS // min(len(code.values), _MIN_SAMPLED_GROUPS)
    rows = rows[pd.Series(rows).groupby(code.codes[rows]).cumcount().to_numpy() < max_group_size]
    turn_of_value = rng.permutation(len(code.values))
    return np.asarray(rows[np.argsort(turn_of_value[code.codes[rows]], kind="stable")][: quick_model.MAX_ROWS])


def _strongest_group(search: Search, measured: list[_Measured]) -> GroupColumn | None:
    """Return the candidate that matters most. A tie goes to an identifier, and then to the fewest groups."""
    mattering = [candidate for candidate in measured if candidate.evidence.taken]
    if not mattering:
        return None
    largest_effect = max(candidate.effect for candidate in mattering)
    best = min(
        (candidate for candidate in mattering if candidate.effect >= _TIE_SHARE * largest_effect),
        key=lambda candidate: (
            not header_suggests_group(candidate.code.name),
            _is_useful_quantity(search, candidate.code),
            not _is_likely_group(candidate.code),
            candidate.code.is_number and not candidate.code.is_numbered_in_turn,
            len(candidate.code.values),
        ),
    )
    return GroupColumn(
        best.evidence, is_lasting=not best.code.has_small_groups, is_quantity=_is_useful_quantity(search, best.code)
    )


def _is_useful_quantity(search: Search, code: RepeatingCode) -> bool:
    """Return whether the mean outcome of a value rises or falls with the value, which it would not with a code."""
    if not code.may_be_quantity or header_suggests_group(code.name):
        return False
    is_filled = code.codes >= 0
    means = np.bincount(code.codes[is_filled], search.outcome[is_filled, 0]) / code.sizes
    if not np.ptp(means):
        return False
    correlation = np.corrcoef(means, np.arange(len(means)))[0, 1]
    return bool(abs(correlation) * len(means) ** 0.5 > _MIN_FEATURE_Z_SCORE)


def _looks_like_identifier(code: RepeatingCode) -> bool:
    """Return whether the values are the codes or serial numbers of many small groups, or the header names a group."""
    if named_like_category(code.name):
        return False
    names_individuals = code.has_small_groups and code.is_written_as_code and not code.may_be_quantity
    return names_individuals or header_suggests_group(code.name)


def _harmless_group(
    candidates: list[RepeatingCode], screened: list[tuple[RepeatingCode, Clustering]]
) -> GroupColumn | None:
    """Return a plain group that no model was seen to gain from, or None. The intervals should still allow for it.

    It looks like an identifier, or the table was put together by it and its rows have similar outcomes.
    """
    groups = [
        (code, SplitEvidence(key="group", column=code.name, reason="identifier"))
        for code in candidates
        if _looks_like_identifier(code)
    ]
    groups.sort(
        key=lambda pair: (not pair[0].has_small_groups, not header_suggests_group(pair[0].name), len(pair[0].values))
    )
    for code, clustering in screened:
        if not code.is_collected_by_value or code.is_cyclic:
            continue
        evidence = alike_evidence("group", code.name, clustering)
        if evidence.taken:
            groups.append((code, evidence))
    if not groups:
        return None
    code, evidence = groups[0]
    return GroupColumn(evidence, must_stay_together=code.has_small_groups, is_lasting=not code.has_small_groups)
