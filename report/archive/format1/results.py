"""The records of format 1's results.json, and their conversion to the current format.

Format 1 has no advice, and its policies do not name their type. A study's details are always about the chosen model,
with those of the incumbent under `kept`.
"""

from typing import Any, Literal

from pydantic import model_validator

from report.archive.format2.rules import add_format2_advice, upgrade_study
from report.evaluation.advice import note_failed_gates
from report.results import (
    Advice,
    AdviceAction,
    BreakEven,
    ClassPolicy,
    Estimate,
    Finding,
    GainPolicy,
    Grade,
    History,
    MethodNames,
    NumberPolicy,
    Option,
    PastBuild,
    Policy,
    RandomPolicy,
    Record,
    Results,
    Study,
    StudyEvidence,
    SubjectMetrics,
    ThresholdPolicy,
    Verdict,
)
from report.results.scale import scale_total_to_headline

BEATEN_AT_COST_RATIO = 1.5
"""In a forecast, a built-in baseline that costs over this many times the model needs no proof to lose.

Format 1 was released with this value, which is a judgement. Such a baseline's cost swings so much with the season that
a few windows could never prove it worse.
"""

_PLACEHOLDER_ADVICE = Advice(action="wait", option=None, against=None, saving=Estimate(value=None))
_POLICY_TYPE_BY_KIND: dict[str, type[Record]] = {
    "regression": NumberPolicy,
    "forecast": NumberPolicy,
    "several_classes": ClassPolicy,
}
# `sensitivity` gives the range of one cost as multiples of another. This maps the first to the second.
_SENSITIVITY_UNITS = {"false_negative": "false_positive", "under": "over"}


class Retuning(Record):
    """What the incumbent would have saved in the latest period, with a policy chosen on the earlier periods."""

    policy: Policy
    saving: Estimate
    pays: bool
    """Whether that saving is proven."""


class SubjectFigures1(SubjectMetrics):
    """The details about one option, with the keys that later formats have dropped."""

    sensitivity: Any = None
    """The range of a ratio of costs within which the verdict holds. `break_even` has replaced it."""
    lift: Any = None
    """The rows and the positives in each band of the score. `grades` has replaced it."""
    retuning: Retuning | None = None
    findings: dict[str, Finding] = {}


class Study1(SubjectFigures1, Study):
    """A study as format 1 wrote it."""

    advice: Advice = _PLACEHOLDER_ADVICE
    methods: MethodNames = MethodNames(intervals="dirichlet_jackknife", verdict="every_baseline")
    """The earliest builds do not name their methods, and used these."""
    kept: SubjectFigures1 | None = None
    """The details about the incumbent, where the verdict was to keep it."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade_nested_records(cls, raw_study: Any) -> Any:
        try:
            _upgrade_policies(raw_study)
            _upgrade_findings(raw_study)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError("its policies or findings do not follow archive format 1") from error
        return raw_study


class Results1(Results):
    """The results as format 1 wrote them."""

    format: Literal[1] = 1  # type: ignore[assignment]
    studies: dict[str, Study1]  # type: ignore[assignment]


# Before parsing


def _upgrade_policies(raw_study: dict[str, Any]) -> None:
    """Rewrite every policy in an unparsed study, in place, so that it parses as a current `Policy`."""
    kind = raw_study["kind"]
    options = [*raw_study["models"].values(), *raw_study["baselines"].values()]
    subjects = [raw_study, raw_study.get("kept") or {}]

    policy_holders = list(options)
    policy_holders += [option.get("lean") for option in options]
    policy_holders += [subject.get("retuning") for subject in subjects]
    for holder in filter(None, policy_holders):
        holder["policy"] = _upgrade_policy(holder["policy"], kind)
    for option in options:
        option["outer_policies"] = [_upgrade_policy(policy, kind) for policy in option.get("outer_policies", ())]
    for subject in subjects:
        for scenario in subject.get("scenarios", {}).values():
            scenario["best_policy"] = _upgrade_policy(scenario["best_policy"], kind)
    _upgrade_side_choices(raw_study.get("side_choices", {}), kind)


def _upgrade_side_choices(raw_side_choices: dict[str, Any], kind: str) -> None:
    for choices in raw_side_choices.values():
        for choice in choices:
            choice["policies"] = {name: _upgrade_policy(policy, kind) for name, policy in choice["policies"].items()}


def _upgrade_policy(raw_policy: dict[str, Any], kind: str) -> dict[str, Any]:
    """Return a policy with its `type`, and with only the keys of that type. Format 1 has one record for all types."""
    policy_type = _policy_type(raw_policy, kind)
    policy = {key: value for key, value in raw_policy.items() if key in policy_type.model_fields and value is not None}
    if "fallback" in policy:
        policy["fallback"] = _upgrade_policy(policy["fallback"], kind)
    policy["type"] = policy_type.model_fields["type"].default
    return policy


def _policy_type(raw_policy: dict[str, Any], kind: str) -> type[Record]:
    if kind in _POLICY_TYPE_BY_KIND:
        return _POLICY_TYPE_BY_KIND[kind]
    if raw_policy.get("mix"):
        return RandomPolicy
    if raw_policy.get("on") == "gain" and kind == "two_classes":
        return GainPolicy
    return ThresholdPolicy


def _upgrade_findings(raw_study: dict[str, Any]) -> None:
    """Move each finding's `options` out of its `measured`, in place."""
    for finding in raw_study.get("findings", {}).values():
        option_names = finding.get("measured", {}).pop("options", [])
        finding.setdefault("options", option_names)


