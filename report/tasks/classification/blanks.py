"""The check on whether the blank outcomes are really one class, which nobody typed in.

If they are, the labelled rows hold too few of that class, and every rate and cost is off. The method is this project's
own, and its limits are judgements that trade missing such a table against failing one whose blanks are random.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from report.checks.base import NOT_APPLICABLE, Check, Criterion, Evidence, config_line
from report.language import N_, Translator, join_sentences
from report.predictions import Rows
from report.results import Finding, Study
from report.stats.arrays import Array, Floats, is_missing, sample_indices
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, auc_p_value, normal_sf
from report.stats.ranking import Ranking
from report.stats.sampling_error import design_effect

_MAX_SAMPLE_ROWS = 200_000
"""The most labelled rows, and the most blank ones, that are compared. It bounds the time that ranking them takes."""
_MIN_ROWS_TO_COMPARE = 5
"""The fewest blank rows, rows of the class and rows of the other classes that give a usable mean and variance."""

_FAILING_ALPHA = SIGNIFICANCE_LEVEL / 4
"""The significance level at which the blanks differ from the labelled rows.

It is halved because either class may be the blank one, and again because `outcomes_unseen` has its own risk of failing
such a table wrongly."""
_CLEARING_ALPHA = 0.05
"""The conventional significance level, at which a mostly blank table shows that its blanks are not of a class."""

_MIN_DISTINCT_AUC = 0.65
"""Scores that tell the blanks from a class with a higher AUC show that the blanks are not of that class."""
_CALIBRATION_TOLERANCE = 1.25
"""Probabilities that were made elsewhere may be off by this factor and still count as calibrated."""
_MIN_BINORMAL_SLOPE = 0.1
"""A floor for the slope, so that scores which hardly separate the classes keep their order."""


class OutcomesBlank(Check):
    """Fails if many outcomes are blank, and the options' scores suggest that those rows are all of one class.

    Blanks that fall at random score like the labelled rows as a whole, whereas these score like the one class. Each
    class is examined with the option that best tells it from the others. `_BlankComparison` has the rule.
    """

    code = "outcomes_blank"
    title = N_("blank outcomes that stand for a class")
    limit = Criterion(
        N_("At least {share:%} of the outcomes are blank, and their scores suggest that they are all one class."),
        share=0.1,
    )
    value_notation = "share"
    value_field = "share"
    consequence = N_(
        "If a blank stands for that class, the remaining rows hold too few of it, and every rate and cost is biased."
    )
    remedy = N_("If a blank means {label}, write {empty}. If those outcomes are unknown, write {where}.")
    next_step = N_("Ask the owner of the data what a blank outcome means.")

    share: float = 0
    """The share of the rows whose outcome is blank. It is recorded only if the check fails."""
    label: str = ""
    """The class that the blanks seem to be."""
    where: str = ""
    """The study's filter, narrowed to the rows that have an outcome."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study = evidence.study
        # An unlabelled row is either pending, which means too recent to have an outcome, or blank.
        unlabelled = evidence.evaluation.predictions.without_outcome
        if not study.classes or unlabelled is None or unlabelled["pending"].all():
            return NOT_APPLICABLE
        if study.method.events:  # Blank rows then form stretches of their own, whose highest scores do not compare.
            return NOT_APPLICABLE
        n_rows = (study.rows.combined or study.rows.total) + study.rows.dropped
        blank_share = study.rows.dropped_for.get("target", 0) / n_rows
        if blank_share < cls.limit["share"]:
            return cls().warn_if(False)

        blank_rows = unlabelled.take(~unlabelled["pending"])
        class_code = _find_blank_class(evidence, blank_rows, is_mostly_blank=blank_share > 0.5)
        if class_code is None:
            return cls().warn_if(False)
        where = f"`{study.target}` is not null"
        if study.method.where:
            where = f"({study.method.where}) and {where}"
        check = cls(share=blank_share, label=study.classes[class_code], where=where)
        return check.fail(evidence.evaluation.spec.options)

    def describe_cause(self, study: Study, say: Translator) -> str:
        if len(study.classes) != 2:
            meaning = N_("But a blank may simply mean {label}, and then every figure is wrong.")
        elif self.label == study.classes[-1]:
            meaning = N_("But they may all be {positives}, and then every figure is wrong.")
        else:
            meaning = N_("But a blank may simply mean that they were not {positives}, and then every figure is wrong.")
        blanks = say(
            "The outcome {target} is blank for {share} of the {units}, so they were left out as unknown.",
            target=say.quote(study.target),
            share=say.share(self.share),
        )
        return join_sentences(blanks, say(meaning, label=say.quote(self.label)))

    def describe_remedy(self, study: Study, say: Translator) -> str:
        return say(
            self.remedy,
            label=say.quote(self.label),
            empty=config_line("empty", self.label),
            where=config_line("where", self.where),
        )


