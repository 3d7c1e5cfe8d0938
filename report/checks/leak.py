"""The check for target leakage: information in the features that is only known after the outcome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.checks.base import (
    MAX_NAMED,
    NOT_APPLICABLE,
    Check,
    Criterion,
    Evidence,
    Measurement,
    config_line,
    passed_with_value,
)
from report.checks.leak_perfect_fits import PerfectFit, find_perfect_fits
from report.checks.leak_pure_subsets import largest_pure_share
from report.dataset.profile import FeatureValues, RowSample
from report.language import N_, Translator, join_sentences
from report.predictions import Rows
from report.results import Finding, Study
from report.stats.arrays import Array, Floats
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, auc_p_value, normal_sf, quantile_bins
from report.stats.ranking import Ranking

MIN_LEAK_TEST_ROWS = 20
"""The fewest rows on which a feature is tested. It is a judgement: fewer would not fill two bins."""

# A numeric feature is cut into bins of equal size. Both numbers are judgements: more bins can follow a finer pattern,
# but then each bin's mean is noisier.
_MAX_BINS = 50
_MIN_ROWS_PER_BIN = 10

_MAX_VALUES_OF_CATEGORY = 12
"""A numeric feature with no more values is held to the limit for a category. It is a judgement of what codes have."""

_MAX_STORED_FEATURES = 10
"""The most features that a finding lists. It is a judgement, which keeps the remedy short."""

_SPLIT_SEED = 7_340_033
"""An unlikely seed. Synthetic data that was drawn with the same one would have all its positives in one half."""


class LeakyFeature(Measurement):
    """How well one feature predicts the target by itself."""

    feature: str
    strength: float
    """The AUC that the feature reaches alone or, for a numeric target, the R² of the ranks."""
    empty: bool
    """Whether it predicts the target merely by being empty or filled."""
    part: float | None = None
    """If only some of its values give a class away, the share of that class which has those values."""


@dataclass(frozen=True)
class _FeatureTest:
    """A feature's strength, and whether that is too high for an honest predictor."""

    measurement: LeakyFeature
    is_leak: bool