# After parsing


def upgrade_results(results: Results1) -> Results:
    """Return the results in the current format."""
    studies = {name: _upgrade_study(study) for name, study in results.studies.items()}
    histories = {
        name: _upgrade_history(history, studies[name], results.currency)
        for name, history in results.history.items()
        if name in studies
    }
    for name, study in studies.items():
        studies[name] = note_failed_gates(study, [gate for gate in results.gates if gate.study == name])
    return Results(**dict(results) | {"format": 3, "studies": studies, "history": histories})


def _upgrade_study(old_study: Study1) -> Study:
    """Return a study in the current format, with the advice that its verdicts give."""
    study = old_study.narrow_to(StudyEvidence)
    if old_study.kept:  # The incumbent stays in use, so it becomes the subject of the details.
        details = dict(old_study.kept.narrow_to(SubjectMetrics))
        details["subject"] = old_study.incumbent_id
        details["findings"] = old_study.findings | old_study.kept.findings
        details["importance"] = None
        study = study.replace(**details)
    if "grades" not in old_study.model_fields_set:
        study = study.replace(grades=_grades_from_lift(old_study), break_even=_break_even_from_sensitivity(old_study))
    if old_study.forecast and old_study.methods.verdict != "every_baseline":
        study = study.replace(forecast=old_study.forecast.replace(far=BEATEN_AT_COST_RATIO))
    study = _upgrade_verdict(study, "verdict", option_group="models")
    study = _upgrade_verdict(study, "incumbent", option_group="baselines")
    study = _upgrade_verdict(study, "retuned", option_group="baselines")
    incumbent_findings = study.raised_codes_about(old_study.incumbent_id) if old_study.incumbent_id else []
    study = study.replace(blanket=_blanket_verdict(study), incumbent_findings=incumbent_findings)
    return upgrade_study(add_format2_advice(study, randomised=old_study.kind == "experiment"))


def _grades_from_lift(old_study: Study1) -> list[Grade]:
    """Return the rows of the lift table as grades, which run the other way and here lack edges and tests."""
    return [
        Grade(rows=band["rows"], observed=band["positives"], low=None, high=None, expected=None, p_value=None)
        for band in reversed(old_study.lift or [])
    ]


def _break_even_from_sensitivity(old_study: Study1) -> dict[str, BreakEven]:
    """Return the range of a cost within which the verdict holds, in money and not as a multiple of another cost."""
    ratios = old_study.sensitivity
    costs = old_study.assumptions.costs
    if not ratios or not (ratios["low"] or ratios["high"]):
        return {}

    def in_money(ratio: Any, unit_key: str) -> Any:
        return ratio * costs[unit_key].mean if ratio else ratio

    return {
        key: BreakEven(low=in_money(ratios["low"], unit_key), high=in_money(ratios["high"], unit_key))
        for key, unit_key in _SENSITIVITY_UNITS.items()
        if key in costs
    }


