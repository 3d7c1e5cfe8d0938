"""The checks of an experiment: that its arms were assigned as `probability` says, and that its outcomes are there."""

from typing import Self, cast

import numpy as np
from scipy.special import chdtrc

from report.checks.base import Check, Criterion, Evidence, FindingText, Measurement, config_line
from report.dataset.profile import FeatureValues
from report.language import N_, Translator, join_sentences
from report.predictions import Rows
from report.results import Finding, Study
from report.stats.arrays import Array, Floats, apply_weights, is_missing
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, normal_sf, quantile_bins
from report.stats.sampling_error import design_effect
from report.tasks.experiment.doubly_robust import CONTROL, arm_propensities, eligible_mask
from report.tasks.experiment.target import ExperimentTarget

# Numbers are compared by decile, which is the convention.
_N_BINS = 10
# These are the smallest gaps between the observed and the designed share that matter, as fractions of the smaller
# arm's share: among all rows, and within one bin. They are judgements, which let a large table pass with a gap that is
# significant but slight.
_MIN_OVERALL_GAP = 0.02
_MIN_BIN_GAP = 0.05
# This follows the convention that a chi-squared test needs an expected count of 5 in each cell.
_MIN_BIN_VARIANCE = 5
# This keeps the results small however many features there are.
_MAX_COLUMNS_LISTED = 20


class ColumnBalance(Measurement):
    """How far one column differs between a treatment and the control."""

    name: str
    difference: float
    """The difference of the arms' weighted means in standard deviations. For text, the largest of any value's."""
    off: bool
    """The difference is too large to be chance."""


