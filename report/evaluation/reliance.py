"""The columns that an adopted model relies on most, and what it would save without the main one.

No check can tell that a column is filled in only after the decision, but the reader can. This runs after the advice,
and changes nothing in it.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from report.config.study import StudyKeys
from report.data.spelling import header_key
from report.dataset.columns import column_roles
from report.errors import InputError
from report.evaluation.base import Evaluation
from report.evaluation.decline import savings_since_decline
from report.evaluation.selection import Choices, choose_policies_and_model
from report.evaluation.verdict import judge_option
from report.planning.records import FittedStudy
from report.predictions import Predictions, Rows
from report.results import Choice, Estimate, Study
from report.results.analyses import Importance, Reliance, SavingWithout
from report.results.scale import in_headline_unit

# These are judgements. A reader takes in three names, and duplicates may not crowd out everything else.
_MAX_NAMED_COLUMNS = 3
_MAX_NAMED_DUPLICATES = 2
# A column matters if shuffling it costs this share of the saving. It is a judgement.
_MIN_SHARE_TO_NAME = 0.1
# A column dominates if shuffling it costs this share of the saving, and this many times as much as the next. Both are
# judgements, which spare the fits of a model that draws on several columns alike.
_MIN_SHARE_TO_DOMINATE = 0.5
_MIN_LEAD_TO_DOMINATE = 1.5


class _Source(NamedTuple):
    """A source of information: one column, or several that duplicate each other."""

    columns: list[str]
    """The columns, the most important first."""
    rise: Estimate
    """The largest rise in cost from shuffling them, alone or together."""
    used_columns: list[str]
    """The columns without the duplicates that the model shows no sign of using."""


def measure_reliance(
    study: Study, evaluation: Evaluation, fitted_study: FittedStudy, study_config: StudyKeys
) -> Reliance | None:
    """Return what the adopted model relies on, or None if no model is adopted or no column of the table matters."""
    name = study.advice.option
    if study.advice.action != "adopt" or name is None or study.importance is None:
        return None
    # A forecast's derived features and the names of its series are always known in time.
    table_columns = set(fitted_study.features[name]) - set(evaluation.spec.series_columns)
    sources = _rank_sources(study.importance, table_columns)
    saving = abs(study.verdict.saving.number)
    important = _important_sources(sources, saving)
    if not important:
        return None

    named = [column for source in important for column in source.used_columns[:_MAX_NAMED_DUPLICATES]]
    without = None
    if _first_dominates(sources, saving) and not _sets_costs(sources[0], study_config):
        without = _saving_without(sources[0].columns, study, evaluation, fitted_study)
    return Reliance(columns=named[:_MAX_NAMED_COLUMNS], without=without)


def _rank_sources(importance: Importance, table_columns: Collection[str]) -> list[_Source]:
    """Return the sources among these columns, the most important first."""
    rises = {column: rise for column, rise in importance.features.items() if column in table_columns}
    sources = []
    for duplicates in importance.duplicates:
        own_rises = {column: rises.pop(column) for column in list(rises) if column in duplicates.features}
        if not own_rises:
            continue
        columns = list(dict.fromkeys([*own_rises, *duplicates.features]))
        leading_rise = own_rises[columns[0]]
        are_others_used = duplicates.rise.number != leading_rise.number
        rise = max(leading_rise, duplicates.rise, key=lambda estimate: estimate.number)
        sources.append(_Source(columns, rise, list(own_rises) if are_others_used else columns[:1]))
    sources += [_Source([column], rise, [column]) for column, rise in rises.items()]
    return sorted(sources, key=lambda source: -source.rise.number)


def _important_sources(sources: list[_Source], saving: float) -> list[_Source]:
    """Return the sources whose rise in cost is a fair share of the saving, and is not due to chance.

    The first need not be proven: the saving is, so something matters, and the first is the likeliest.
    """
    large = [source for source in sources if source.rise.number > _MIN_SHARE_TO_NAME * saving]
    return large[:1] + [source for source in large[1:] if source.rise.is_proven]


def _first_dominates(sources: list[_Source], saving: float) -> bool:
    """Return whether the first source seems to carry most of the saving. Only fitting without it can tell for sure."""
    first_rise = sources[0].rise.number
    next_rise = sources[1].rise.number if len(sources) > 1 else 0
    return first_rise >= max(_MIN_SHARE_TO_DOMINATE * saving, _MIN_LEAD_TO_DOMINATE * next_rise)


def _sets_costs(source: _Source, study_config: StudyKeys) -> bool:
    """Return whether a cost is computed from the source. A policy could then use it even if the model does not."""
    cost_keys = {header_key(name) for name, role in column_roles(study_config) if role == "cost"}
    return any(header_key(column) in cost_keys for column in source.columns)


def _saving_without(
    columns: list[str], study: Study, evaluation: Evaluation, fitted_study: FittedStudy
) -> SavingWithout | None:
    """Fit the adopted model again without these columns, and return its saving on the terms of the headline.

    The result is None for a saved model, and for one that has nothing else to learn from or cannot be fitted so.
    """
    name = evaluation.subject
    assert study.importance is not None
    has_other_features = bool(study.importance.features.keys() - set(columns))
    if fitted_study.predict_without is None or fitted_study.recipes[name].fitted or not has_other_features:
        return None
    try:
        refitted = _evaluate_refit(evaluation, name, fitted_study.predict_without(name, columns))
    except InputError:  # The study itself is sound, so an estimator that refuses a constant column must not stop it.
        return None

    baseline = study.headline_baseline
    decline = study.verdict.decline
    if decline:
        per_case = savings_since_decline(refitted, name, [baseline], decline)[baseline]
    else:
        per_case = refitted.net_saving(name, baseline, level=study.verdict.level).times(1 / refitted.test.n_cases)
    saving = in_headline_unit(per_case.times(study.headline_rows), baseline, study)
    is_proven = saving.is_proven and judge_option(refitted, name).effective_outcome == "adopt"
    return SavingWithout(columns=columns, saving=saving, proven=is_proven)


def _evaluate_refit(evaluation: Evaluation, name: str, refit: Predictions) -> Evaluation:
    """Return the evaluation with one model's outputs taken from `refit`, and its policy chosen afresh.

    The policy is chosen as any other, on the development rows. Every other option decides as it did.
    """

    def with_new_output(rows: Rows, refit_rows: Rows) -> Rows:
        return replace(rows, outputs=rows.outputs | {name: refit_rows.outputs[name]})

    def with_new_policy(choice: Choice, new_choice: Choice) -> Choice:
        return choice.replace(policies=choice.policies | {name: new_choice.policies[name]})

    original = evaluation.predictions
    predictions = replace(
        original,
        development=with_new_output(original.development, refit.development),
        test=with_new_output(original.test, refit.test),
    )
    new_choices = choose_policies_and_model(predictions)
    choices = Choices(
        final=with_new_policy(evaluation.choices.final, new_choices.final),
        outer=tuple(map(with_new_policy, evaluation.choices.outer, new_choices.outer)),
    )
    return Evaluation(predictions, choices, evaluation.context, replacement_model=evaluation.replacement_model)
