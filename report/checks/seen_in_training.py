"""The check on whether a model that was trained elsewhere has already seen the rows that test it.

Both of its methods are this project's own. Their limits are judgements, and are strict because a false alarm blocks
the advice on a model that is merely good.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit

from report.checks.base import NOT_APPLICABLE, PASSED, Check, Criterion, Evidence, Measurement
from report.language import N_, Translator
from report.models.refit import RefitComparison
from report.predictions import Rows, StudySpec
from report.results import Finding, Study
from report.stats.arrays import Array, Floats, weighted_mean, weighted_median
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, normal_sf
from report.stats.losses import deviance
from report.stats.ranking import Ranking
from report.stats.sampling_error import variance_of_mean

# The limits for a column of probabilities. A forest's scores of its own training rows separate the classes far more
# sharply than their values claim, and the column must show all of that pattern.
_MIN_CALIBRATION_SLOPE = 3
"""The true log odds must rise this many times as fast as the predicted ones. A calibrated model has a slope of 1."""
_MIN_AUC = 0.9
_MIN_LOG_ODDS_STD = 0.5
"""Scores that vary less have been squeezed into a narrow range, which explains a steep slope by itself."""
_MAX_RELATIVE_BIAS = 0.25
"""The mean probability may miss the rate of positives by this share of the rarer class's rate."""
_MAX_REFERENCE_SKILL = 0.75
"""The AUC - 0.5 of a reference model on the table's other columns must be under this share of the suspect's."""
_MIN_CLASS_ROWS = 30

_MIN_SHARE_OF_MEAN_RATE = 0.1
"""A lower prediction is raised to this share of the mean, since a forest's 0 would have an infinite deviance."""


class SuspectModel(Measurement):
    """The skill of a model that may have seen the test rows.

    Skill is the AUC for scores, the accuracy for classes, and for numbers the share of a constant's error avoided.
    """

    option: str
    own: float
    """The model's skill on the study's rows."""
    held: float | None = None
    """The skill of a refitted copy on rows that the copy did not see. It is None for a column of scores."""


@dataclass(frozen=True)
class _ModelTest:
    """A model's skill, and whether that shows the model to have seen the rows."""

    measurement: SuspectModel
    has_seen_rows: bool


class SeenInTraining(Check):
    """Fails if a saved model, or the model behind a column of probabilities, seems to have been trained on these rows.

    A saved model is compared with a copy that is refitted here. It has seen the rows if it does much better than the
    copy does on held-out rows, and nearly as well as the copy does on its own training rows.

    A column cannot be refitted. It is suspect if it separates two classes far better than its probabilities claim, and
    far better than a reference model can from the table's other columns.
    """

    code = "seen_in_training"
    title = N_("test data seen in training")
    limit = Criterion(
        N_(
            "A saved model beats a refitted copy by {lead}, and by {way:%} of what the copy gains on its own training "
            "data. Or a column of probabilities separates the classes far better than its values imply."
        ),
        lead=0.05,
        way=0.7,
    )
    value_notation = "ratio"
    consequence = N_(
        "A model remembers its training data, so a test on that data overstates how it will do on new cases."
    )
    remedy = N_(
        'Keep only rows that the model has never seen, with where = "<condition>", or give its estimator so that it '
        'is fitted here. If it has seen none of them, write accept.seen_in_training = "<reason>".'
    )
    next_step = N_("Ask the model’s builder to confirm that it was trained on other {units}.")

    models: list[SuspectModel]

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        tests = _test_saved_models(evidence) + _test_probability_columns(evidence)
        if not tests:
            return NOT_APPLICABLE
        suspects = [test.measurement for test in tests if test.has_seen_rows]
        if not suspects:
            return PASSED
        return cls(models=suspects).fail(suspect.option for suspect in suspects)

    def describe_cause(self, study: Study, say: Translator) -> str:
        suspect = self.models[0]
        model = say.quoted_label(suspect.option)
        if suspect.held is None:
            return say(
                "{model} seems to have been trained on the {units} that test it. It is right far more often than its "
                "own probabilities imply, as happens when a model remembers the answers.",
                model=model,
            )
        return say(
            "{model} seems to have been trained on the {units} that test it. It scores {own} out of 1 on them, while "
            "a copy that has not seen them scores {held}.",
            model=model,
            own=say.number(suspect.own, 2),
            held=say.number(suspect.held, 2),
        )

    @property
    def displayed_value(self) -> float | None:
        leads = [suspect.own - suspect.held for suspect in self.models if suspect.held is not None]
        return max(leads, default=None)


# A saved model against a refitted copy


