"""Checks on how the models were fitted and chosen."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, PASSED, Check, Criterion, Evidence, FindingText, Measurement
from report.language import N_, Translator
from report.results import Finding, FoldMetrics, Study, UnknownValues
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL

_OVERFIT_SENTENCES = {
    "auc": N_("{model} has an AUC of {training} on its training data, but {held} on held-out data."),
    "accuracy": N_("{model} has an accuracy of {training} on its training data, but {held} on held-out data."),
    "mae": N_("{model} has a mean absolute error of {training} on its training data, but {held} on held-out data."),
}
"""A sentence for each metric by which overfitting can be judged."""


class UnknownToModel(Check):
    """Fails if a saved model is given categories that its encoder does not know, such as "Red" in place of "red".

    The values are compared with the encoder's when the model is loaded. This check reports the result.
    """

    code = "unknown_to_model"
    title = N_("categories unknown to a saved model")
    limit = Criterion(N_("A saved model does not recognise many of the values in a column."))
    consequence = N_(
        "The model cannot use values that it does not recognise, so these results may not show how good it is."
    )
    remedy = N_(
        "Spell the values as they were in training, or save the cleaning steps with the model. If the values really "
        'are new, write accept.unknown_to_model = "<reason>".'
    )
    next_step = N_("Ask the analyst whether the model will get the same unfamiliar values in real use.")

    models: dict[str, list[UnknownValues]]
    """The columns with unknown values, for each model that has any."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        unknown_by_model = evidence.fitted_study.unknown_values
        if not unknown_by_model:  # No saved model has an encoder.
            return NOT_APPLICABLE
        affected_models = {name: columns for name, columns in unknown_by_model.items() if columns}
        if not affected_models:
            return PASSED
        return cls(models=affected_models).fail(affected_models.keys())

    def describe_cause(self, study: Study, say: Translator) -> str:
        problems = [(model, unknown) for model, columns in self.models.items() for unknown in columns]
        first_model, example = problems[0]
        sentence = say(
            "{model} does not recognise {share} of the values in the column {column}. For example, it is given "
            "{handed}, but was trained on values such as {known}.",
            model=say.quoted_label(first_model),
            share=say.share(example.share),
            column=say.quote(example.column),
            handed=_format_cell(example.handed, say),
            known=_format_cell(example.known, say),
        )
        other_columns = dict.fromkeys(unknown.column for _, unknown in problems if unknown.column != example.column)
        if not other_columns:
            return sentence
        column_list = say.short_list(map(say.quote, other_columns), max_items=MAX_NAMED)
        return sentence + " " + say("The same happens in {columns}.", columns=column_list)

    @property
    def displayed_value(self) -> float | None:
        return len(self.models)


def _format_cell(value: str | float | None, say: Translator) -> str:
    """Return a cell's value as text, with each leading, trailing or repeated space shown as a dot."""
    if value is None:
        return say("an empty cell")
    if isinstance(value, str):
        # Padding may be the whole difference, and a page would swallow plain spaces.
        return say.quote(re.sub(r"^ +| +$| {2,}", lambda spaces: "·" * len(spaces[0]), value))
    return f"{value:.15g}"


class TrainingGap(Measurement):
    """One metric of a fitted option, on its training rows and on held-out rows."""

    option: str
    metric: str
    training: float
    held: float


class Overfit(Check):
    """Warns if a model that is fitted here does much better on its training rows than on its validation folds.

    The gap must reach the limit, and be significant in a t-test over the folds, with a Bonferroni correction over the
    models. The limits are judgements. They are wide because nearly every flexible model has some gap.
    """

    code = "overfit"
    title = N_("overfitting")
    limit = Criterion(
        N_(
            "On the training data, the AUC or accuracy is {gap} higher than on held-out data, or the error is "
            "{error:%} lower."
        ),
        gap=0.1,
        error=0.4,
    )
    value_notation = "ratio"
    severity = "minor"
    consequence = N_(
        "Part of what the model has learnt is noise. The test results already reflect this, but a simpler model may "
        "do better."
    )
    remedy = N_("Try a simpler model, stronger regularisation or more training data.")

    models: list[TrainingGap]
    """The options that overfit."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        tested_gaps = list(cls.training_gaps(evidence))
        if not tested_gaps:
            return NOT_APPLICABLE
        alpha = SIGNIFICANCE_LEVEL / len(tested_gaps)
        overfitted = [gap for gap, p_value in tested_gaps if cls._reaches_limit(gap) and p_value < alpha]
        largest_gap = max(_gap_size(gap) for gap, _ in tested_gaps)
        return cls(models=overfitted).warn_if(overfitted, largest_gap, options=[gap.option for gap in overfitted])

    @staticmethod
    def training_gaps(evidence: Evidence) -> Iterator[tuple[TrainingGap, float]]:
        """Yield each fitted option's metric on training and on held-out rows, with the p-value of the difference."""
        fold_metric = evidence.task.fold_metric
        for name, option in evidence.study.options.items():
            # An option that gives labels and no scores has no AUC.
            metric = fold_metric if fold_metric in option.cv else "accuracy"
            folds = option.cv.get(metric)
            if metric not in _OVERFIT_SENTENCES or folds is None or folds.training is None or folds.mean is None:
                continue
            gap = TrainingGap(option=name, metric=metric, training=folds.training, held=folds.mean)
            yield gap, _gap_p_value(folds, abs(folds.training - folds.mean))

    @classmethod
    def _reaches_limit(cls, gap: TrainingGap) -> bool:
        if gap.metric == "mae":
            # An error that is only rounding noise has no meaningful ratio.
            return gap.held > 1e-9 and gap.training <= (1 - cls.limit["error"]) * gap.held
        return gap.training - gap.held >= cls.limit["gap"]

    def describe_cause(self, study: Study, say: Translator) -> str:
        subject_first = sorted(self.models, key=lambda gap: gap.option != study.subject)
        return " ".join(_describe_gap(gap, say) for gap in subject_first[:MAX_NAMED])


