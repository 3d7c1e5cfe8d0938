"""The check that the advised option's predictions add up to about the true total."""

from collections.abc import Iterator

import numpy as np

from report.checks.base import NOT_APPLICABLE, Check, Criterion, Evidence, config_line
from report.evaluation.advice import add_advice
from report.evaluation.base import Evaluation
from report.language import N_, Translator, join_sentences
from report.results import Finding, Study
from report.stats.arrays import apply_weights
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL
from report.stats.intervals import jackknife_interval
from report.stats.sampling_error import linearize_ratio
from report.tasks.regression.policies import has_asymmetric_costs

# A judgement: a t interval on fewer clusters is too wide to show any bias, so smaller clusters are used instead.
_MIN_CLUSTERS = 4


class TotalOff(Check):
    """Fails the advised option if its predicted total is far from the true one, while another option's is not.

    Absolute error rewards the median, so on a skewed target the cheapest option can fall far short of the total.
    The check does not apply under asymmetric costs, where a bias is intended. A model whose config asks for the
    quantile that the costs imply is also meant to miss the total, so it gets a warning, which page one shows.
    """

    code = "total_off"
    title = N_("bias in the total")
    # The limit is a judgement: a lower one would fail options whose bias is real but tolerable.
    limit = Criterion(
        N_("The advised option’s predictions miss the actual total by {off:%} or more, and another option’s do not."),
        off=0.2,
    )
    value_notation = "share"
    consequence = N_(
        "An option can be close on most rows and still be far off in total, which matters if budgets or orders rest "
        "on the sum."
    )
    next_step = N_("Do not add these predictions up for a budget or an order without correcting them.")

    option: str
    off: float
    """The option's relative bias: its predicted total over the true total, less 1."""
    other: str | None = None
    """The option whose total comes nearest to the true one."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        evaluation = evidence.evaluation
        rows = evaluation.test
        option = add_advice(evidence.study, randomised=False).advice.option
        if option is None or has_asymmetric_costs(evaluation.spec) or rows.truth.min() < 0 or not rows.truth.any():
            return NOT_APPLICABLE

        mean_truth = rows.mean(rows.truth)
        biases = {name: rows.mean(evaluation.ledger(name).errors) / mean_truth for name in evaluation.policies}
        nearest = min(biases, key=lambda name: abs(biases[name]))

        def misses_total(name: str) -> bool:
            return abs(biases[name]) >= cls.limit["off"] and _is_bias_significant(evaluation, name)

        # Where the level has moved, all options are off, and one may be just under the limit by chance.
        is_much_nearer = abs(biases[nearest]) <= abs(biases[option]) / 2
        if misses_total(option) and not misses_total(nearest) and is_much_nearer:
            finding = cls(option=option, off=biases[option], other=nearest)
            is_intended = evidence.study.options[option].cost_quantile is not None and not evaluation.spec.loss
            return finding.warn_if(True, options=[option]) if is_intended else finding.fail([option])
        return cls(option=option, off=biases[option]).warn_if(False)

    def describe_cause(self, study: Study, say: Translator) -> str:
        if self.off < 0:
            message = N_(
                "Added up, the predictions of {model} are {share} below the actual total. Those of {other} come much "
                "closer."
            )
        else:
            message = N_(
                "Added up, the predictions of {model} are {share} above the actual total. Those of {other} come much "
                "closer."
            )
        return say(
            message,
            model=say.quoted_label(self.option),
            share=say.share(abs(self.off), 0),
            other=say.quoted_label(self.other or ""),
        )

    def describe_remedy(self, study: Study, say: Translator) -> str:
        acceptance = say('If the total does not matter, write accept.total_off = "<reason>".')
        return join_sentences(*_remedies(study, say), acceptance)

    @property
    def displayed_value(self) -> float | None:
        return abs(self.off)


def _is_bias_significant(evaluation: Evaluation, name: str) -> bool:
    """Return whether the cluster jackknife interval of an option's summed error excludes 0."""
    weights = evaluation.test.weight
    clusters = evaluation.dependence.clusters
    if clusters is not None and np.count_nonzero(np.bincount(clusters)) < _MIN_CLUSTERS:
        clusters = evaluation.dependence.comparison_clusters
    weighted_errors = apply_weights(evaluation.ledger(name).errors, weights)
    interval = jackknife_interval(linearize_ratio(weighted_errors, weights), clusters, 1 - SIGNIFICANCE_LEVEL)
    if interval is None:
        return False
    low, high = interval
    return not low <= 0 <= high


def _remedies(study: Study, say: Translator) -> Iterator[str]:
    """Yield the changes to the config that make the total count. Each is one that this study's config can take."""
    if study.assumptions.loss:
        yield say("Rescale the predictions so that they add up to the actual total.")
        return

    forecast = study.forecast
    has_quantiles = any(option.quantiles for option in study.options.values())
    if forecast and forecast.horizon > forecast.summed_periods and not has_quantiles:
        totals_line = config_line("totals", {"periods": forecast.horizon})
        yield say("If you order for several periods at once, evaluate their sum: write {line}.", line=totals_line)

    loss_line = config_line("loss", "squared")
    if keys := _keys_that_conflict_with_loss(study):
        yield say(
            "To favour predictions that are right on average, remove {keys}, and write {line}.",
            keys=say.join_list(keys),
            line=loss_line,
        )
    else:
        yield say("To favour predictions that are right on average, write {line}.", line=loss_line)


def _keys_that_conflict_with_loss(study: Study) -> list[str]:
    """Return the keys that this study sets and that the config refuses beside `loss`."""
    options = study.options.values()
    is_set = {
        "costs": study.assumptions.priced,
        "scenarios": study.scenarios,
        "running_cost": any(option.running for option in options),
        # Under a loss, a regression's only built-in baseline is the mean.
        "fallback": any(option.fallback and option.fallback.baseline == "median" for option in options),
    }
    return [key for key in is_set if is_set[key]]