@dataclass(frozen=True)
class _SkillComparison:
    """The skill of a saved model and of its refitted copy, on the same rows."""

    saved: float
    copy_held_out: float
    copy_in_training: float
    standard_error: float
    """The standard error of `saved - copy_held_out`."""


def _test_saved_models(evidence: Evidence) -> list[_ModelTest]:
    """Test each saved model that could be copied, with a Bonferroni correction over those models.

    The *lead* is the saved model's skill less the copy's on held-out rows. It must reach `limit["lead"]`, and also the
    share `limit["way"]` of what the copy gains from having seen the rows.
    """
    comparisons = evidence.fitted_study.refit_comparisons
    min_lead = SeenInTraining.limit["lead"]
    min_share_of_gain = SeenInTraining.limit["way"]
    tests = []
    for name, comparison in comparisons.items():
        skill = _compare_skill(comparison, evidence.evaluation.spec)
        lead = skill.saved - skill.copy_held_out
        gain_from_seeing = skill.copy_in_training - skill.copy_held_out
        has_seen_rows = (
            lead >= max(min_lead, min_share_of_gain * gain_from_seeing)
            # If this kind of model gains little from seeing the rows, its lead must have another cause.
            and gain_from_seeing >= min_lead / 2
            and normal_sf(lead / (skill.standard_error or 1e-9)) < SIGNIFICANCE_LEVEL / len(comparisons)
        )
        tests.append(_ModelTest(SuspectModel(option=name, own=skill.saved, held=skill.copy_held_out), has_seen_rows))
    return tests


def _compare_skill(outputs: RefitComparison, spec: StudySpec) -> _SkillComparison:
    """Return the skill of a saved model and of its copy, with the standard error of their paired difference.

    Each skill is the mean of a value for each row. For the AUC those are placement values, and the variance is summed
    over the two classes, as in DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more
    correlated receiver operating characteristic curves: a nonparametric approach".
    """
    truth = outputs.truth
    has_binary_scores = outputs.saved_output.ndim == 1 and outputs.saved_output.dtype.kind == "f"
    strata = [np.ones(len(truth), dtype=bool)]
    weights = np.ones(len(truth)) if outputs.weights is None else outputs.weights
    row_skill: Callable[[Array, Array], Floats]
    if not spec.classes:
        estimates_rate = spec.loss and truth.min() >= 0 and truth.any()
        row_skill = partial(_deviance_avoided if estimates_rate else _error_avoided, weights=weights)
    elif has_binary_scores:
        row_skill = _placement_values
        strata = [truth == 1, truth != 1]
    else:
        row_skill = _is_correct

    saved = row_skill(outputs.saved_output, truth)
    held_out = row_skill(outputs.out_of_fold_output, truth)
    in_training = row_skill(outputs.in_sample_output, truth)
    differences = saved - held_out
    variance = sum(variance_of_mean(differences[stratum], weights[stratum]) for stratum in strata)
    averaged_rows = strata[0]  # The placement values of either class have the AUC as their mean.
    return _SkillComparison(
        saved=weighted_mean(saved[averaged_rows], weights[averaged_rows]),
        copy_held_out=weighted_mean(held_out[averaged_rows], weights[averaged_rows]),
        copy_in_training=weighted_mean(in_training[averaged_rows], weights[averaged_rows]),
        standard_error=float(variance) ** 0.5,
    )


def _error_avoided(output: Array, truth: Array, weights: Floats) -> Floats:
    """Return 1 less each row's absolute error, in units of the mean error of always predicting the median."""
    median_error = weighted_mean(np.abs(truth - weighted_median(truth, weights)), weights) or 1.0
    return np.asarray(1 - np.abs(output - truth) / median_error)


def _deviance_avoided(output: Array, truth: Array, weights: Floats) -> Floats:
    """Return 1 less each row's Poisson deviance, in units of the mean deviance of always predicting the mean.

    Absolute error will not do for a rate. Where most rows are 0, it rewards whichever model happens to predict less.
    """
    mean_rate = weighted_mean(truth, weights)
    constant_deviance = weighted_mean(deviance("poisson", truth, np.full(len(truth), mean_rate)), weights) or 1.0
    floored_output = np.maximum(output, _MIN_SHARE_OF_MEAN_RATE * mean_rate)
    return np.asarray(1 - deviance("poisson", truth, floored_output) / constant_deviance)


def _is_correct(output: Array, truth: Array) -> Floats:
    """Return 1 for each row whose class is predicted rightly, else 0. `output` has codes, or a score for each class."""
    predicted = output.argmax(axis=1) if output.ndim > 1 else output
    return np.asarray(predicted == truth, dtype=float)