@dataclass(frozen=True)
class _BlankComparison:
    """Where one option's scores place the blank rows, between one class and the labelled rows as a whole."""

    class_code: int
    class_share: float
    """The class's share of the labelled rows."""
    separation: float
    """How many standard deviations the scores put between the class and the other classes."""
    position: float
    """The blanks' mean score, on a scale from 0 for the class's mean to 1 for that of all labelled rows."""
    p_value_vs_labelled: float
    """The p-value of the blanks lying so far from the labelled rows, towards the class."""
    p_value_vs_class: float
    """The p-value of the blanks lying so far from the class, towards the other classes."""
    is_distinct_from_class: bool
    """Whether the blanks lie where the class does not, as when a decision or a feature hides the outcome."""
    counts_imply_class: bool | None
    """Whether the option's probabilities leave no rows of other classes for the blanks. None if they cannot tell."""

    @property
    def differs_from_labelled(self) -> bool:
        """Whether the blanks score significantly more like the class than the labelled rows do."""
        return self.p_value_vs_labelled < _FAILING_ALPHA

    def suggests_class(self, *, is_mostly_blank: bool) -> bool:
        """Return whether the blanks should be suspected of all being this class."""
        if self.is_distinct_from_class:
            return False
        if self.differs_from_labelled and self.position < 0.5:
            return True
        if self.counts_imply_class is not None:
            return self.counts_imply_class and self.p_value_vs_class > SIGNIFICANCE_LEVEL
        # With most outcomes blank, too much rests on it to assume without evidence that they fell at random.
        return is_mostly_blank and self.p_value_vs_class > _CLEARING_ALPHA


def _find_blank_class(evidence: Evidence, blank_rows: Rows, *, is_mostly_blank: bool) -> int | None:
    """Return the code of the class that the blank rows seem to be, or None if no class is suspected."""
    # Each class keeps its last comparison, which is by the option that separates it best from the others.
    comparisons = sorted(_compare_by_every_option(evidence, blank_rows), key=lambda comparison: comparison.separation)
    best_by_class = {comparison.class_code: comparison for comparison in comparisons}
    suspects = [
        comparison
        for comparison in best_by_class.values()
        if comparison.suggests_class(is_mostly_blank=is_mostly_blank)
    ]
    if not suspects:
        return None
    likeliest = max(suspects, key=lambda suspect: (suspect.differs_from_labelled, suspect.class_share))
    return likeliest.class_code


def _compare_by_every_option(evidence: Evidence, all_blank: Rows) -> Iterator[_BlankComparison]:
    """Yield a comparison for each option and class that have enough scored rows."""
    spec = evidence.evaluation.spec
    all_labelled = evidence.evaluation.predictions.distinct_rows
    for name, option in spec.options.items():
        if option.control:
            continue
        labelled = _sample_scored_rows(all_labelled, name)
        blank = _sample_scored_rows(all_blank, name)
        if len(blank) < _MIN_ROWS_TO_COMPARE:
            continue
        # Probabilities cannot show what the labelled rows lack if they were fitted to those rows, or if `prevalence`
        # has reweighted the rows.
        is_fitted_here = evidence.evaluation.context.descriptions[name].source == "estimator"
        can_predict_counts = option.output in ("probability", "number") and not (is_fitted_here or spec.prevalence)

        for class_code in range(len(spec.classes)):
            is_other = labelled.truth != class_code
            if min(is_other.sum(), (~is_other).sum()) < _MIN_ROWS_TO_COMPARE:
                continue
            labelled_scores = _other_class_scores(labelled.outputs[name], class_code, is_label=option.output == "label")
            blank_scores = _other_class_scores(blank.outputs[name], class_code, is_label=option.output == "label")
            if not np.ptp(labelled_scores):
                continue
            counts_imply_class = None
            if can_predict_counts:
                expected_in_labelled = labelled.mean(labelled_scores)
                expected_in_blank = blank.mean(blank_scores) * all_blank.n_cases / all_labelled.n_cases
                counts_imply_class = _counts_imply_class(
                    observed=labelled.mean(is_other),
                    n_observed=int(is_other.sum()),
                    expected_in_labelled=expected_in_labelled,
                    expected_in_all=expected_in_labelled + expected_in_blank,
                )
            scores = np.concatenate([labelled_scores, blank_scores])
            yield _compare_with_class(class_code, labelled, blank, scores, counts_imply_class)


def _sample_scored_rows(rows: Rows, option: str) -> Rows:
    """Return a seeded sample of the rows for which an option has an output."""
    scored = rows.select_options(option).take(~is_missing(rows.outputs[option]))
    return scored.take(sample_indices(len(scored), _MAX_SAMPLE_ROWS, 0))


def _other_class_scores(output: Array, class_code: int, *, is_label: bool) -> Floats:
    """Turn an option's output into scores that are high where a row is unlikely to be of the class."""
    if is_label:
        return np.asarray(output != class_code, dtype=float)
    if output.ndim > 1:
        return np.asarray(1 - output[:, class_code])
    return output if class_code == 0 else 1 - output