class NotRandom(Check):
    """Fails if the share treated contradicts the design, a column predicts the arm, or the control mixes arms."""

    code = "not_random"
    title = N_("non-random assignment")
    limit = Criterion(
        N_(
            "The share treated differs from the design, a column differs between the arms, or the control mixes "
            "several arms."
        )
    )
    value_notation = "share"
    value_field = "observed"

    expected: float
    """The share acted on by design, among the rows that could get either arm."""
    observed: float
    """The share of those rows that was acted on."""
    share_off: bool
    """The gap between the two is too large to be chance."""
    columns: list[ColumnBalance]
    """The 20 features, scores and rules that differ most between the arms."""
    arm: str | None = None
    """The treatment that agrees least with the design, in a multi-arm study. The other fields are about it."""
    pooled: list[str] = []
    """A column of arms, the arm that was acted on, and then the arms that make up the control together."""
    listed: bool = False
    """Whether the config lists the features, so that the remedy is to edit that list rather than `exclude`."""
    features_off: list[str] = []
    """Those of the columns that differ which are features, and so can be left out."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        spec = evidence.evaluation.spec
        treatments = spec.arms[1:] or [""]  # The one treatment of a two-arm study has no name.
        alpha = SIGNIFICANCE_LEVEL / len(treatments)  # This is Bonferroni's correction.
        comparisons = [
            cls._compare_with_control(evidence, code, alpha).model_copy(update={"arm": name or None})
            for code, name in enumerate(treatments, start=1)
        ]
        worst = max(comparisons, key=lambda check: (check.contradicts_design, abs(check.observed - check.expected)))
        if worst.contradicts_design:
            return worst.fail(spec.options)
        return worst.warn_if(False)

    @property
    def contradicts_design(self) -> bool:
        """Return whether anything that was measured makes the check fail."""
        return bool(self.pooled or self.share_off or any(column.off for column in self.columns))

    @classmethod
    def _compare_with_control(cls, evidence: Evidence, arm: int, alpha: float) -> Self:
        """Measure one treatment against the control. Half of `alpha` goes to the share, and half to the columns."""
        sample = evidence.fitted_study.profile.sample
        sample_rows = sample.rows
        is_compared = eligible_mask(sample_rows, arm) & np.isin(sample_rows["acted"], (CONTROL, arm))
        if not is_compared.any():
            return cls(expected=0, observed=0, share_off=False, columns=[])
        rows = _as_two_arms(sample_rows.take(is_compared), arm)
        tests = _AssignmentTests(rows)
        columns = _columns_to_compare(evidence, arm)
        column_alpha = alpha / 2 / max(len(columns), 1)

        balances = []
        for name, column in columns.items():
            values = column.values[is_compared]
            if column.kind == "text":
                bin_codes = np.nan_to_num(values + 1).astype(np.intp)  # A missing value is category 0.
                difference = _standardised_difference(bin_codes, rows)
            else:
                bin_codes = quantile_bins(values, _N_BINS)
                difference = _standardised_difference(values, rows)
            is_off = tests.bins_are_off(bin_codes, column_alpha)
            balances.append(ColumnBalance(name=name, difference=difference, off=is_off))

        # A propensity that varies by design is tested like a column, but is listed only if it fails.
        propensity = rows["chance"]
        varies_by_design = evidence.evaluation.spec.probability is not None and np.ptp(propensity) > 0
        if varies_by_design and tests.bins_are_off(quantile_bins(propensity, _N_BINS), column_alpha):
            difference = _standardised_difference(propensity, rows)
            balances.append(ColumnBalance(name="probability", difference=difference, off=True))

        balances.sort(key=lambda balance: (not balance.off, -abs(balance.difference)))
        shown = balances[:_MAX_COLUMNS_LISTED]
        return cls(
            expected=rows.mean(propensity),
            observed=rows.mean(rows["acted"]),
            share_off=tests.share_is_off(alpha / 2),
            columns=shown,
            pooled=list(cast(ExperimentTarget, evidence.fitted_study.target).pooled_arms),
            listed=evidence.fitted_study.features_listed,
            features_off=[column.name for column in shown if column.off and column.name in sample.features],
        )

    def describe(self, study: Study, say: Translator) -> FindingText:
        if self.pooled:
            return self._pooled_control_text(say)
        causes = [
            say("In a fair trial, chance alone decides which {units} get the action. Here it seems that it did not."),
            self.arm_sentence(say),
        ]
        remedies = [
            say(
                "Check that the config’s “probability” is the share that was meant to get the action, and that no rows "
                "are missing from either group."
            )
        ]
        if self.share_off:
            causes.append(self.share_sentence(say))
        unbalanced = [column.name for column in self.columns if column.off]
        if unbalanced:
            columns = say.short_list(map(say.quote, unbalanced))
            causes.append(
                say(
                    "Those that got the action differ from the others in {columns}, by more than chance explains.",
                    columns=columns,
                )
            )
        if self.features_off and self.listed:
            remedies.append(say("If a column was measured after the action, remove it from the list of features."))
        elif self.features_off:
            line = config_line("exclude", self.features_off[:1])
            remedies.append(say("If a column was measured after the action, leave it out, as in {line}.", line=line))
        return FindingText(
            cause=join_sentences(*causes),
            consequence=say("What looks like an effect of the action may be a difference that the arms had before it."),
            remedy=join_sentences(*remedies),
            caveat=join_sentences(*causes),
            next_step=say("Ask the people who ran the trial how they decided who got the action."),
        )

    def arm_sentence(self, say: Translator) -> str | None:
        """Return the sentence that names the treatment that was measured, or None in a two-arm study."""
        if not self.arm:
            return None
        return say("This compares {arm} with the control group.", arm=say.quote(self.arm))

    def share_sentence(self, say: Translator) -> str:
        """Return the sentence that sets the share acted on against the design."""
        return say(
            "{observed} of the {units} got the action, and the plan was {expected}.",
            observed=say.share(self.observed),
            expected=say.share(self.expected),
        )

    def _pooled_control_text(self, say: Translator) -> FindingText:
        column, _, *control_arms = self.pooled
        cause = say(
            "The control group may include {units} that got another action: it mixes the values {arms} of the column "
            "{column}.",
            arms=say.short_list(map(say.quote, control_arms)),
            column=say.quote(column),
        )
        return FindingText(
            cause=cause,
            consequence=say(
                "The effect of any other action in the control group is subtracted from the effect of this one."
            ),
            remedy=say(
                "Compare all the arms: write {acted} and {control}.",
                acted=config_line("acted", column),
                control=config_line("control", "<control>"),
            ),
            caveat=cause,
            next_step=say("Ask the people who ran the trial which group got no action."),
        )


class OutcomesEmpty(Check):
    """Fails if so many outcomes are empty that an empty cell probably means that nothing happened.

    The limit is lower for amounts that are never 0, since their zeros may well have been left empty. Both limits are
    judgements, which leave room for outcomes that are really unknown.
    """

    code = "outcomes_unseen"
    title = N_("too many empty outcomes")
    limit = Criterion(
        N_("Over {most:%} of the outcomes are empty, or over {amounts:%} if they are amounts that are never 0."),
        most=0.5,
        amounts=0.2,
    )
    value_notation = "share"
    value_field = "share"
    consequence = N_(
        "Rows with an empty outcome are left out. If nothing happened in them, the action’s cost there is missed, and "
        "it looks better than it is."
    )
    remedy = N_(
        "If an empty cell means that nothing happened, write empty = 0. If those outcomes are unknown, leave them out "
        'with where = "<condition>".'
    )
    next_step = N_("Ask the owner of the data what an empty outcome means.")

    share: float
    """The share of the rows whose outcome is empty."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        rows = evidence.fitted_study.rows_with_unlabelled
        measured = cls(share=0 if rows is None else is_missing(rows.truth).mean())
        amounts_are_never_zero = not evidence.study.classes and evidence.evaluation.test.truth.all()
        max_share = cls.limit["amounts"] if amounts_are_never_zero else cls.limit["most"]
        if measured.share > max_share:
            return measured.fail(evidence.evaluation.spec.options)
        return measured.warn_if(False)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(
            "The outcome {target} is empty for {share} of the {units}. They were left out, although an empty cell may "
            "mean that nothing happened.",
            target=say.quote(study.target),
            share=say.share(self.share),
        )