def _placement_values(output: Array, truth: Array) -> Floats:
    """Return, for each row, the share of the other class that its score is rightly ordered against. Ties count half."""
    is_positive = truth == 1
    placements = np.empty(len(output))
    # A negative is rightly ordered against higher scores, so the signs are flipped for the negatives.
    for in_class, sign in ((is_positive, 1), (~is_positive, -1)):
        class_scores = sign * output[in_class]
        other_scores = np.sort(sign * output[~in_class])
        n_below = np.searchsorted(other_scores, class_scores, "left")
        n_below_or_tied = np.searchsorted(other_scores, class_scores, "right")
        placements[in_class] = (n_below + n_below_or_tied) / 2 / len(other_scores)
    return placements


# A column of probabilities against its own claims


def _test_probability_columns(evidence: Evidence) -> list[_ModelTest]:
    """Test each column of probabilities, if the study predicts two classes and no action has changed the outcomes."""
    spec = evidence.evaluation.spec
    if len(spec.classes) != 2 or not spec.task.predicts_classes or spec.acted:
        return []
    sample = _thin_to_equal_weights(evidence.fitted_study.profile.sample.rows)

    tests = []
    for name in filter(spec.gives_probabilities, sample.outputs):
        rows = spec.answered_rows(name, sample)
        probabilities = rows.outputs[name]
        positive_rate = float(rows.truth.mean())
        has_both_classes = min(positive_rate, 1 - positive_rate) * len(rows) >= _MIN_CLASS_ROWS
        if not has_both_classes:
            continue
        auc = Ranking.from_scores(probabilities, rows.truth).auc
        has_seen_rows = False
        if auc >= _MIN_AUC and _looks_like_training_scores(probabilities, rows.truth):
            # An honest but underconfident model looks the same, but then the table's other columns come near its AUC.
            reference_auc = evidence.fitted_study.compute_reference_auc()
            has_seen_rows = reference_auc is not None and reference_auc - 0.5 < _MAX_REFERENCE_SKILL * (auc - 0.5)
        tests.append(_ModelTest(SuspectModel(option=name, own=auc), has_seen_rows))
    return tests


def _thin_to_equal_weights(rows: Rows) -> Rows:
    """Return a subsample that needs no weights, by keeping each row with a probability in proportion to its weight."""
    if rows.weight is None:
        return rows
    draws = np.random.default_rng(0).random(len(rows))
    return rows.take(draws * rows.weight.max() < rows.weight)


def _looks_like_training_scores(probabilities: Array, truth: Array) -> bool:
    """Return whether the probabilities are right on average and widely spread, and yet far too cautious."""
    positive_rate = float(truth.mean())
    rarer_rate = min(positive_rate, 1 - positive_rate)
    log_odds = logit(np.clip(probabilities, 1e-3, 1 - 1e-3))
    return bool(
        abs(probabilities.mean() - positive_rate) <= _MAX_RELATIVE_BIAS * rarer_rate
        and log_odds.std() >= _MIN_LOG_ODDS_STD
        and _has_confident_low_scores(probabilities, positive_rate)
        and _steep_slope_p_value(log_odds, truth) < SIGNIFICANCE_LEVEL
    )


def _has_confident_low_scores(probabilities: Array, positive_rate: float) -> bool:
    """Return whether 5% of the rows give the rarer class at most a third of its overall rate.

    A model that is merely underconfident stays near the overall rate.
    """
    rarer_probabilities = probabilities if positive_rate < 0.5 else 1 - probabilities
    rarer_rate = min(positive_rate, 1 - positive_rate)
    return bool(np.quantile(rarer_probabilities, 0.05) <= rarer_rate / 3)


def _steep_slope_p_value(log_odds: Floats, truth: Array) -> float:
    """Return the one-sided p-value of the hypothesis that the calibration slope is at most `_MIN_CALIBRATION_SLOPE`.

    The slope is that of a logistic regression of the outcome on the predicted log odds: see Cox (1958), "Two further
    applications of a model for binary regression". This is a score test. It fixes the slope at the limit, fits the
    intercept, and asks whether the likelihood still rises with the slope.
    """
    from scipy.optimize import brentq

    def recalibrate(intercept: float) -> Floats:
        return np.asarray(expit(_MIN_CALIBRATION_SLOPE * log_odds + intercept))

    # The likeliest intercept makes the mean probability equal to the rate of positives.
    best_intercept = brentq(lambda intercept: recalibrate(intercept).mean() - truth.mean(), -50, 50)
    probabilities = recalibrate(best_intercept)
    variances = probabilities * (1 - probabilities)
    centred_log_odds = log_odds - np.average(log_odds, weights=variances)
    gradient = centred_log_odds @ (truth - probabilities)
    information = centred_log_odds**2 @ variances
    return normal_sf(float(gradient / np.sqrt(information)))