def _counts_imply_class(
    *, observed: float, n_observed: int, expected_in_labelled: float, expected_in_all: float
) -> bool | None:
    """Compare the labelled rows of the other classes with the number that a model's probabilities expect.

    Return True if they are as many as it expects in all rows, so that none is left for the blanks, and False if they
    are as many as it expects in the labelled rows. Return None if both fit or neither does. The three amounts are per
    labelled row, and `n_observed` is the count behind `observed`.
    """
    # The logarithm of a Poisson count has a standard error of about one over the root of the count.
    sampling_tolerance = float(np.exp(ndtri(1 - SIGNIFICANCE_LEVEL) / np.sqrt(n_observed)))
    tolerance = max(_CALIBRATION_TOLERANCE, sampling_tolerance)
    fits_labelled = expected_in_labelled / tolerance <= observed <= expected_in_labelled * tolerance
    fits_all = expected_in_all / tolerance <= observed <= expected_in_all * tolerance
    return None if fits_all == fits_labelled else fits_all


def _compare_with_class(
    class_code: int, labelled: Rows, blank: Rows, scores: Floats, counts_imply_class: bool | None
) -> _BlankComparison:
    """Compare the blanks' mean score with that of a class and that of all labelled rows, by one-sided z-tests.

    `scores` are high for the other classes. They are those of the labelled rows, followed by those of the blanks.
    """
    in_class = labelled.truth == class_code
    probabilities, separation = _binormal_probabilities(scores, in_class)
    labelled_probabilities = probabilities[: len(labelled)]
    blank_probabilities = probabilities[len(labelled) :]

    class_mean, class_variance = _mean_and_its_variance(labelled_probabilities[in_class], labelled.take(in_class))
    labelled_mean, labelled_variance = _mean_and_its_variance(labelled_probabilities, labelled)
    blank_mean, blank_variance = _mean_and_its_variance(blank_probabilities, blank)
    # The blanks have no groups on record, and are taken to be as clustered as the labelled rows are.
    blank_variance *= design_effect(labelled_probabilities, labelled.group)

    class_to_labelled = labelled_mean - class_mean
    position = (blank_mean - class_mean) / class_to_labelled if class_to_labelled > 0 else np.inf
    z_vs_labelled = (labelled_mean - blank_mean) / np.sqrt(blank_variance + labelled_variance)
    # Predicted labels can be constant both in the class and among the blanks, which leaves no variance.
    variance_vs_class = (blank_variance + class_variance) or labelled_variance
    z_vs_class = (blank_mean - class_mean) / np.sqrt(variance_vs_class)
    # The blanks overshoot the class, by more than the class lies from the labelled rows.
    lies_beyond_class = position < -1 and normal_sf(-z_vs_class) < SIGNIFICANCE_LEVEL
    return _BlankComparison(
        class_code=class_code,
        class_share=labelled.mean(in_class),
        separation=separation,
        position=position,
        p_value_vs_labelled=normal_sf(z_vs_labelled),
        p_value_vs_class=normal_sf(z_vs_class),
        is_distinct_from_class=_scores_tell_blanks_from_class(scores, in_class) or lies_beyond_class,
        counts_imply_class=counts_imply_class,
    )


def _binormal_probabilities(scores: Floats, in_class: Array) -> tuple[Floats, float]:
    """Return each row's probability of the other classes under a binormal model, and the separation of that model.

    The scores' ranks are mapped to standard normal quantiles. The class and the other classes are each taken to be
    normal on that scale, with a variance of 1, and the separation is the distance between their means. These
    probabilities show a rare class far better than ranks do. `in_class` covers the labelled rows, which come first.
    """
    normal_scores = ndtri(pd.Series(scores).rank().to_numpy() / (len(scores) + 1))
    labelled_scores = normal_scores[: len(in_class)]
    class_mean = float(labelled_scores[in_class].mean())
    others_mean = float(labelled_scores[~in_class].mean())
    separation = others_mean - class_mean
    midpoint = (class_mean + others_mean) / 2
    prior_log_odds = logit(1 - in_class.mean())
    slope = max(separation, _MIN_BINORMAL_SLOPE)
    return expit(prior_log_odds + slope * (normal_scores - midpoint)), separation


def _scores_tell_blanks_from_class(scores: Floats, in_class: Array) -> bool:
    """Return whether the scores separate the blanks from the class with a high and significant AUC, either way round.

    `in_class` covers the labelled rows, which come first in `scores`.
    """
    n_blank = len(scores) - len(in_class)
    is_blank = np.arange(len(scores)) >= len(in_class)
    is_compared = is_blank | np.pad(in_class, (0, n_blank))
    directed_auc = Ranking.from_scores(scores[is_compared], is_blank[is_compared]).auc
    auc = max(directed_auc, 1 - directed_auc)
    return auc > _MIN_DISTINCT_AUC and auc_p_value(auc, n_blank, int(in_class.sum())) < SIGNIFICANCE_LEVEL


def _mean_and_its_variance(values: Floats, rows: Rows) -> tuple[float, float]:
    """Return the weighted mean, and the variance of that mean, allowing for the rows' groups and weights."""
    mean = rows.mean(values)
    variance = rows.mean((values - mean) ** 2)
    return mean, variance * design_effect(values, rows.group, rows.weight) / rows.n_cases
