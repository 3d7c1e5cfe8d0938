"""The check that earlier builds have not already tried other models on the same test data."""

from report.checks.base import NOT_APPLICABLE, Check, Criterion, Evidence, FindingText
from report.language import N_, Translator
from report.results import Estimate, Finding, Metrics, Study, StudyEvidence
from report.stats.rounding import round_significant

_MAX_REDRAWN_SIZE_CHANGE = 0.1
"""A test set whose size changed by a larger share is a new design rather than a new draw. It is a judgement."""
_FINGERPRINT_DIGITS = 6
"""Metrics are compared to this many digits, so that floating-point noise does not look like another model."""


class ReusedTest(Check):
    """Warns if an earlier build scored other models or policies on the same test data.

    It compares the hashes of the data and of the choices with those of the earlier builds. It fails if such a build did
    not adopt the model, and this one does merely because it drew other test rows at random from the same data.
    """

    code = "test_reused"
    title = N_("reuse of the test data")
    limit = Criterion(N_("An earlier build tested other models or decision rules on the same data."))
    value_field = "builds"
    consequence = N_(
        "Changes that are made after seeing the test results tend to suit that test. The confidence intervals do not "
        "allow for this."
    )
    remedy = N_("Confirm the result on new data, which no earlier build has used.")
    next_step = N_("Ask for the saving to be confirmed on new {units}.")

    builds: int
    """The number of earlier builds that scored the same data under other choices."""
    redrawn: bool = False
    """Whether the model is adopted only after the test rows were drawn again."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study = evidence.study
        if not evidence.past:
            return NOT_APPLICABLE
        on_same_data = [earlier for earlier in evidence.past if _has_same_data(earlier, study)]
        n_builds = sum(_tested_something_else(earlier, study) for earlier in on_same_data)
        is_adopted = study.verdict.effective_outcome == "adopt"
        if is_adopted and any(_lost_on_another_draw(earlier, study) for earlier in on_same_data):
            return cls(builds=n_builds, redrawn=True).fail(study.models)

        # A growing export has other test rows each time, but those of the last build are among them.
        previous = evidence.past[-1]
        if not n_builds and previous.choices_hash != study.choices_hash and _test_spans_overlap(previous, study):
            n_builds = 1
        return cls(builds=n_builds).warn_if(n_builds)

    def describe(self, study: Study, say: Translator) -> FindingText:
        if not self.redrawn:
            return super().describe(study, say)
        cause = say(
            "The model did not pass an earlier test. It passes only now that other test {units} have been drawn from "
            "the same data, which may be chance."
        )
        remedy = say('Restore the earlier seed, or test on every row with validation.test = "cross".')
        if study.method.split == "cross":
            cause = say(
                "The model did not pass an earlier test. It passes only now that the same {units} have been divided "
                "in another way, which may be chance."
            )
            remedy = say("Restore the earlier seed, or confirm the result on new data.")
        return FindingText(
            cause=cause,
            consequence=say("If the test data is drawn often enough, even a model that saves nothing will pass."),
            remedy=remedy,
            caveat=cause,
            next_step=say(self.next_step),
        )

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say.plural(
            "{n} earlier build tested other models or decision rules on the same data.",
            "{n} earlier builds tested other models or decision rules on the same data.",
            self.builds,
        )

    def describe_caveat(self, study: Study, say: Translator) -> str:
        return say.plural(
            "The same test data was used in {n} earlier report, with other models or settings, so this result may be "
            "too good.",
            "The same test data was used in {n} earlier reports, with other models or settings, so this result may be "
            "too good.",
            self.builds,
        )


def _has_same_data(earlier: Study, study: StudyEvidence) -> bool:
    """Return whether two builds have the same test rows, or drew theirs from the same table."""
    if earlier.test_rows_hash == study.test_rows_hash:
        return True
    return bool(study.data_hash) and earlier.data_hash == study.data_hash


def _tested_something_else(earlier: Study, study: StudyEvidence) -> bool:
    """Return whether an earlier build made other choices, or had other outputs for the model that is now adopted."""
    if _choices_fingerprint(earlier) != _choices_fingerprint(study):
        return True
    model = study.verdict.model
    if model is None or study.verdict.effective_outcome != "adopt":
        return False
    return _output_fingerprint(earlier.options[model].test) != _output_fingerprint(study.options[model].test)


def _choices_fingerprint(study: StudyEvidence) -> object:
    """Return a value that is equal for two builds if they chose the same test rows, models and policies."""
    policies = {
        name: model.policy.model_dump(include={"low", "high", "margin"}) for name, model in study.models.items()
    }
    return study.choices_hash, study.test_rows_hash, study.verdict.model, policies


def _output_fingerprint(metrics: Metrics) -> list[float]:
    """Return the metrics that depend on a model's output, but on no cost. They show if its column has new values."""
    estimates = [metrics.get(key) for key in ("auc", "brier", "mae")]
    return [
        round_significant(estimate.value, _FINGERPRINT_DIGITS)
        for estimate in estimates
        if isinstance(estimate, Estimate) and estimate.value is not None
    ]


def _question_fingerprint(study: StudyEvidence) -> object:
    """Return a value that is equal for two builds if they have the same options, kind of split, costs and limits."""
    costs = {key: price.amount for key, price in study.assumptions.prices.items()}
    return study.choices_hash, study.method.split, study.method.group, costs, study.assumptions.limits


def _lost_on_another_draw(earlier: Study, study: StudyEvidence) -> bool:
    """Return whether an earlier build asked the same question of other random test rows, and did not adopt a model."""
    is_random_split = study.method.split not in ("expression", "time", "group_and_time")
    has_similar_size = abs(earlier.rows.test - study.rows.test) <= _MAX_REDRAWN_SIZE_CHANGE * study.rows.test
    return (
        _question_fingerprint(earlier) == _question_fingerprint(study)
        and earlier.test_rows_hash != study.test_rows_hash
        and is_random_split
        and has_similar_size
        and earlier.verdict.effective_outcome != "adopt"
    )


def _test_spans_overlap(earlier: Study, study: StudyEvidence) -> bool:
    """Return whether the test rows of two builds overlap in time."""
    earlier_span = earlier.method.test_span
    span = study.method.test_span
    if earlier_span is None or span is None:
        return False
    if isinstance(earlier_span.first, str) != isinstance(span.first, str):  # One has dates, the other period numbers.
        return False
    return bool(earlier_span.first <= span.last and span.first <= earlier_span.last)  # type: ignore[operator]
