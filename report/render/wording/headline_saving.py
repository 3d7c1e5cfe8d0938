"""The headline saving in words: what the advice is worth, and how surely. Only what is proven is called a saving."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from report.language import N_, Translator, join_sentences, round_estimate
from report.language.formats import decimal_places, supported_decimal_places
from report.render.wording.verdict import EstimateText, advice_headline, format_estimate, rejects_model
from report.results import Estimate, Study

Measure = Literal["money", "income", "errors", "loss"]
"""What a saving is counted in. `income` is money where acting earns something, and `loss` is a statistical loss."""

# A verb, and the opening of a sentence that the amount completes. The key is the measure, whether the result is proven,
# and which way it goes.
_TITLES = {
    ("money", "proven", "better"): (N_("Saves"), N_("Against {baseline}, {model} saves")),
    ("money", "proven", "worse"): (N_("Loses"), N_("Against {baseline}, {model} loses")),
    ("money", "unproven", "better"): (N_("May save"), N_("Against {baseline}, {model} may save")),
    ("money", "unproven", "worse"): (N_("May lose"), N_("Against {baseline}, {model} may lose")),
    ("income", "proven", "better"): (N_("Earns"), N_("Against {baseline}, {model} earns an extra")),
    ("income", "proven", "worse"): (N_("Loses"), N_("Against {baseline}, {model} loses")),
    ("income", "unproven", "better"): (N_("May earn"), N_("Against {baseline}, {model} may earn an extra")),
    ("income", "unproven", "worse"): (N_("May lose"), N_("Against {baseline}, {model} may lose")),
    ("errors", "proven", "better"): (N_("Avoids"), N_("Against {baseline}, {model} avoids")),
    ("errors", "proven", "worse"): (N_("Adds"), N_("Against {baseline}, {model} adds")),
    ("errors", "unproven", "better"): (N_("May avoid"), N_("Against {baseline}, {model} may avoid")),
    ("errors", "unproven", "worse"): (N_("May add"), N_("Against {baseline}, {model} may add")),
    ("loss", "proven", "better"): (
        N_("Cuts the error score by"),
        N_("Against {baseline}, {model} cuts the error score by"),
    ),
    ("loss", "proven", "worse"): (
        N_("Raises the error score by"),
        N_("Against {baseline}, {model} raises the error score by"),
    ),
    ("loss", "unproven", "better"): (
        N_("May cut the error score by"),
        N_("Against {baseline}, {model} may cut the error score by"),
    ),
    ("loss", "unproven", "worse"): (
        N_("May raise the error score by"),
        N_("Against {baseline}, {model} may raise the error score by"),
    ),
}


@dataclass(frozen=True)
class HeadlineSaving:
    """The pieces of text that state a saving. The amounts in them have no sign."""

    title: str
    """A verb such as "Saves" or "May lose", which tells a gain from a loss and says whether it is proven."""
    card_title: str
    """The same with both options named, as in "Against “Do nothing”, “Tree” saves"."""
    amount: str
    scale: str
    """The rows that the amount is for: "on the 750 orders tested". Empty if it is per period, or a percentage."""
    scale_sentence: str
    """The same as a sentence, which also says if the amount is measured since a decline."""
    against: str
    """A phrase that names the option that the saving is measured against."""
    range_sentence: str
    proven: bool


def saving_measure(study: Study, say: Translator) -> Measure:
    """Return what a study's savings are counted in."""
    if study.assumptions.loss:
        return "loss"
    if not say.has_prices:
        return "errors"
    outcome_cost = study.assumptions.costs.get("outcome")
    earns_by_outcome = outcome_cost is not None and outcome_cost.mean < 0
    earns = earns_by_outcome or study.has_negative_cost or study.present == "profit"
    return "income" if earns and say.presenter.idle_option(study) else "money"


def describe_headline_saving(study: Study, say: Translator) -> HeadlineSaving | None:
    """Return the headline saving of the option that was judged, or None if there is none to state.

    Where the advice rejects a model, this is what the model would lose, and not what the baseline saves.
    """
    advice = study.advice
    # A lead that was won by exceeding a capacity limit is not worth stating, and equal decisions give no lead.
    if advice.saving.value is None or study.deciding_verdict.because in ("over_limit", "same_decisions"):
        return None
    if rejects_model(advice):
        return describe_saving(advice.saving.negate(), advice.option or "", study, say)
    return describe_saving(advice.saving, advice.against or "", study, say)


