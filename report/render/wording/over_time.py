"""Sentences on how the saving varied between periods, in a study that is tested by time."""

from report.language import N_, Translator, decimal_places, join_sentences
from report.results import Study, Verdict
from report.results.periods import SavingOverTime


def headline_over_time(study: Study) -> tuple[str, SavingOverTime] | None:
    """Return the baseline of the headline and the saving over it by period, or None if there is none to show."""
    verdict = study.deciding_verdict
    advice = study.advice
    # Where the advice rejects the judged option, the baseline is the one that is advised.
    baseline = advice.option if advice.against == verdict.model else advice.against
    if baseline not in verdict.over_time or verdict.because in ("over_limit", "same_decisions"):
        return None
    return baseline, verdict.over_time[baseline]


def describe_saving_over_time(study: Study, say: Translator) -> list[str]:
    """Return how the headline saving varied between periods, and what that means for its range."""
    shown = headline_over_time(study)
    if shown is None:
        return []
    baseline, over_time = shown
    return [_describe_spread(over_time, baseline, study, say), _describe_allowance(over_time, say)]


def describe_periods_won(over_time: SavingOverTime, baseline: str, study: Study, say: Translator) -> str:
    """Return in how many periods the judged option beat the baseline, as a title without a full stop."""
    return say(
        "{model} beat {baseline} in {won} of {total} periods",
        model=say.quoted_label(study.deciding_verdict.model or ""),
        baseline=say.quoted_label(baseline),
        won=sum(period.saving.number > 0 for period in over_time.periods),
        total=len(over_time.periods),
    )


def describe_unsteady_lead(verdict: Verdict, say: Translator) -> str:
    """Return why a lead that the test rows prove is not enough."""
    return say(
        "In the test, {model} did better than {baseline}, but the gap has changed so much over time that the next "
        "period could bring a loss.",
        model=say.quoted_label(verdict.model or ""),
        baseline=say.quoted_label(verdict.obstacle or verdict.against),
    )


def _describe_spread(over_time: SavingOverTime, baseline: str, study: Study, say: Translator) -> str:
    savings = [period.saving.number for period in over_time.periods]
    worst = min(savings)
    best = max(savings)
    if worst > 0:
        message = N_("With the data cut into {total} periods, {model} beat {baseline} in every one.")
    elif best > 0:
        message = N_("With the data cut into {total} periods, {model} beat {baseline} in {won} of them.")
    else:
        message = N_("With the data cut into {total} periods, {model} never beat {baseline}.")
    count = say(
        message,
        model=say.quoted_label(study.deciding_verdict.model or ""),
        baseline=say.quoted_label(baseline),
        won=sum(saving > 0 for saving in savings),
        total=len(savings),
    )
    # A statistical loss has no unit that a manager could read.
    if study.assumptions.loss or best <= 0:
        return count
    low = _format_amount(abs(worst), say)
    high = say.with_equivalent_unit(_format_amount(best, say))
    if worst < 0:
        return join_sentences(count, say("It went from a loss of {low} to a gain of {high}.", low=low, high=high))
    return join_sentences(count, say("It gained between {low} and {high}.", low=low, high=high))


def _format_amount(amount: float, say: Translator) -> str:
    """Return an amount to two significant digits, without its scale."""
    return say.amount(round(amount, decimal_places(amount, 2)))


def _describe_allowance(over_time: SavingOverTime, say: Translator) -> str:
    if over_time.next_period is None:
        return say("The periods differ no more than chance would explain.")
    if over_time.unanimous and over_time.trend == "falling":
        return say("Its results are getting worse, and may fall below the range, so have it checked again soon.")
    if over_time.trend == "falling":
        return say("Its results are getting worse, and the range allows for that.")
    if over_time.trend == "rising":
        return say("Its results have been getting better, and the range allows for that.")
    return say("The range allows for such changes.")
