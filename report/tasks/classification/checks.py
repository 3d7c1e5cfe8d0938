"""Checks on a classifier's scores: their direction, their calibration, and whether accuracy says anything."""

import numpy as np

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, Check, Criterion, Evidence, FindingText, Measurement
from report.language import N_, Translator, join_sentences
from report.predictions import Rows
from report.results import ClassPolicy, Estimate, Finding, Study
from report.stats.arrays import Array
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, auc_p_value, g_test_p_value
from report.stats.ranking import Ranking
from report.stats.sampling_error import design_effect, z_critical_value
from report.tasks.classification.blanks import OutcomesBlank
from report.tasks.classification.calibration import ScoreRange, summarise_calibration
from report.tasks.classification.metrics import reliability_bins
from report.tasks.classification.order_check import WrongClassOrder

_SCORE_RANGE_SENTENCES: dict[ScoreRange, str] = {
    "all": N_("The probabilities of {model} are off over all the {cases} tested."),
    "lowest": N_("The probabilities of {model} are furthest off for the {cases} with the lowest scores."),
    "middle": N_("The probabilities of {model} are furthest off for {cases} with mid-range scores."),
    "highest": N_("The probabilities of {model} are furthest off for the {cases} with the highest scores."),
}

_MIN_GAP_SHARE_OF_RARE_CLASS = 0.2
"""A calibration gap of this share of the rarer class's rate matters, even below the limit in points.

It is a judgement. Without it, a class of 2% could be predicted at 6% and pass."""

_SLOPE_MARGIN = 0.05
"""The whole 95% interval of a calibration slope must be this far from 1 for the slope to count as off.

It is a judgement. Without it, the slope alone would warn about one small, sound study in twenty."""


class InvertedScore(Measurement):
    """An option whose scores rank the classes the wrong way round."""

    option: str
    auc: float


class ScoreInverted(Check):
    """Fails if an option's test AUC is below the limit and significantly below 0.5, so that its scores run backwards.

    A model that is fitted here only warns: it cannot have been set up the wrong way round, and is just a bad one. The
    limit is a judgement, which keeps a useless score on a huge table from counting as an inverted one.
    """

    code = "score_inverted"
    title = N_("inverted scores")
    limit = Criterion(N_("A model’s AUC is under {auc}."), auc=0.45)
    value_notation = "ratio"
    consequence = N_("The AUC is under 0.5, so acting on these scores is worse than acting at random.")
    remedy = N_(
        "If low scores are meant to point to the outcome, add reversed = true to the model’s keys. If this "
        'report looks for the wrong outcome, name the right one with positive = "<label>".'
    )
    next_step = N_("Ask the analyst to check whether a high score means what this report assumes.")

    models: list[InvertedScore]

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        aucs = {name: evidence.test_metric(name, "auc") for name in evidence.evaluation.spec.scoring_options}
        aucs = {name: auc for name, auc in aucs.items() if auc.value is not None}
        if not aucs:
            return NOT_APPLICABLE
        n_majority = max(evidence.class_sizes.values())
        n_others = len(evidence.evaluation.test) - n_majority
        alpha = SIGNIFICANCE_LEVEL / len(aucs)
        inverted = [
            name
            for name, auc in aucs.items()
            if auc.number < cls.limit["auc"] and _is_significantly_below_half(auc, n_others, n_majority, alpha)
        ]

        check = cls(models=[InvertedScore(option=name, auc=aucs[name].number) for name in inverted])
        lowest_auc = min(auc.number for auc in aucs.values())
        made_elsewhere = [name for name in inverted if evidence.study.options[name].source != "estimator"]
        if made_elsewhere:
            return check.fail(made_elsewhere).replace(value=lowest_auc)
        return check.warn_if(inverted, lowest_auc, options=inverted)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return " ".join(
            say(
                "The scores of {model} seem to be the wrong way round. Given two {units} with different outcomes, it "
                "ranks them correctly only {share} of the time, where guessing would get half right.",
                model=say.quoted_label(inverted.option),
                share=say.share(inverted.auc, 0),
            )
            for inverted in self.models[:MAX_NAMED]
        )


