"""The two key figures of the decision page: what the advice is worth, and how much of that needs the model or how sure
it is."""

from report.language import Translator, decimal_places, join_sentences
from report.render.presenter import Card
from report.render.wording.harm_ratio import explain_weighted_errors
from report.render.wording.headline_saving import HeadlineSaving, describe_headline_saving, describe_saving
from report.render.wording.waiting import describe_data_needed
from report.results import Study


def build_cards(study: Study, say: Translator) -> list[Card]:
    """Return the cards of a study, or none if it has no saving to state."""
    saving = describe_headline_saving(study, say)
    if not saving:
        return []
    return [_saving_card(saving, study, say), _model_share_card(study, say) or _certainty_card(saving, study, say)]


def _saving_card(saving: HeadlineSaving, study: Study, say: Translator) -> Card:
    advice = study.advice
    volume = study.assumptions.volume
    sentences = [saving.scale_sentence, saving.range_sentence, explain_weighted_errors(study.assumptions, say)]
    if study.deciding_verdict.payback or _running_costs_differ(study):
        sentences.append(say("Running costs are included."))
    if "broken_data" in advice.attention:
        sentences.append(say("This was measured before the data changed."))
    elif saving.proven and volume and volume.per != "year" and advice.per_year:
        yearly = abs(advice.per_year.number)
        amount = say.amount(round(yearly, decimal_places(yearly, 2)))
        sentences.append(say("That is about {amount} a year.", amount=amount))
    # With safety margins, a part of the saving comes from a margin that may not be in use.
    if advice.action == "keep" and not study.margins_applied:
        sentences.append(say("This is not new: you already get it."))
    return Card(saving.card_title, saving.amount, join_sentences(*sentences))


def _running_costs_differ(study: Study) -> bool:
    """Return whether the two options of the headline differ in what they cost to run."""
    names = (study.deciding_verdict.model, study.headline_baseline)
    return len({study.options[name].running_cost for name in names if name in study.options}) > 1


def _model_share_card(study: Study, say: Translator) -> Card | None:
    """Return how much of the saving over the incumbent is left against the cheapest baseline, if that is another."""
    advice = study.advice
    baseline = study.deciding_verdict.against
    if advice.action not in ("adopt", "retune") or baseline == advice.against or baseline not in advice.savings:
        return None
    saving = describe_saving(advice.savings[baseline], baseline, study, say)
    # Percentages of two losses are no parts of each other, and after a decline this saving may be the larger one.
    is_part = not study.assumptions.loss and advice.savings[baseline].number <= advice.saving.number
    if not is_part or study.options[baseline].control:  # Nobody can switch to a shuffled control.
        return Card(saving.card_title, saving.amount, join_sentences(saving.range_sentence, _proof(saving, study, say)))

    without = say("The rest could be had just by switching to {baseline}.", baseline=say.quoted_label(baseline))
    if advice.action == "retune":
        title = say("Of that, this change itself is worth")
    else:
        title = say("Of that, {model} itself is worth", model=say.quoted_label(advice.option or ""))
    return Card(title, saving.amount, join_sentences(saving.range_sentence, without, _proof(saving, study, say)))


def _proof(saving: HeadlineSaving, study: Study, say: Translator) -> str | None:
    """Return that the figures of both cards are proven, if they are."""
    if not (saving.proven and study.advice.saving.is_proven):
        return None
    if _has_doubts(study):
        return say("Both figures are proven on this test, but read the doubts on this page.")
    return say("Both figures are proven beyond chance.")


def _has_doubts(study: Study) -> bool:
    """Return whether an alert, or a finding that the analyst has accepted, may keep the test from holding in use."""
    doubts = set(study.advice.attention) - {"gate", "decline", "unequal_treatment", "weak_spot"}
    return bool(doubts or study.accepted_codes)


def _certainty_card(saving: HeadlineSaving, study: Study, say: Translator) -> Card:
    """Return whether the test settles the question and, if not, how much more data would."""
    title = say("How sure is this?")
    advice = study.advice
    verdict = study.deciding_verdict
    if not saving.proven:
        data_needed = describe_data_needed(verdict, study, say) if advice.action == "wait" else None
        return Card(title, say("Not proven"), data_needed or say("The difference could be due to chance."))
    caption = say(
        "{better} beat {worse} by more than chance would explain.",
        better=say.quoted_label(advice.option or ""),
        worse=say.quoted_label(advice.against or ""),
    )
    if _has_doubts(study):
        return Card(
            title, say("Proven on this test"), join_sentences(caption, say("But read the doubts on this page."))
        )
    return Card(title, say("Proven"), caption)