class TargetLeak(Check):
    """Fails if a feature or a model predicts the target too well to be honest.

    It looks for three signs:

    - One feature alone reaches the limit, and is significant after a Bonferroni correction over the features.
    - Some values of one feature occur with a single class, and cover a good part of it (see leak_pure_subsets.py).
    - A model makes next to no errors (see leak_perfect_fits.py).

    On leakage in general, see Kaufman, Rosset, Perlich and Stitelman (2012), "Leakage in data mining: formulation,
    detection, and avoidance". These rules are this project's own. Their limits are judgements, and are high because a
    false alarm blocks the advice.
    """

    code = "target_leak"
    title = N_("target leakage (a column that gives the answer away)")
    # A few values cannot rank finely, so a status column that is nearly always right has a lower AUC than a number.
    limit = Criterion(
        N_(
            "One feature alone reaches an AUC or R² of {alone} ({category} if it is categorical), some of its values "
            "give a class away, or a model is almost never wrong."
        ),
        alone=0.98,
        category=0.95,
    )
    value_notation = "ratio"
    consequence = N_(
        "Information that is recorded after the outcome will not be there when the decision is made. The test results "
        "are then far better than real use would be."
    )
    remedy = N_(
        "Find the columns that are filled in after the decision, and keep them from the model. If the result is "
        'genuine, write accept.target_leak = "<reason>".'
    )
    next_step = N_("Ask the analyst to confirm that everything the model uses is known when the decision is made.")

    features: list[LeakyFeature]
    """The features that leak, strongest first."""
    perfect: list[PerfectFit]
    """The options that make next to no errors."""
    listed: bool = False
    """Whether the config lists the features, so that the remedy is to edit that list rather than `exclude`."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        fitted_study = evidence.fitted_study
        sample = fitted_study.profile.sample
        can_find_perfect_fits = evidence.task.predicts_classes or "mae" in evidence.task.metric_names
        if not sample.features and not can_find_perfect_fits:
            return NOT_APPLICABLE

        tests = cls._test_features(sample, is_classification=bool(evidence.study.classes))
        leaks = [test.measurement for test in tests if test.is_leak]
        perfect_fits = find_perfect_fits(evidence)
        if leaks or perfect_fits:
            leaks.sort(key=lambda leak: -leak.strength)
            check = cls(
                features=leaks[:_MAX_STORED_FEATURES], perfect=perfect_fits, listed=fitted_study.features_listed
            )
            return check.fail(_options_in_doubt(leaks, perfect_fits, fitted_study.features))
        if not tests:
            return NOT_APPLICABLE
        return passed_with_value(max(test.measurement.strength for test in tests))

    @classmethod
    def _test_features(cls, sample: RowSample, *, is_classification: bool) -> list[_FeatureTest]:
        """Test every feature of the sample for a leak. A sample that is too small gives no tests."""
        if len(sample.rows) < MIN_LEAK_TEST_ROWS or not sample.features:
            return []
        alpha = SIGNIFICANCE_LEVEL / len(sample.features)
        test_feature = cls._test_against_classes if is_classification else cls._test_against_numbers
        return [test_feature(name, feature, sample.rows, alpha) for name, feature in sample.features.items()]

    @classmethod
    def _test_against_numbers(cls, name: str, feature: FeatureValues, rows: Rows, alpha: float) -> _FeatureTest:
        """Test one feature against a numeric target, at the significance level `alpha`."""
        r_squared, n_rows = cls.feature_r_squared(feature, rows)
        # If the two are unrelated, a correlation times the root of the number of rows is about standard normal.
        is_leak = r_squared >= cls.limit["alone"] and normal_sf((r_squared * n_rows) ** 0.5) < alpha
        return _FeatureTest(LeakyFeature(feature=name, strength=r_squared, empty=False), is_leak)

    @classmethod
    def _test_against_classes(cls, name: str, feature: FeatureValues, rows: Rows, alpha: float) -> _FeatureTest:
        """Test one feature against a target of classes: by its empty cells, by its values, and by pure subsets."""
        class_sizes = np.bincount(rows.truth)
        present_classes = np.flatnonzero(class_sizes)
        is_binary = len(present_classes) == 2
        # Two classes have the same AUC against each other, so one is enough.
        scored_classes = present_classes[1:] if is_binary else present_classes

        def macro_auc(codes: Array, ordered_values: Floats | None) -> float:
            return float(np.mean([_feature_auc(codes, ordered_values, rows.truth == code) for code in scored_classes]))

        def is_too_high(auc: float, max_auc: float) -> bool:
            n_majority = class_sizes.max()
            return auc >= max_auc and auc_p_value(auc, len(rows) - n_majority, n_majority) < alpha

        is_empty = np.isnan(feature.values)
        if is_empty.any():
            emptiness_auc = macro_auc(is_empty.astype(int), None)
            if is_too_high(emptiness_auc, cls.limit["category"]):
                return _FeatureTest(LeakyFeature(feature=name, strength=emptiness_auc, empty=True), is_leak=True)

        codes = _discretise(feature)
        is_text = feature.kind == "text"
        is_category = is_text or np.count_nonzero(np.bincount(codes)) <= _MAX_VALUES_OF_CATEGORY
        can_be_ordered = not is_text and not is_empty.any()
        auc = macro_auc(codes, feature.values if can_be_ordered else None)
        if is_too_high(auc, cls.limit["category" if is_category else "alone"]):
            return _FeatureTest(LeakyFeature(feature=name, strength=auc, empty=False), is_leak=True)

        pure_share = 0.0
        if is_binary:
            pure_share = max(largest_pure_share(feature, rows.truth == code, rows.weight) for code in present_classes)
        measurement = LeakyFeature(feature=name, strength=auc, empty=False, part=pure_share or None)
        return _FeatureTest(measurement, is_leak=pure_share > 0)

    @staticmethod
    def feature_r_squared(feature: FeatureValues, rows: Rows) -> tuple[float, int]:
        """Return the R² with which a feature alone predicts a numeric target, and the number of rows behind it.

        It is the better of two fits: the mean for each bin or category, and the squared rank correlation. Both work on
        the target's ranks, so that a few huge values neither hide a leak nor feign one.
        """
        target_ranks = _average_ranks(rows.truth)
        if not np.ptp(target_ranks):
            return 0.0, len(rows.truth)
        predicted_ranks = _cross_fitted_means(_discretise(feature), target_ranks)
        binned_r_squared = float(1 - np.mean((target_ranks - predicted_ranks) ** 2) / target_ranks.var())
        correlation = 0.0 if feature.kind == "text" else rank_correlation(feature.values, rows.truth)
        return max(binned_r_squared, correlation**2), len(rows.truth)

    def describe_cause(self, study: Study, say: Translator) -> str:
        if not self.features:
            return self._describe_perfect_fits(say)
        sentences = [_describe_leak(leak, study, say) for leak in self.features[:MAX_NAMED]]
        sentences.append(say("Such information is usually recorded after the outcome, too late for the decision."))
        if self.perfect:
            models = say.quoted_labels(fit.option for fit in self.perfect)
            sentences.append(
                say.plural(
                    "As another sign, {models} is almost never wrong.",
                    "As another sign, {models} are almost never wrong.",
                    len(self.perfect),
                    models=models,
                )
            )
        return " ".join(sentences)

    def describe_caveat(self, study: Study, say: Translator) -> str:
        if self.features:
            return _describe_leak(self.features[0], study, say)
        return self._describe_perfect_fits(say)

    def describe_remedy(self, study: Study, say: Translator) -> str:
        names = [leak.feature for leak in self.features]
        if not names:
            return say(self.remedy)
        if self.listed:
            removal = say("Remove {columns} from the list of features.", columns=say.join_list(map(say.quote, names)))
        else:
            removal = say("Write {line} to keep this information from the models.", line=config_line("exclude", names))
        return join_sentences(
            removal, say('If it really is known before the decision, write accept.target_leak = "<reason>".')
        )

    def _describe_perfect_fits(self, say: Translator) -> str:
        return say.plural(
            "{models} is almost never wrong, which usually means that a column gives the answer away.",
            "{models} are almost never wrong, which usually means that a column gives the answer away.",
            len(self.perfect),
            models=say.quoted_labels(fit.option for fit in self.perfect),
        )

    @property
    def displayed_value(self) -> float | None:
        return max((leak.strength for leak in self.features), default=None)


def find_leaky_features(sample: RowSample, *, is_classification: bool) -> list[LeakyFeature]:
    """Return the features of a sample that give its target away, by the rules of `TargetLeak`.

    `is_classification` says that the target holds the codes of classes, and not amounts.
    """
    tests = TargetLeak._test_features(sample, is_classification=is_classification)
    return [test.measurement for test in tests if test.is_leak]


def rank_correlation(feature_values: Floats, target: Floats) -> float:
    """Return Spearman's rank correlation, as `scipy.stats.spearmanr` defines it, over the rows that have the feature.

    Return 0 if either side is constant, or if the feature is empty too often to reach the limit of `TargetLeak`.
    """
    is_empty = np.isnan(feature_values)
    if is_empty.mean() > 1 - TargetLeak.limit["alone"]:
        return 0.0
    feature_ranks = _average_ranks(feature_values[~is_empty])
    target_ranks = _average_ranks(target[~is_empty])
    if not np.ptp(feature_ranks) or not np.ptp(target_ranks):
        return 0.0
    return float(np.corrcoef(feature_ranks, target_ranks)[0, 1])


def _options_in_doubt(
    leaks: list[LeakyFeature], perfect_fits: list[PerfectFit], features_by_option: dict[str, tuple[str, ...]]
) -> list[str]:
    """Return the options that read a leaky feature or that fit perfectly, each once."""
    leaky_names = {leak.feature for leak in leaks}
    options = [option for option, features in features_by_option.items() if leaky_names.intersection(features)]
    options += [fit.option for fit in perfect_fits]
    return list(dict.fromkeys(options))


def _describe_leak(leak: LeakyFeature, study: Study, say: Translator) -> str:
    """Return the sentence that says how a feature gives the outcome away."""
    column = say.quote(leak.feature)
    target = say.quote(study.target)
    if leak.part:
        return say(
            "The column {column} gives part of the answer away: some of its values nearly always come with the same "
            "outcome, and they cover {share} of the {units} with that outcome.",
            column=column,
            share=say.share(leak.part, 0),
        )
    if leak.empty:
        return say(
            "The column {column} gives the answer away: whether it is empty predicts {target} almost perfectly.",
            column=column,
            target=target,
        )
    return say(
        "The column {column} gives the answer away: on its own, it predicts {target} almost perfectly.",
        column=column,
        target=target,
    )


def _discretise(feature: FeatureValues) -> Array:
    """Return a non-negative code for each row: its category, or its quantile bin. Empty cells share a code."""
    if feature.kind == "text":
        return np.nan_to_num(feature.values + 1).astype(np.intp)
    n_bins = min(_MAX_BINS, len(feature.values) // _MIN_ROWS_PER_BIN)
    return quantile_bins(feature.values, n_bins)


def _cross_fitted_means(codes: Array, target: Array) -> Floats:
    """Predict each row's target by the mean of the rows that share its code, in the other half of a random split.

    This is target encoding with two-fold cross fitting, like scikit-learn's `TargetEncoder` without smoothing. No row
    sees its own target, so an identifier earns nothing by memorising. A code that the other half lacks gets the
    overall mean.
    """
    in_second_half = np.random.default_rng(_SPLIT_SEED).random(len(codes)) < 0.5
    # A cell is one code in one half: code k has the cells 2k and 2k + 1.
    cells = 2 * codes + in_second_half
    n_cells = 2 * (int(codes.max()) + 1)
    cell_sizes = np.bincount(cells, minlength=n_cells)
    cell_sums = np.bincount(cells, weights=target, minlength=n_cells)
    cell_means = np.where(cell_sizes, cell_sums / np.maximum(cell_sizes, 1), target.mean())
    cells_in_other_half = cells ^ 1
    return np.asarray(cell_means[cells_in_other_half])


def _feature_auc(codes: Array, ordered_values: Floats | None, in_class: Array) -> float:
    """Return the AUC with which a feature alone tells the rows `in_class` from the rest.

    Each row is scored by the class's cross-fitted rate for its code. If the feature's `ordered_values` rank the rows
    better than that, in either direction, their AUC is returned instead.
    """
    binned_auc = Ranking.from_scores(_cross_fitted_means(codes, in_class), in_class).auc
    if ordered_values is None:
        return binned_auc
    ordered_auc = 0.5 + abs(Ranking.from_scores(ordered_values, in_class).auc - 0.5)
    return max(binned_auc, ordered_auc)


def _average_ranks(values: Floats) -> Floats:
    """Return the ranks from 1 upwards. Tied values share the mean of their ranks."""
    return np.asarray(pd.Series(values).rank())
