"""The harm ratio, by which a binary study without costs weighs its two kinds of error.

A false alarm counts 1, and a miss counts the ratio. The config states the ratio, or else it is assumed.
"""

from report.predictions import Rows, StudySpec
from report.results import Price
from report.results.assumptions import HarmBasis
from report.stats.rounding import round_significant
from report.tasks.classification.config import MAX_HARM_RATIO, ClassKeys

# People use this threshold out of habit, so it says nothing of how they weigh the errors.
_HABITUAL_THRESHOLD = 0.5
# The ratio that balances the classes keeps the digits that the report prints, so that stating it changes no figure.
_BALANCED_DIGITS = 3
# The ratio of a threshold loses only floating-point noise, so that it implies that very threshold.
_THRESHOLD_DIGITS = 12


def with_harm_ratio(spec: StudySpec, study_config: ClassKeys, rows: Rows) -> StudySpec:
    """Return the spec of a study without costs with its harm ratio, in the study itself and in each scenario.

    `rows` are those from which the balance of the classes may be learnt.
    """
    ratio, basis = _choose_ratio(spec, study_config, rows)
    scenarios = {}
    for name, assumptions in spec.scenarios.items():
        scenario_config = study_config.scenarios[name]
        if scenario_config.false_negative is None:
            assumptions = assumptions.with_prices({"false_negative": Price(mean=scenario_config.harm_ratio or ratio)})
        scenarios[name] = assumptions
    spec = spec.with_prices({"false_negative": Price(mean=ratio)})
    return spec.replace(harm_ratio=ratio, harm_basis=basis, scenarios=scenarios)


def _choose_ratio(spec: StudySpec, study_config: ClassKeys, rows: Rows) -> tuple[float, HarmBasis]:
    """Return the stated ratio, or else the one that the fixed thresholds imply, or else that of the classes' sizes."""
    if study_config.harm_ratio is not None:
        return study_config.harm_ratio, "stated"
    threshold = _shared_threshold(spec)
    if threshold is not None:
        return round_significant((1 - threshold) / threshold, _THRESHOLD_DIGITS), "threshold"
    positive_rate = spec.prevalence or rows.mean(rows.truth)
    if not 0 < positive_rate < 1:  # No ratio can balance a single class.
        return 1.0, "balanced"
    return round_significant((1 - positive_rate) / positive_rate, _BALANCED_DIGITS), "balanced"


def _shared_threshold(spec: StudySpec) -> float | None:
    """Return the value of all the fixed thresholds on probabilities, if they have one and it implies a ratio."""
    thresholds = {
        threshold
        for option in spec.options.values()
        if option.output == "probability"
        for threshold in option.fixed or ()
    }
    if len(thresholds) != 1:
        return None
    (threshold,) = thresholds
    implies_ratio = 1 / MAX_HARM_RATIO < threshold < 1 and threshold != _HABITUAL_THRESHOLD
    return threshold if implies_ratio else None