def _is_significantly_below_half(auc: Estimate, n_others: int, n_majority: int, alpha: float) -> bool:
    """Return whether an AUC is below 0.5 at the one-sided significance level `alpha`, by two tests.

    The Mann-Whitney test takes the rows of the majority class and of the others to be independent. The AUC's own 95%
    interval allows for groups, so it must exclude 0.5 as well, once it is rescaled to `alpha`.
    """
    p_value = auc_p_value(1 - auc.number, n_others, n_majority)
    upper_margin = (auc.high or auc.number) - auc.number
    margin_at_alpha = z_critical_value(1 - 2 * alpha) * upper_margin / z_critical_value(0.95)
    return p_value < alpha and 0.5 - auc.number > margin_at_alpha


class AccuracyMisleads(Check):
    """Warns if always predicting the commonest class is nearly as accurate as the subject, or more so.

    That is usual with imbalanced classes, and says nothing against the model. The limit is a judgement of how small a
    lead would make a reader who goes by accuracy dismiss it.
    """

    code = "accuracy_misleads"
    title = N_("misleading accuracy")
    limit = Criterion(
        N_(
            "The model’s accuracy is at most {lead:points} percentage points above that of always predicting the most "
            "frequent class."
        ),
        lead=0.05,
    )
    value_notation = "share"
    severity = "minor"
    depends_on_subject = True
    consequence = N_("Accuracy counts all errors alike, so here it says little about what a model is worth.")
    remedy = N_("Compare the options by their cost instead.")

    accuracy: float
    majority: float
    """The commonest class's share of the test cases, which is the accuracy of always predicting it."""
    label: str
    """The label of that class."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study = evidence.study
        accuracy = evidence.test_metric(study.subject, "accuracy").value
        if accuracy is None:
            return NOT_APPLICABLE
        if study.positive_rate is None:
            rows = evidence.evaluation.test
            class_shares = np.bincount(rows.truth, rows.weight) / rows.n_cases
        else:
            class_shares = np.array([1 - study.positive_rate, study.positive_rate])
        majority_share = float(class_shares.max())
        check = cls(accuracy=accuracy, majority=majority_share, label=study.classes[class_shares.argmax()])
        # A lead of exactly the limit warns, however it was rounded.
        return check.warn_if(majority_share >= accuracy - cls.limit["lead"] - 1e-12)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(
            "{model} has an accuracy of {accuracy}, while always predicting the most frequent class, {label}, has "
            "{majority}.",
            model=say.quoted_label(study.subject),
            accuracy=say.share(self.accuracy),
            label=say.quote(self.label),
            majority=say.share(self.majority),
        )

    @property
    def displayed_value(self) -> float | None:
        return self.accuracy - self.majority


class Calibration(Check):
    """Warns if the subject's probabilities do not match the rates that are observed on the test rows.

    It warns if the mean gap over the bins of a reliability diagram is large and significant, or if a run of bins is off
    by a factor of two; calibration.py has the statistics. With two classes, it also warns if the calibration slope is
    clearly far from 1. With more, it first compares each class's count with the expected one, and then treats the
    probability of the likeliest class as that of being right. The limits are judgements of what begins to matter.
    """

    code = "calibration"
    title = N_("poor calibration")
    limit = Criterion(
        N_(
            "Predicted and observed rates differ on average by {gap:points} percentage points or by a fifth of a rare "
            "class’s rate, or by a factor of two in some range of scores. Or, with two classes, the calibration "
            "slope is under {min_slope} or over {max_slope}."
        ),
        gap=0.05,
        min_slope=0.8,
        max_slope=1.25,
    )
    value_notation = "share"
    severity = "minor"
    depends_on_subject = True
    value_field = "gap"

    gap: float
    """The mean absolute difference between the predicted and the observed rate."""
    predicted: float
    """The mean probability in the worst run of bins."""
    observed: float
    """The observed rate in that run."""
    rows: int | None = None
    """The number of cases in that run."""
    place: ScoreRange | None = None
    """Where that run lies among the scores."""
    label: str | None = None
    """The class whose count is off, if one is. `gap`, `predicted` and `observed` are then about its overall share."""
    slope: float | None = None
    """The calibration slope, if there are two classes and it is defined."""
    slope_is_off: bool = False

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        subject = evidence.study.subject
        spec = evidence.evaluation.spec
        # Where actions changed the outcomes, the observed rates are not those that the scores predict.
        if not spec.gives_probabilities(subject) or spec.acted:
            return NOT_APPLICABLE
        rows = spec.answered_rows(subject, evidence.evaluation.test)
        output = rows.outputs[subject]

        if output.ndim == 2:
            miscounted_class = cls._find_miscounted_class(output, rows, spec.classes)
            if miscounted_class is not None:
                return miscounted_class.warn_if(True)
            # The counts can be right although the likeliest class is not right as often as it claims.
            probabilities = output.max(axis=1)
            outcomes = output.argmax(axis=1) == rows.truth
            bins = reliability_bins(Ranking.from_scores(probabilities, outcomes, rows.weight))
        else:
            probabilities = output
            outcomes = rows.truth
            bins = evidence.study.options[subject].reliability

        clusters = evidence.evaluation.dependence_among(rows).clusters
        summary = summarise_calibration(
            probabilities, outcomes, bins, clusters=clusters, weights=rows.weight, n_cases=rows.n_cases
        )
        worst_run = summary.worst_run
        check = cls(
            gap=summary.mean_gap,
            predicted=worst_run.n_expected / worst_run.n_cases,
            observed=worst_run.n_positive / worst_run.n_cases,
            rows=round(worst_run.n_cases),
            place=worst_run.score_range,
        )
        has_large_gap = summary.p_value < SIGNIFICANCE_LEVEL and summary.mean_gap >= cls._gap_limit(
            summary.positive_rate
        )
        slope = evidence.study.options[subject].test.get("calibration_slope")
        if isinstance(slope, Estimate) and slope.value is not None:
            check = check.replace(slope=slope.value, slope_is_off=cls._is_far_from_one(slope))
        return check.warn_if(has_large_gap or summary.has_twofold_error or check.slope_is_off)

    @classmethod
    def _is_far_from_one(cls, slope: Estimate) -> bool:
        """Return whether a calibration slope is beyond the limits, and its interval is clear of 1."""
        if slope.low is None or slope.high is None:
            return False
        is_too_flat = slope.number < cls.limit["min_slope"] and slope.high < 1 - _SLOPE_MARGIN
        is_too_steep = slope.number > cls.limit["max_slope"] and slope.low > 1 + _SLOPE_MARGIN
        return is_too_flat or is_too_steep

    @classmethod
    def _gap_limit(cls, rate: float) -> float:
        """Return the smallest gap that matters for an outcome that occurs at this rate."""
        return min(cls.limit["gap"], _MIN_GAP_SHARE_OF_RARE_CLASS * min(rate, 1 - rate))

    @classmethod
    def _find_miscounted_class(cls, probabilities: Array, rows: Rows, classes: list[str]) -> "Calibration | None":
        """Return the measurements of the class whose share is furthest from its mean probability.

        Only gaps that are large, and significant after a Bonferroni correction, count. Return None if there is none.
        `probabilities` has the shape (n_rows, n_classes).
        """
        miscounted = []
        for class_code, label in enumerate(classes):
            in_class = rows.truth == class_code
            class_probabilities = probabilities[:, class_code]
            predicted = rows.mean(class_probabilities)
            observed = rows.mean(in_class)
            gap = abs(predicted - observed)
            inflation = design_effect(in_class - class_probabilities, rows.group, rows.weight)
            p_value = g_test_p_value(
                observed * rows.n_cases, rows.n_cases, predicted * rows.n_cases, design_effect=inflation
            )
            if p_value * len(classes) < SIGNIFICANCE_LEVEL and gap >= cls._gap_limit(observed):
                miscounted.append(cls(gap=gap, predicted=predicted, observed=observed, label=label))
        return max(miscounted, key=lambda check: check.gap, default=None)

    def describe(self, study: Study, say: Translator) -> FindingText:
        policy = study.options[study.subject].policy
        if isinstance(policy, ClassPolicy) and policy.recalibration:
            consequence = say(
                "This report recalibrates the probabilities before deciding. The model’s own would lead to other "
                "decisions."
            )
            remedy = say(
                "Use the model through “model-report apply”, which recalibrates it too, or calibrate the model itself."
            )
        else:
            consequence = say(
                "Its scores should not be read as probabilities. That does not harm a threshold that is tuned on "
                "data, but it does harm one that is calculated from the costs alone."
            )
            remedy = say("Calibrate the model, for example with scikit-learn’s CalibratedClassifierCV.")
        return FindingText(self.describe_cause(study, say), consequence, remedy)

    def describe_cause(self, study: Study, say: Translator) -> str:
        if self.rows and self.place:
            worst_run = self._describe_worst_run(self.rows, self.place, study, say)
            return join_sentences(self._describe_slope(study, say), worst_run)
        if self.label is not None:
            return say(
                "The probabilities of {model} imply that {predicted} of the {units} are in the class {label}, but "
                "{observed} are.",
                model=say.quoted_label(study.subject),
                predicted=say.share(self.predicted),
                label=say.quote(self.label),
                observed=say.share(self.observed),
            )
        return say(
            "Where {model} gives a probability of {predicted}, the observed rate is {observed}. "
            "On average, the two differ by {gap} percentage points.",
            model=say.quoted_label(study.subject),
            predicted=say.share(self.predicted),
            observed=say.share(self.observed),
            gap=say.number(100 * self.gap, 1),
        )

    def _describe_slope(self, study: Study, say: Translator) -> str | None:
        """Return what the calibration slope says of the probabilities, if it is off."""
        if self.slope is None or not self.slope_is_off:
            return None
        if self.slope < 1:
            message = N_("{model} has a calibration slope of {slope}, so the risks differ less than it predicts.")
        else:
            message = N_("{model} has a calibration slope of {slope}, so the risks differ more than it predicts.")
        return say(message, model=say.quoted_label(study.subject), slope=say.number(self.slope, 2))

    def _describe_worst_run(self, n_cases: int, score_range: ScoreRange, study: Study, say: Translator) -> str:
        """Return the sentences that compare the observed and the expected count in the worst run of bins."""
        place = say(
            _SCORE_RANGE_SENTENCES[score_range], model=say.quoted_label(study.subject), cases=say.row_count(n_cases)
        )
        if len(study.classes) == 2:
            message = N_("The expected number of positives among them is {expected}, and the actual number is {found}.")
        else:
            message = N_(
                "The expected number of correct predictions among them is {expected}, and the actual number is {found}."
            )
        n_expected = self.predicted * n_cases
        decimals = 0 if n_expected >= 3 else 1  # Rounding would distort a very small count.
        counts = say(message, found=say.count(self.observed * n_cases), expected=say.number(n_expected, decimals))
        if self.observed > self.predicted:
            return join_sentences(place, counts, say("So its probabilities there are too low."))
        return join_sentences(place, counts, say("So its probabilities there are too high."))


CLASSIFICATION_CHECKS = (AccuracyMisleads, Calibration, ScoreInverted, OutcomesBlank, WrongClassOrder)
"""The checks that binary and multiclass classification share."""