def _gap_size(gap: TrainingGap) -> float:
    """Return how much better the training rows do: as a share of the held-out MAE, and otherwise as a difference."""
    if gap.metric == "mae":
        return 1 - gap.training / (gap.held or 1)
    return gap.training - gap.held


def _gap_p_value(folds: FoldMetrics, difference: float) -> float:
    """Return the one-sided p-value of the folds' mean lying `difference` away from the training value.

    This is Student's one-sample t-test, as in `scipy.stats.ttest_1samp`. Folds without any spread give 0.
    """
    if not folds.std:
        return 0.0
    degrees_of_freedom = sum(value is not None for value in folds.folds) - 1
    # `folds.std` divides by n and not by n - 1, so the root of n - 1 takes the place of the usual root of n.
    t_statistic = difference / folds.std * degrees_of_freedom**0.5
    return float(stdtr(degrees_of_freedom, -t_statistic))


def _describe_gap(gap: TrainingGap, say: Translator) -> str:
    format_value = say.share if gap.metric == "accuracy" else say.number
    decimals = 2 if gap.metric == "auc" else None
    return say(
        _OVERFIT_SENTENCES[gap.metric],
        model=say.quoted_label(gap.option),
        training=format_value(gap.training, decimals),
        held=format_value(gap.held, decimals),
    )


class Unstable(Check):
    """Warns if the subject's lead in cross-validation is smaller than the lead's standard deviation between folds.

    The lead is how much less the subject costs per row than the cheapest other option. The rule is this project's own.
    """

    code = "unstable"
    title = N_("instability between folds")
    limit = Criterion(
        N_(
            "The model’s mean lead over the next best option, divided by its standard deviation between folds, is "
            "under 1."
        )
    )
    value_notation = "number"
    severity = "minor"
    depends_on_subject = True

    rival: str
    """The cheapest other option."""
    lead: float
    """The mean lead over the folds."""
    spread: float
    """The standard deviation of the lead."""
    won: int
    """The number of folds in which the subject was cheaper than the rival."""
    folds: int

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study = evidence.study
        fold_costs = {
            name: np.array(option.cv["cost"].folds, dtype=float)
            for name, option in study.options.items()
            if "cost" in option.cv
        }
        n_folds = len(fold_costs.get(study.subject, ()))
        other_options = [name for name in fold_costs if name != study.subject]
        if study.subject not in study.models or not other_options or n_folds < 2:
            return NOT_APPLICABLE

        rival = min(other_options, key=lambda name: fold_costs[name].mean())
        leads = fold_costs[rival] - fold_costs[study.subject]
        mean_lead = float(leads.mean())
        spread = float(leads.std(ddof=1))
        check = cls(rival=rival, lead=mean_lead, spread=spread, won=int((leads > 0).sum()), folds=n_folds)
        # A model that trails has no lead to doubt, and the verdict says so already.
        return check.warn_if(0 < mean_lead < spread)

    def describe(self, study: Study, say: Translator) -> FindingText:
        return FindingText(
            cause=say(
                "{model} was cheaper than {rival} in {won} of {folds} validation folds. Its mean lead is {lead} per "
                "{unit}, with a standard deviation of {spread} between folds.",
                model=say.quoted_label(study.subject),
                rival=say.quoted_label(self.rival),
                won=say.count(self.won),
                folds=say.count(self.folds),
                lead=say.amount(self.lead),
                spread=say.amount(self.spread),
            ),
            consequence=say("With another sample of data, the other option could have come first."),
            remedy=say("Prefer whichever is simpler to run, or compare them on more data."),
        )

    @property
    def displayed_value(self) -> float | None:
        return self.lead / self.spread if self.spread else None


class Hindsight(Check):
    """Warns if the best of several models was picked on the test rows, which biases its saving upwards."""

    code = "hindsight"
    title = N_("model selection on the test data")
    limit = Criterion(N_("The best of several models is chosen by its test results."))
    value_field = "models"

    models: int
    """The number of models to pick from."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        models = evidence.study.models
        if not models:
            return NOT_APPLICABLE
        return cls(models=len(models)).warn_if(evidence.evaluation.picked_with_hindsight, options=models)

    def describe(self, study: Study, say: Translator) -> FindingText:
        if study.verdict.replaces:  # The test rows overruled the choice that was made on the development rows.
            remedy = say("Confirm the result on new data, which no earlier build has used.")
        else:
            remedy = say("Keep some rows for choosing the model, for example with validation.test = 0.5.")
        n_models = say.count(self.models)
        return FindingText(
            cause=say("The best of {n} models was chosen on the same data that tests it.", n=n_models),
            consequence=say(
                "The winner owes part of its lead to chance, so its saving is probably overstated. To allow for this, "
                "the verdict asks for stronger evidence."
            ),
            remedy=remedy,
            caveat=say(
                "The model was chosen from {n} after their test results were known, so it may save somewhat less in "
                "real use.",
                n=n_models,
            ),
            next_step=say("Ask for the saving to be confirmed on new {units}."),
        )
