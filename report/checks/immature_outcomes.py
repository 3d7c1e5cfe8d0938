"""The check on whether the newest rows count as negatives only because their outcome has not had time to happen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from report.checks.base import NOT_APPLICABLE, PASSED, Check, Criterion, Evidence, config_line
from report.dataset.periods import to_days
from report.language import N_, Translator, join_sentences
from report.predictions import Predictions, Rows
from report.predictions.rows import concatenate_rows
from report.results import Finding, Study
from report.stats.arrays import Array, Floats, apply_weights, is_missing
from report.stats.hypothesis_tests import quantile_bins
from report.stats.maturity import MIN_BINS, Slide, bin_by_age, fit_slide
from report.stats.sampling_error import typical_size

# These are scaled deviances. The first is about the 0.1% point of a chi-squared with three degrees of freedom, which
# allows for the search over curves. The second is about the 5% point with one.
_MIN_EVIDENCE_OF_FALL = 16
_MIN_EVIDENCE_TO_FAIL = 4
# Of a longer table, about this many rows of each class are read.
_MAX_ROWS_PER_CLASS = 50_000
_N_SCORE_BINS = 20
# The sentences compare the newest bins that would hold this many positives at the older rate. Fewer are mostly noise.
_MIN_EXPECTED_POSITIVES = 20
# The fitted reach is uncertain, and too short a delay would leave a bias that this check can no longer see.
_DELAY_MARGIN = 1.2


class OutcomesImmature(Check):
    """Fails if the rate of positives slides towards zero in the newest rows, and no option's scores foresee that.

    `report.stats.maturity` has the test. The check only warns if a real fall fits the rows nearly as well, and passes
    if one fits better, so that the saving is then reported to have declined.
    """

    code = "outcomes_immature"
    title = N_("outcomes that have not had time to happen")
    limit = Criterion(
        N_(
            "The rate of positives slides towards zero in the newest rows, to under {ratio:%} of its earlier level, "
            "while the scores do not."
        ),
        ratio=0.3,
    )
    explains = ("outcomes_changed", "total_off", "output_mismatch")
    consequence = N_(
        "Cases whose outcome is still to come count as negatives. So the probabilities look too high, and a model "
        "seems to have stopped paying."
    )
    remedy = N_(
        "Set period.label_delay to the time that an outcome takes, which leaves out the newest rows. Or keep them, "
        "and give the time for which each was followed: {target}. If the fall is real, write {accept}."
    )
    next_step = N_("Ask how long the outcome takes to happen, and for a test that allows for that.")

    column: str
    """The column that orders the rows in time."""
    rate: float
    """The rate of positives in the newest rows."""
    older_rate: float
    """The rate in the rows that are older than the slide, or else in the oldest."""
    days: int | None = None
    """The `label_delay` to suggest, if the column holds dates and the slide ends within them."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study = evidence.study
        predictions = evidence.evaluation.predictions
        is_binary = len(study.classes) == 2 and not evidence.task.is_randomised
        if not is_binary or predictions.test.time is None or study.method.time_to_event:
            return NOT_APPLICABLE
        aged_rows = _AgedRows.from_rows(_sample_by_class(predictions))
        if len(aged_rows.ages) < MIN_BINS or not aged_rows.n_positive.any():
            return NOT_APPLICABLE

        slide = aged_rows.fit(np.ones(len(aged_rows.rows)))
        if not cls._is_slide(slide):
            return PASSED
        slides = [slide, *map(aged_rows.fit, _expected_rates(aged_rows.rows, predictions))]
        if not all(map(cls._is_slide, slides)):
            return PASSED

        rate, older_rate = aged_rows.newest_and_older_rates(slide.reach)
        check = cls(column=study.method.time or "", rate=rate, older_rate=older_rate)
        delay = _DELAY_MARGIN * slide.reach
        if predictions.test.time.dtype.kind == "M" and delay < aged_rows.ages[-1]:
            check = check.replace(days=math.ceil(delay + (study.method.label_delay or 0)))
        if min(fitted.over_real_fall for fitted in slides) < _MIN_EVIDENCE_TO_FAIL:
            return check.warn_if(True)
        return check.fail(predictions.spec.options)

    @classmethod
    def _is_slide(cls, slide: Slide) -> bool:
        is_deep = slide.newest_ratio < cls.limit["ratio"]
        return is_deep and slide.over_steady >= _MIN_EVIDENCE_OF_FALL and slide.over_real_fall > 0

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(
            "The newest {units} may not have had time to reach their outcome. The share of {positives} falls from "
            "{older} among the older ones to {share} among the newest by {column}, and the scores do not explain that.",
            older=say.share(self.older_rate),
            share=say.share(self.rate),
            column=say.quote(self.column),
        )

    def describe_remedy(self, study: Study, say: Translator) -> str:
        target = config_line("target", {"event": study.target, "duration": "<column>", "within": "<time>"})
        remedy = say(
            self.remedy,
            target=target.replace('"<time>"', "<time>"),
            accept=config_line(f"accept.{self.code}", "<reason>"),
        )
        if not self.days:
            return remedy
        period = {"column": self.column, "every": study.every, "label_delay": f"{self.days}d"}
        line = config_line("period", {key: value for key, value in period.items() if value})
        return join_sentences(remedy, say("The data suggests {line}.", line=line))


