"""The names and explanations of those built-in binary baselines whose policy decides what is true of them."""

from report.language import Translator
from report.predictions import DO_NOTHING, RETUNED
from report.results import GainPolicy, RandomPolicy, Study, thresholds_are_money
from report.tasks.binary.gain_zones import stake_zones
from report.tasks.binary.instructions import flagged_share


def baseline_wording(name: str, study: Study, say: Translator) -> tuple[str, str]:
    """Return a built-in baseline's name and explanation. Either is empty where the presenter's fixed one will do."""
    policy = study.options[name].policy
    if name == DO_NOTHING and "pass" in study.actions:
        return "", say("{pass_verb} every {unit}")
    if name == RETUNED and thresholds_are_money(policy):
        return "", say("the same scores as today, weighed by what is at stake")
    if isinstance(policy, RandomPolicy) and not any(policy.mix):
        return "", say("picks none, because random picks do not pay")
    if name == "by_stake" and flags_largest_stakes(study):
        return say("No model: flag the largest {units}"), say("those with the most money at stake")
    return "", ""


def flags_largest_stakes(study: Study) -> bool:
    """Return whether the baseline `by_stake` flags the rows above some size of stake, and only those.

    It need not. Where a false alarm is what costs more on a large order, it flags the small ones.
    """
    option = study.options["by_stake"]
    if not isinstance(option.policy, GainPolicy) or not 0 < flagged_share(option) < 1:
        return False
    zones = stake_zones(option.policy, study.assumptions)
    if len(zones) < 2:
        return False
    # A gain is a negative cost, so the smallest gains are in the last zone.
    is_gain = zones[1].start < 0
    return zones[-1 if is_gain else 0].decision == "pass"
