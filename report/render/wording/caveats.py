"""Sentences on what could change the advice: a finding, a scenario or a close challenger.

A scenario is a named set of other costs or limits, under which the config asks for the study to be priced again.
"""

from collections.abc import Iterator
from typing import NamedTuple

from report.language import Translator, join_sentences
from report.render.wording.findings import finding_text, reported_finding_codes, study_checks
from report.render.wording.running_costs import describe_break_even_price
from report.render.wording.verdict import advises_subject, format_estimate
from report.render.wording.waiting import describe_data_needed
from report.results import Scenario, Study

# A judgement: the chapter has every scenario.
_MAX_SCENARIO_CAVEATS = 2
# This share of the saving is a judgement too. A lower one would tell the reader of amounts too small to act on.
_MIN_SHARE_LOST = 0.2
# From here on, the share that is lost would be printed as 100%.
_SHARE_THAT_ROUNDS_TO_ALL = 0.995


class _ScenarioCaveat(NamedTuple):
    """A sentence on a scenario, with the amount of money that it is ranked by."""

    amount: float
    sentence: str


def advice_caveats(study: Study, say: Translator) -> list[str]:
    """Return the things that could change the advice but are not alerts, the most important first."""
    caveats = [
        *_finding_caveats(study, say),
        *_scenario_caveats(study, say),
        _describe_leading_challenger(study, say),
    ]
    model_verdict = study.verdict if study.verdict.model else study.deciding_verdict
    caveats.append(describe_break_even_price(model_verdict, study, say))
    return [caveat for caveat in caveats if caveat]


def _finding_caveats(study: Study, say: Translator) -> Iterator[str]:
    """Yield a sentence for each finding that bears on the advice, the most severe first."""
    for code in reported_finding_codes(study, say):
        if code in study.advice.attention or not _bears_on_advice(code, study, say):
            continue
        caveat = finding_text(code, study, say).caveat
        if not caveat:
            continue
        if study.findings[code].status == "accepted":
            reason = say.quote(study.findings[code].accepted or "")
            yield join_sentences(caveat, say("The analyst has accepted this, for the reason {reason}.", reason=reason))
        else:
            yield caveat


def _bears_on_advice(code: str, study: Study, say: Translator) -> bool:
    """Return whether a finding is serious and concerns the option that is advised."""
    check = study_checks(say)[code]
    advised = study.advice.option or ""
    if check.severity == "minor":
        return False
    # A saving that looks too good is no reason to doubt advice that goes to a built-in baseline.
    advises_users_option = advised in study.options and study.options[advised].source != "builtin"
    if check.severity == "flatters" and not advises_users_option:
        return False
    if check.depends_on_subject and advised != study.subject:
        return False
    options_concerned = study.findings[code].options
    return not options_concerned or advised in options_concerned


def _scenario_caveats(study: Study, say: Translator) -> list[str]:
    """Return sentences on the scenarios that take most from the saving or add most to it."""
    if not advises_subject(study):
        return []
    verdict = study.subject_verdict
    # Where every option was also priced with a safety margin, scenarios are compared with that saving.
    savings_with_margins = study.options[study.subject].margin_savings
    saving = savings_with_margins.get(verdict.against, verdict.at_volume or verdict.saving)
    caveats = [_scenario_caveat(name, scenario, saving.number, say) for name, scenario in study.scenarios.items()]
    largest_first = sorted(filter(None, caveats), reverse=True)
    return [caveat.sentence for caveat in largest_first[:_MAX_SCENARIO_CAVEATS]]


def _scenario_caveat(name: str, scenario: Scenario, saving: float, say: Translator) -> _ScenarioCaveat | None:
    """Return what a scenario does to `saving`, the saving under the study's own costs, or None if it does little."""
    quoted_name = say.quote(name)
    if scenario.gain and not scenario.costs:
        # Only the capacity limits differ, so the question is what the other limits would add.
        if not scenario.gain.is_proven:
            return None
        amount = say.total(scenario.gain.number, significant=2)
        sentence = say(
            "In the scenario {scenario}, the saving would grow by about {amount}.", scenario=quoted_name, amount=amount
        )
        return _ScenarioCaveat(scenario.gain.number, sentence)

    amount_lost = saving - scenario.saving.number + scenario.extra_cost
    if amount_lost >= _SHARE_THAT_ROUNDS_TO_ALL * saving > 0:
        sentence = say("In the scenario {scenario}, all of the saving is lost.", scenario=quoted_name)
        return _ScenarioCaveat(amount_lost, sentence)
    if scenario.outcome != "adopt":
        sentence = say("In the scenario {scenario}, the saving is not proven.", scenario=quoted_name)
        return _ScenarioCaveat(saving, sentence)
    if amount_lost >= _MIN_SHARE_LOST * saving > 0:
        share = say.share(amount_lost / saving, 0)
        sentence = say("In the scenario {scenario}, {share} of the saving is lost.", scenario=quoted_name, share=share)
        return _ScenarioCaveat(amount_lost, sentence)
    return None


def _describe_leading_challenger(study: Study, say: Translator) -> str | None:
    """Return sentences on a challenger that is ahead of the advised option, but is not proven better."""
    verdict = study.verdict
    if verdict is study.deciding_verdict:
        return None  # The advice itself is about the challenger.
    lead = verdict.open or verdict.net_saving
    if verdict.because != "uncertain" or verdict.decline or lead.number <= 0:
        return None
    amount = say.with_headline_unit(format_estimate(lead, say).value)
    return join_sentences(
        say("{model} may do better, by about {amount}.", model=say.quoted_label(verdict.model or ""), amount=amount),
        describe_data_needed(verdict, study, say),
    )
