"""The check that predicted numbers are on the target's scale. rescaling.py has its statistics."""

import numpy as np

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, Criterion, Evidence, Measurement, config_line
from report.checks.output_mismatch import OutputMismatch
from report.language import N_, Translator, join_sentences
from report.results import Finding, Study
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL
from report.stats.rounding import MIN_PUBLISHED_ROWS, round_significant
from report.tasks.regression.policies import EXPOSURE
from report.tasks.regression.rescaling import MIN_SHARE_GAINED, RepairKind, ScaleSearch

_EXPLANATIONS: dict[RepairKind, str] = {
    "exponential": N_("They look like logarithms, and fit well once they are converted back."),
    "logarithm": N_("The actual values look like logarithms, and the predictions fit well once converted to match."),
    "square": N_("They look like square roots, and fit well once they are squared."),
    "standardised": N_("They look like standardised scores, and fit well once they are converted back."),
    "unit": N_("They look as if they were in another unit, and fit well once they are converted."),
    "factor": N_("They fit well once they are all multiplied by the same number."),
    "times": N_("They fit well once they are multiplied by {column}."),
    "divided": N_("They seem to allow for {column} already, so that this report counts it twice."),
    "complement": N_("They look like the chances of the opposite outcome."),
}


class MisscaledOutput(Measurement):
    """An option whose predictions are on another scale than the target."""

    option: str
    repair: RepairKind
    column: str | None = None
    """The column or the exposure that the repair multiplies or divides by."""
    predicted: float
    """The mean prediction, in the target's terms."""
    actual: float
    """The mean of the target."""
    key: str
    """The option's place in the config."""
    line: str
    """The config line that repairs it."""


class WrongScale(OutputMismatch):
    """Fails if a simple transformation, such as the exponential, makes an option's predictions fit far better."""

    title = N_("predictions on the wrong scale")
    limit = Criterion(
        N_(
            "Converted to another scale, an option’s predictions beat a constant, and their error falls by {share:%} "
            "of itself or of that lead. A mere bias does not count."
        ),
        share=MIN_SHARE_GAINED,
    )

    models: list[MisscaledOutput]

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        sources = evidence.fitted_study.output_sample.sources
        names = [name for name, source in sources.items() if source.expression]
        if not names:
            return NOT_APPLICABLE
        alpha = SIGNIFICANCE_LEVEL / len(names)
        misscaled = [output for name in names if (output := _examine(evidence, name, alpha))]
        if not misscaled:
            return cls(models=[]).warn_if(False)
        return cls(models=misscaled).fail(output.option for output in misscaled)

    def describe_cause(self, study: Study, say: Translator) -> str:
        sentences = []
        for output in self.models[:MAX_NAMED]:
            observation = say(
                "The predictions of {model} seem to be on the wrong scale: they average {predicted}, while the actual "
                "values average {actual}.",
                model=say.quoted_label(output.option),
                predicted=say.number(output.predicted),
                actual=say.number(output.actual),
            )
            sentences += [observation, say(_EXPLANATIONS[output.repair], column=say.quote(output.column or ""))]
        return join_sentences(*sentences)

    def describe_remedy(self, study: Study, say: Translator) -> str:
        named = self.models[:MAX_NAMED]
        remedies = [say("In {key}, write {line}.", key=output.key, line=output.line) for output in named]
        if any(output.repair in ("factor", "standardised") for output in named):
            remedies.append(
                say("The numbers there are estimated from this data, so use those of the training instead.")
            )
        return self.join_remedies(remedies, say)

    @property
    def displayed_value(self) -> float | None:
        return len(self.models)


def _examine(evidence: Evidence, name: str, alpha: float) -> MisscaledOutput | None:
    """Return what is wrong with the scale of an option's predictions, if anything is."""
    sample = evidence.fitted_study.output_sample
    is_usable = np.isfinite(sample.rows.outputs[name])
    if EXPOSURE in sample.rows.extra_columns:
        is_usable &= sample.rows[EXPOSURE] > 0
    rows = sample.rows.select_options(name).take(is_usable)
    if len(rows) < MIN_PUBLISHED_ROWS:
        return None

    search = ScaleSearch(
        rows=rows,
        spec=evidence.evaluation.spec,
        clusters=evidence.evaluation.dependence_among(rows).comparison_clusters,
        multipliers={header: column[is_usable] for header, column in sample.multipliers.items()},
        exposure=sample.exposure,
    )
    predicted = rows.outputs[name]
    repair = search.find_repair(predicted, alpha)
    if repair is None:
        return None
    source = sample.sources[name]
    return MisscaledOutput(
        option=name,
        repair=repair.kind,
        column=repair.column,
        predicted=round_significant(rows.mean(search.predicted_totals(predicted)), 3),
        actual=round_significant(rows.mean(rows.truth), 3),
        key=source.option_key,
        line=config_line(source.expression_key, repair.applied_to(source.expression)),
    )