def _upgrade_verdict(study: StudyEvidence, verdict_key: str, *, option_group: str) -> StudyEvidence:
    """Return the study with one verdict's `open` filled in, and with its option's saving at the verdict's level.

    `verdict_key` is the study's field for the verdict, and `option_group` the field that lists the option it judges.
    """
    verdict = getattr(study, verdict_key)
    if not verdict:
        return study
    option = study.options.get(verdict.model)
    if not option or not option.savings:
        return study
    # Format 1 gives all of an option's savings at 95%, whatever the verdict's level.
    savings = dict(option.savings)
    if not verdict.outer_models:
        savings[verdict.against] = verdict.saving
    options = getattr(study, option_group) | {verdict.model: option.replace(savings=savings)}
    upgraded_verdict = verdict.replace(open=_saving_over_obstacle(verdict, option, study))
    return study.replace(**{option_group: options, verdict_key: upgraded_verdict})


def _saving_over_obstacle(verdict: Verdict, option: Option, study: StudyEvidence) -> Estimate | None:
    """Return the net saving over the baseline that blocks adoption, on the scale of the headline.

    Return None if no baseline blocks it, or if the verdict's own saving is already that comparison.
    """
    is_about_margin = verdict.because == "margin"
    savings = option.margin_savings if is_about_margin else option.savings
    obstacle = verdict.obstacle
    if obstacle is None or obstacle not in savings:
        return None
    if obstacle == verdict.against and not is_about_margin:
        return None
    net_saving = savings[obstacle].plus(study.options[obstacle].running_cost - option.running_cost)
    return scale_total_to_headline(net_saving, study.rows.test, study)


def _blanket_verdict(study: StudyEvidence) -> Verdict | None:
    """Return the verdict between acting on every row and on none, for an experiment that has no incumbent."""
    if (
        not study.experiment
        or study.incumbent
        or not {"flag_all", "flag_none"} <= study.without_unpriced_options.baselines.keys()
    ):
        return None
    gain = study.experiment.gain_of_all
    acting_pays = gain.number > 0
    saving = gain if acting_pays else gain.negate()
    return Verdict(
        outcome="adopt" if saving.is_proven else "not_proven",
        because="proven" if saving.is_proven else "uncertain",
        model="flag_all" if acting_pays else "flag_none",
        against="flag_none" if acting_pays else "flag_all",
        saving=saving,
        at_volume=scale_total_to_headline(saving, study.rows.test, study) if study.assumptions.volume else None,
    )


def _upgrade_history(history: History, study: Study, currency: str) -> History:
    """Return a history in which every entry has an advice and a unit. The last entry is that of `study` itself."""
    if study.assumptions.priced:
        unit = currency
    elif len(study.classes) > 1:
        unit = "errors"
    else:
        unit = "units"
    entries = [entry.replace(advice=_infer_past_advice(entry), unit=entry.unit or unit) for entry in history.builds]
    if entries:
        entries[-1] = entries[-1].replace(advice=study.advice)
    return history.replace(builds=entries)


def _infer_past_advice(entry: PastBuild) -> Advice:
    """Return the advice that an earlier build would have given, as far as its entry in the history tells."""
    action_if_proven: AdviceAction
    if entry.incumbent and entry.verdict.standing != "adopt":
        verdict = entry.incumbent
        action_if_proven = "keep"
    else:
        verdict = entry.verdict
        action_if_proven = "adopt"

    saving = verdict.at_volume or verdict.saving
    if verdict.standing == "not_proven":
        return Advice(action="wait", option=None, against=verdict.against, saving=saving)
    if verdict.standing == "keep_baseline":
        return Advice(action="use_baseline", option=verdict.against, against=verdict.model, saving=saving.negate())
    return Advice(action=action_if_proven, option=verdict.model, against=verdict.against, saving=saving)
