"""Format 2's results, and its rules for the verdict, the advice, the history and the gates. They must never change."""

from collections.abc import Sequence
from typing import Literal

from report.archive.format2.intervals import with_format2_intervals
from report.evaluation import advice
from report.evaluation.attention import attention_codes
from report.evaluation.base import Evaluation, Ruling
from report.evaluation.gates import GateRules
from report.evaluation.outlook import withhold_untrusted_savings
from report.evaluation.recompute import Recomputed, compare_with_archive, restore_evaluation
from report.evaluation.verdict_rule import reasons_not_proven, rejection_reason, rivals_to_test, ruling_if_unbeaten
from report.predictions import DependenceStructure, Predictions, Rows
from report.results import Advice, Estimate, History, Option, Results, Study, StudyEvidence
from report.stats.arrays import Floats

METHOD_NAMES = ("runs_of_time", "one_advice")
"""The names under which a study of format 2 records its method for intervals and its method for verdicts."""


class Results2(Results):
    """The results of format 2, whose keys are a subset of the current ones."""

    format: Literal[2] = 2  # type: ignore[assignment]


def upgrade_results(results: Results2) -> Results:
    """Return the results in the current format."""
    values = {key: value for key, value in results if key != "format"}
    values["studies"] = {name: upgrade_study(study) for name, study in results.studies.items()}
    return Results(**values)


def upgrade_study(study: Study) -> Study:
    """Return a study of format 2 with today's alerts and withheld savings, and its fallbacks' running costs."""
    study = study.replace(outlook=withhold_untrusted_savings(study.outlook, study.findings))
    archived_codes = study.advice.attention
    failed_gate = ["gate"] if "gate" in archived_codes else []
    attention = list(dict.fromkeys([*failed_gate, *attention_codes(study.advice, study), *archived_codes]))
    return _add_fallback_running_costs(study.replace(advice=study.advice.replace(attention=attention)))


def _with_format2_attention(study_advice: Advice) -> Advice:
    """Return the advice without the alerts that format 2 did not have."""
    attention = [code for code in study_advice.attention if code in ("gate", "decline", "drift")]
    return study_advice.replace(attention=attention)


def _add_fallback_running_costs(study: Study) -> Study:
    """Return the study with what each option's fallback costs to run, which the verdict counted but did not list.

    A *fallback* is the baseline that decides the rows for which an option has no output.
    """

    def with_cost(option: Option) -> Option:
        fallback = option.fallback
        if fallback is None:
            return option
        running_cost = _fallback_running_cost(study, fallback.baseline, fallback.share)
        return option.replace(fallback=fallback.replace(running_cost=running_cost))

    return study.replace(
        models={name: with_cost(option) for name, option in study.models.items()},
        baselines={name: with_cost(option) for name, option in study.baselines.items()},
    )


def _fallback_running_cost(study: Study, name: str, share: float) -> float:
    """Return what it costs to run a fallback, and any that it has in turn, on this share of the test rows."""
    option = study.options.get(name)
    if option is None:
        return 0
    total = 0.0
    if option.running:
        share_charged = share if option.running.per == "row" else 1
        total = option.running.on_test_rows * share_charged
    if option.fallback:
        total += _fallback_running_cost(study, option.fallback.baseline, share * option.fallback.share)
    return total


class Evaluation2(Evaluation):
    """An evaluation with the intervals and the break-even price of format 2."""

    past_periods = None  # Its intervals came from the test rows alone.
    picks_among_given_models = False  # A test of every row kept the usual confidence level.

    def dependence_among(self, rows: Rows) -> DependenceStructure:
        return with_format2_intervals(super().dependence_among(rows))

    def mean_cost_in_class(self, key: str, row_costs: Floats) -> float | None:
        return None  # A cost had only its mean over all test rows.

    def break_even_price(self, name: str, against: str, net: Estimate) -> tuple[float, str] | None:
        """Return the price per row at which an option ties with the baseline `against`, and that baseline.

        Format 2 does not consider whether another model would become cheaper first.
        """
        price = self.price_per_row(name)
        tying_price = price + net.number / self.test.n_cases / self.spec.rows_per_case
        return (tying_price, against) if price and tying_price > 0 else None


def _judge_option(evaluation: Evaluation, name: str | None, rivals: list[str]) -> Ruling:
    """Return the ruling on an option against the baselines `rivals`, of which the first is the cheapest.

    In format 2 any baseline can reject the option, and the one with the gravest reason is named as the obstacle.
    """
    contenders = rivals_to_test(evaluation, name, rivals)
    for reason in ("same_decisions", "no_better", "running_cost"):
        for rival in contenders:
            if rejection_reason(evaluation, name, rival) == reason:
                level = evaluation.confidence_level(name)
                return Ruling("keep_baseline", reason, obstacle=rival, level=level, rows_needed=None, decline=None)
    because, obstacle = next(reasons_not_proven(evaluation, name, contenders), ("proven", None))
    return ruling_if_unbeaten(evaluation, name, contenders, against=rivals[0], because=because, obstacle=obstacle)


def recompute_study(predictions: Predictions, study: Study) -> Recomputed:
    """Recompute a study by the rules of format 2, and return where the archived one differs."""
    evaluation = restore_evaluation(predictions, study, _judge_option, Evaluation2)
    return compare_with_archive(evaluation, study, withholds_after_shift=False)


def add_format2_advice(study: StudyEvidence, *, randomised: bool) -> Study:
    """Return the study with its advice.

    Format 2 replaces a rejected option by the cheapest baseline, even if that is not the one proven to beat it. The
    current rules give the same advice once the verdict's obstacle is removed. Its verdicts have no `savings`, so an
    adopted model's headline stays against the cheapest baseline.
    """
    advised_study = advice.add_advice(study, randomised=randomised)
    study_advice = advised_study.advice
    if study_advice.action == "use_baseline":
        verdict_without_obstacle = advised_study.deciding_verdict.replace(obstacle=None, open=None)
        study_without_obstacle = study.replace(**{study_advice.basis: verdict_without_obstacle})
        study_advice = advice.add_advice(study_without_obstacle, randomised=randomised).advice
    attention = ["decline"] if "decline" in study_advice.attention else []
    if "drift" in study.raised_codes:
        attention.append("drift")
    return advised_study.replace(advice=study_advice.replace(attention=attention))


def downgrade_history(history: History) -> History:
    """Return a history as formats 1 and 2 wrote it, in which an accepted finding counts as cleared."""
    previous, current = history.builds[-2:]
    cleared_findings = [code for code in previous.raised if code not in current.raised]
    builds = [
        build.replace(advice=_with_format2_attention(build.advice)) if build.advice else build
        for build in history.builds
    ]
    return history.replace(builds=builds, cleared_findings=cleared_findings)


def _one_build_back(earlier_studies: Sequence[Study]) -> int | None:
    return 1 if earlier_studies else None


GATE_RULES = GateRules(find_reference=_one_build_back, needs_reference_value=True)
"""The gates on a change compare with the build before, whether or not that passed its own gates."""