@dataclass(frozen=True)
class _AgedRows:
    """Some rows, binned by their age. The arrays but `bins` have an entry for each bin, the newest first."""

    rows: Rows
    bins: Array
    ages: Floats
    n_cases: Floats
    n_positive: Floats

    @classmethod
    def from_rows(cls, rows: Rows) -> "_AgedRows":
        """Return the rows in their bins. Ages are in days, or in the units of a time that is a number."""
        assert rows.time is not None
        times = to_days(rows.time).astype(float)
        ages = times.max() - times
        # A date stands for the time until the next, such as a month, so its rows are half that old on average.
        ages += np.min(ages, where=ages > 0, initial=ages.max()) / 2
        bins = bin_by_age(ages)
        n_cases = np.bincount(bins, rows.weight).astype(float)
        mean_ages = np.bincount(bins, apply_weights(ages, rows.weight)) / n_cases
        n_positive = np.bincount(bins, apply_weights(rows.truth, rows.weight)).astype(float)
        return cls(rows, bins, mean_ages, n_cases, n_positive)

    def fit(self, expected_rates: Floats) -> Slide:
        """Return the slide in the positives, as against the rates that each row is expected to have."""
        weights = self.rows.weight
        n_expected = np.bincount(self.bins, apply_weights(expected_rates, weights))
        weight_effect = 1.0 if weights is None else typical_size(weights[self.rows.truth == 1])
        return fit_slide(self.ages, self.n_positive, np.maximum(n_expected, np.finfo(float).eps), weight_effect)

    def newest_and_older_rates(self, reach: float) -> tuple[float, float]:
        """Return the rate of positives in the newest few bins, and in those beyond `reach` or in the oldest quarter."""
        is_older = self.ages >= min(reach, np.quantile(self.ages, 0.75))
        older_rate = self.n_positive[is_older].sum() / self.n_cases[is_older].sum()
        n_bins = 1 + np.searchsorted(older_rate * self.n_cases.cumsum(), _MIN_EXPECTED_POSITIVES)
        return float(self.n_positive[:n_bins].sum() / self.n_cases[:n_bins].sum()), float(older_rate)


def _sample_by_class(predictions: Predictions) -> Rows:
    """Return the development and the test rows, of which a large class is thinned and weighted to make up for it."""
    sides = [predictions.test]
    if predictions.tuning_rows is predictions.development:
        sides.append(predictions.development.first_repeat)
    class_sizes = sum(np.array([len(side) - side.truth.sum(), side.truth.sum()]) for side in sides)
    steps = np.maximum(class_sizes // _MAX_ROWS_PER_CLASS, 1)

    samples = []
    for side in sides:
        for code, step in enumerate(steps):
            rows = side.take(np.flatnonzero(side.truth == code)[::step])
            # The weights of `prevalence` give each side the same rate, which would hide a slide.
            weights = np.ones(len(rows)) if rows.weight is None or predictions.spec.prevalence else rows.weight
            samples.append(Rows(rows.truth, rows.outputs, weight=step * weights, time=rows.time))
    return concatenate_rows(samples)


def _expected_rates(rows: Rows, predictions: Predictions) -> Iterator[Floats]:
    """Yield each row's rate of positives as each option's output foresees it, whatever the row's age.

    That is the rate among the rows with a similar output and, for a probability, also the output itself.
    """
    for name, output in rows.outputs.items():
        score_bins = quantile_bins(output.astype(float), _N_SCORE_BINS)
        n_positive = np.bincount(score_bins, apply_weights(rows.truth, rows.weight))
        yield n_positive[score_bins] / np.bincount(score_bins, rows.weight)[score_bins]
        if predictions.spec.options[name].output in ("probability", "number"):
            yield np.where(is_missing(output), rows.mean(rows.truth), output)