class _AssignmentTests:
    """Tests of whether the rows of two arms were treated as often as their propensities say.

    A row's residual is 1 or 0, for treated or not, minus its propensity p. Under random assignment it has the mean 0
    and the variance p(1 - p). Where rows were assigned in groups, each statistic is corrected by a design effect, in
    the manner of Rao and Scott (1981). That a gap must also be large enough to matter is this project's own rule.
    """

    def __init__(self, rows: Rows) -> None:
        propensity = rows["chance"]
        self._weights = np.ones(len(rows)) if rows.weight is None else rows.weight / rows.weight.mean()
        self._residuals = self._weights * (rows["acted"] - propensity)
        self._variances = self._weights**2 * propensity * (1 - propensity)
        self._smaller_arm_share = float(np.minimum(propensity, 1 - propensity).mean())
        self._design_effect = design_effect(self._residuals, rows.group)
        # The overall gap is taken out, so that a wrong share does not make every column look unbalanced.
        self._centred_residuals = self._residuals - self._variances * self._residuals.sum() / self._variances.sum()

    def share_is_off(self, alpha: float) -> bool:
        """Return whether the overall share treated contradicts the design, by a two-sided z-test."""
        standard_error = (self._design_effect * self._variances.sum()) ** 0.5
        p_value = 2 * normal_sf(abs(self._residuals.sum()) / standard_error)
        gap = abs(self._residuals.mean())
        return bool(p_value < alpha and gap >= _MIN_OVERALL_GAP * self._smaller_arm_share)

    def bins_are_off(self, bin_codes: Array, alpha: float) -> bool:
        """Return whether the share treated departs from the design more in some bins, by Pearson's chi-squared test."""
        # Small bins are pooled into bin 0, which is left out if it is still too small.
        is_in_small_bin = np.bincount(bin_codes, self._variances)[bin_codes] < _MIN_BIN_VARIANCE
        pooled_codes = np.where(is_in_small_bin, 0, bin_codes + 1)
        variances = np.bincount(pooled_codes, self._variances)
        is_tested = variances >= _MIN_BIN_VARIANCE
        degrees_of_freedom = is_tested.sum() - 1
        if degrees_of_freedom < 1:
            return False
        bin_sizes = np.bincount(pooled_codes, self._weights)[is_tested]
        residual_sums = np.bincount(pooled_codes, self._centred_residuals)[is_tested]
        statistic = float((residual_sums**2 / variances[is_tested]).sum()) / self._design_effect
        p_value = chdtrc(degrees_of_freedom, statistic)
        largest_gap = np.abs(residual_sums / bin_sizes).max()
        return bool(p_value < alpha and largest_gap >= _MIN_BIN_GAP * self._smaller_arm_share)


def _as_two_arms(rows: Rows, arm: int) -> Rows:
    """Recode rows that got `arm` or the control as a two-arm study, with propensities conditional on those two."""
    pair = arm_propensities(rows)[:, [CONTROL, arm]]
    return rows.with_columns(acted=rows["acted"] == arm, chance=pair[:, 1] / pair.sum(axis=1))


def _columns_to_compare(evidence: Evidence, arm: int) -> dict[str, FeatureValues]:
    """Return all that should not depend on a sampled row's arm: the options' outputs, the features and the time."""
    sample = evidence.fitted_study.profile.sample
    columns = {}
    for name, output in sample.rows.outputs.items():
        values = output if output.ndim == 1 else output[:, arm - 1]
        columns[name] = FeatureValues(values.astype(float), "number")
    columns |= sample.features
    if sample.rows.time is not None:
        columns[evidence.study.method.time or "period"] = FeatureValues(sample.rows.time.astype(float), "number")
    return columns


def _standardised_difference(values: Array, rows: Rows) -> float:
    """Return the standardised mean difference of a column between the treated rows and the control.

    Rows are weighted by their inverse propensity, as in statsmodels' `TreatmentEffect.balance_table`, but the scale is
    the standard deviation of both arms together. Integers are the codes of categories: each category's share is
    compared, and the largest difference is returned.
    """
    is_known = ~np.isnan(values)
    weights = apply_weights(is_known, rows.weight)
    control_weights: Floats = weights * ~rows["acted"] / (1 - rows["chance"])
    treated_weights: Floats = weights * rows["acted"] / rows["chance"]
    if not (control_weights.any() and treated_weights.any()):
        return 0.0

    if values.dtype.kind == "f":
        known_values = values[is_known]
        control_mean = np.average(known_values, weights=control_weights[is_known])
        treated_mean = np.average(known_values, weights=treated_weights[is_known])
        deviation = known_values.std()
        return float((treated_mean - control_mean) / deviation) if deviation > 0 else 0.0

    control_shares = np.bincount(values, control_weights) / control_weights.sum()
    treated_shares = np.bincount(values, treated_weights) / treated_weights.sum()
    overall_shares = np.bincount(values) / len(values)
    deviations = np.sqrt(overall_shares * (1 - overall_shares))
    differences = np.divide(
        treated_shares - control_shares, deviations, out=np.zeros(len(deviations)), where=deviations > 0
    )
    return float(differences[np.abs(differences).argmax()])
