"""The checks that only a forecast has, and its versions of the shared checks for overfitting and leakage."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from report.checks.base import PASSED, Check, Criterion, Evidence
from report.checks.leak import MIN_LEAK_TEST_ROWS, TargetLeak, rank_correlation
from report.checks.models import Overfit, TrainingGap
from report.dataset.profile import FeatureValues
from report.language import N_, Translator
from report.predictions import Rows
from report.results import Finding, Study
from report.stats.hypothesis_tests import normal_sf
from report.tasks.forecast.history import FittedForecast, SeriesHistory
from report.tasks.forecast.windows import MIN_TEST_WINDOWS


def _series_history(evidence: Evidence) -> SeriesHistory:
    return cast(FittedForecast, evidence.fitted_study).history


class PeriodsMissing(Check):
    """Fails every option if many periods have no row, and the config does not say whether those are zeros."""

    code = "periods_missing"
    title = N_("unexplained gaps in the series")
    # The limit is a judgement: it lets holidays and the odd outage pass, but not an export that omits its zeros.
    limit = Criterion(
        N_("Over {share:%} of the periods have no row, and the config does not say what that means."), share=0.05
    )
    value_notation = "share"
    value_field = "share"
    consequence = N_(
        "If nothing happened in those periods, only the busy ones are tested, and any forecast that is too high looks "
        "good."
    )
    remedy = N_(
        'Write missing = "zero" if nothing happened in those periods, or missing = "skip" if their values are unknown.'
    )
    next_step = N_("Ask the owner of the data what a missing period means.")

    share: float
    """The share of the periods inside the series that have no row."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        absent_share = _series_history(evidence).absent_share
        forecast = evidence.fitted_study.forecast
        check = cls(share=absent_share)
        if forecast and forecast.missing is None and absent_share > cls.limit["share"]:
            return check.fail(evidence.evaluation.spec.options)
        return check.warn_if(False)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(
            "{share} of the periods are missing from the data, and it is not known whether they were zero or just not "
            "recorded.",
            share=say.share(self.share),
        )


class FewWindows(Check):
    """Warns if the test has too few separate windows for the saving to have an interval."""

    code = "few_cases"
    title = N_("a test below the minimum size")
    limit = Criterion(
        N_("The test has fewer than {windows} windows, or too few for a confidence interval."), windows=MIN_TEST_WINDOWS
    )
    severity = "qualifies"
    value_field = "windows"
    consequence = N_(
        "A confidence interval needs at least three test windows, or more if they overlap. Without one, no saving can "
        "be proven."
    )
    remedy = N_("Raise validation.test_windows, shorten the horizon, or add history.")

    windows: int
    """The number of test windows."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        n_windows = sum(window.is_test for window in _series_history(evidence).windows)
        is_too_few = n_windows < cls.limit["windows"] or evidence.study.subject_verdict.saving.low is None
        return cls(windows=n_windows).warn_if(is_too_few)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say.plural("The test has only {n} window.", "The test has only {n} windows.", self.windows)


class ShuffledTime(Check):
    """Always passes, and notes the error that the same model would seem to have if time were ignored."""

    code = "time_ignored"
    title = N_("training on the future")
    limit = Criterion(N_("This is never raised, since a forecast is always tested on later periods."))
    depends_on_subject = True

    shuffled_mae: float
    """The mean absolute error on rows that were held out at random."""
    mae: float
    """The mean absolute error on the test windows."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        name = evidence.study.subject
        errors = _series_history(evidence).shuffled_errors.get(name)
        if errors is None:
            return PASSED
        return cls(shuffled_mae=float(errors.held_out.mean()), mae=evidence.test_metric(name, "mae").number).warn_if(
            False
        )

    def passing_note(self, study: Study, say: Translator) -> str:
        return say(
            "With a random split, which ignores time, {model} would show a mean absolute error of {shuffled}. This "
            "report forecasts from the past alone, as in real use, and finds {honest}.",
            model=say.quoted_label(study.subject),
            shuffled=say.number(self.shuffled_mae),
            honest=say.number(self.mae),
        )


class ForecastOverfit(Overfit):
    """Compares the training error with that on rows held out at random from the same periods.

    The windows cannot serve, since they are harder than the training rows whatever the model.
    """

    @staticmethod
    def training_gaps(evidence: Evidence) -> Iterator[tuple[TrainingGap, float]]:
        """Yield each model's two MAEs, with the p-value of a one-sided z-test that the held-out one is higher.

        The test takes the spread of the held-out errors for both samples.
        """
        for name, errors in _series_history(evidence).shuffled_errors.items():
            training_mae = float(errors.training.mean())
            held_out_mae = float(errors.held_out.mean())
            standard_error = float(errors.held_out.std() * np.sqrt(1 / len(errors.held_out) + 1 / len(errors.training)))
            p_value = normal_sf((held_out_mae - training_mae) / standard_error) if standard_error else 1.0
            yield TrainingGap(option=name, metric="mae", training=training_mae, held=held_out_mae), p_value


class ForecastTargetLeak(TargetLeak):
    """Looks for a leak in the changes from one period to the next, since any two things that grow are correlated."""

    @staticmethod
    def feature_r_squared(feature: FeatureValues, rows: Rows) -> tuple[float, int]:
        """Return the squared Spearman correlation of the feature's and the target's changes, and their number."""
        continues_series = np.diff(rows["series"]) == 0
        n_changes = int(continues_series.sum())
        if feature.kind != "number" or n_changes < MIN_LEAK_TEST_ROWS:
            return 0.0, 0
        feature_changes = np.diff(feature.values)[continues_series]
        target_changes = np.diff(rows.truth)[continues_series]
        return rank_correlation(feature_changes, target_changes) ** 2, n_changes