def describe_saving(saving: Estimate, baseline: str, study: Study, say: Translator) -> HeadlineSaving:
    """Return the texts for what the judged option saves against `baseline`. `saving` is in the headline's unit."""
    advice = study.advice
    # A refuted saving is a proven loss.
    proven = advice.action != "wait" and (saving.is_refuted or saving.is_proven)
    volume = study.assumptions.volume
    # A statistical loss has no unit, so the saving is a share of the baseline's loss.
    saving_text = _format_as_percentages(saving, say) if study.assumptions.loss else format_estimate(saving, say)
    is_per_period = volume is not None and not study.assumptions.loss
    is_total = volume is None and not study.assumptions.loss

    # A saving of exactly zero is worded so as to agree with the advice.
    is_better = saving.number > 0 or (saving.number == 0 and not rejects_model(advice))
    measure = saving_measure(study, say)
    if measure == "income" and advice.idle:
        measure = "money"  # Doing nothing earns nothing, but it avoids a loss.
    verb, opening = _TITLES[measure, "proven" if proven else "unproven", "better" if is_better else "worse"]
    baseline_name = _name_baseline(baseline, study, say)
    return HeadlineSaving(
        title=_name_rejected_option(say(verb), study, say) if rejects_model(advice) else say(verb),
        card_title=say(opening, baseline=baseline_name, model=say.quoted_label(study.deciding_verdict.model or "")),
        amount=say.per_period(saving_text.value, volume.per) if volume and is_per_period else saving_text.value,
        scale=_scale_phrase(study, say) if is_total else "",
        scale_sentence=_scale_sentence(study, say, is_total=is_total),
        against=_comparison_phrase(baseline_name, study, say),
        range_sentence=_interval_sentence(saving, saving_text, say),
        proven=proven,
    )


def _name_rejected_option(verb: str, study: Study, say: Translator) -> str:
    """Return the verb with its subject, since the advice is for another option than the one that loses."""
    return say("{model} {does}", model=say.quoted_label(study.deciding_verdict.model or ""), does=verb.lower())


def _name_baseline(baseline: str, study: Study, say: Translator) -> str:
    if baseline == study.incumbent_id:
        return say("{option} (in use today)", option=say.quoted_label(baseline))
    return say.quoted_label(baseline)


def _decline_date(study: Study, say: Translator) -> str | None:
    """Return the day from which the headline saving is measured, if it has declined."""
    since = study.advice.since
    return say.long_date(date.fromisoformat(since)) if since else None


def _scale_phrase(study: Study, say: Translator) -> str:
    """Return the rows that the saving is for. After a decline it comes from the latest rows alone, scaled up."""
    cases = say.row_count(study.rows.n_test_cases)
    if study.advice.since:
        return say("for every {cases}", cases=cases)
    return say("on the {cases} tested", cases=cases)


def _scale_sentence(study: Study, say: Translator, *, is_total: bool) -> str:
    since = _decline_date(study, say)
    cases = say.row_count(study.rows.n_test_cases)
    if since and is_total:
        return say("This is for every {cases}, measured since {date}.", cases=cases, date=since)
    if since:
        return say("This is measured since {date}.", date=since)
    return say("This is the total for the {cases} tested.", cases=cases) if is_total else ""


def _comparison_phrase(baseline_name: str, study: Study, say: Translator) -> str:
    """Return the phrase "against …", which names the option that the saving is measured against."""
    if since := _decline_date(study, say):
        return say("against {option}, since {date}", option=baseline_name, date=since)
    if study.deciding_verdict.payback:
        return say("against {option}, after running costs", option=baseline_name)
    return say("against {option}", option=baseline_name)


def _format_as_percentages(share: Estimate, say: Translator) -> EstimateText:
    """Return a share and its bounds as unsigned percentages, rounded to the precision that its interval supports."""
    percentage = share.times(100)
    if percentage.high is not None:
        # The interval is that of a difference, and does not know that no more than the whole loss can be avoided.
        percentage = percentage.replace(high=min(percentage.high, 100))
    decimals = max(supported_decimal_places(percentage), 0)

    def format_magnitude(percent: float | None) -> str:
        if percent is None:
            return ""
        return say.share(abs(percent) / 100, max(decimals, decimal_places(percent, 1)))

    rounded_percentage = round_estimate(percentage)
    return EstimateText(
        value=format_magnitude(rounded_percentage.value),
        low=format_magnitude(rounded_percentage.low),
        high=format_magnitude(rounded_percentage.high),
    )


def _interval_ends(saving: Estimate, saving_text: EstimateText, say: Translator) -> tuple[str, str]:
    """Return the ends of a saving's interval without signs. If both are losses, the smaller loss comes first."""
    low = saving_text.low
    high = saving_text.high
    if not say.has_prices:
        # The amount has already named the unit, such as "errors", so only the numbers are kept. A plain space comes
        # only before the unit: any within a number or a percentage is a no-break space.
        low = low.partition(" ")[0]
        high = high.partition(" ")[0]
    return (high, low) if saving.is_refuted else (low, high)


def _interval_sentence(saving: Estimate, saving_text: EstimateText, say: Translator) -> str:
    """Return a saving's interval as a sentence, or an empty string if it has no width or there is none."""
    if saving.low is None or saving.high is None:
        return ""
    low, high = _interval_ends(saving, saving_text, say)
    if saving.low < 0 < saving.high:
        return say("It could really be anything from {low} worse to {high} better.", low=low, high=high)
    return "" if low == high else say("Very likely between {low} and {high}.", low=low, high=high)


def saving_sentence(saving: HeadlineSaving | None, say: Translator) -> str:
    """Return the headline saving as a sentence, followed by its range."""
    if saving is None:
        return ""
    statement = f"{join_sentences(saving.title, saving.amount, saving.scale)}, {saving.against}."
    return join_sentences(statement, saving.range_sentence)


def summarise_advice(study: Study, say: Translator) -> str:
    """Return the advice and its saving in a few sentences, for places that have no room for the decision page."""
    return join_sentences(advice_headline(study, say), saving_sentence(describe_headline_saving(study, say), say))
