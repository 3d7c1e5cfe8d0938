"""The sentences of the findings about the models, the costs and the choices."""

import re

from report.render.parts import joined
from report.render.voice import Voice, later
from report.render.wording.findings_text import FindingText, worded
from report.results.findings import (
    AccuracyMisleads,
    Calibration,
    CostSensitive,
    Hindsight,
    Measured,
    MoneyLeft,
    Overfit,
    ReusedTest,
    ScoreInverted,
    SegmentBurden,
    TrainingGap,
    UnknownToModel,
    Unstable,
)
from report.results.study import Study

_MOST_NAMED = 3
_GAPS = {
    "auc": later("{model} has an AUC of {training} on its training rows and of {held} on others."),
    "accuracy": later("{model} has an accuracy of {training} on its training rows and of {held} on others."),
    "mae": later("{model} has a mean error of {training} on its training rows and of {held} on others."),
}
_PLACES = {
    "all": later("the {cases} tested"),
    "lowest": later("the {cases} with the lowest scores"),
    "middle": later("{cases} with middling scores"),
    "highest": later("the {cases} with the highest scores"),
}
_CHANGES = {
    "verdict": later("Under the scenario {scenario} the verdict changes."),
    "model": later("Under the scenario {scenario} another model would be clearly cheaper."),
    "policy": later("Under the scenario {scenario} another policy would be clearly cheaper."),
}


@worded("unknown_to_model", UnknownToModel, later("Values unknown to a saved model"))
def unknown_to_model(found: UnknownToModel, study: Study, say: Voice) -> FindingText:
    def shown(value: str | float | None) -> str:
        if isinstance(value, str):
            # Padding may be the whole difference, and a page would swallow plain spaces.
            return say.quote(re.sub(r"^ +| +$| {2,}", lambda spaces: "·" * len(spaces[0]), value))
        return say("an empty cell") if value is None else f"{value:.15g}"

    name, item = next((name, item) for name, columns in found.models.items() for item in columns)
    measured = say(
        "{model} does not know {share} of the values in {column}: it gets {handed}, and was trained on values "
        "such as {known}.",
        model=say.name(name),
        share=say.share(item.share),
        column=say.quote(item.column),
        handed=shown(item.handed),
        known=shown(item.known),
    )
    others = dict.fromkeys(
        own.column for columns in found.models.values() for own in columns if own.column != item.column
    )
    if others:
        measured += " " + say(
            "The same happens in {columns}.", columns=say.some(map(say.quote, others), most=_MOST_NAMED)
        )
    return FindingText(
        measured=measured,
        consequence=say("The model cannot use what it does not recognise, so these figures may not be its real ones."),
        remedy=say(
            "Write the values as they were in training, or save the cleaning steps with the model. If they really "
            "are new, give the reason in accept.unknown_to_model."
        ),
        caveat=say("A saved model does not recognise the data that it was given, so its figures cannot be trusted."),
    )


@worded("accuracy_misleads", AccuracyMisleads, later("Misleading accuracy"))
def accuracy_misleads(found: AccuracyMisleads, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say(
            "{model} is right in {accuracy} of cases, and always answering {label} is right in {majority}.",
            model=say.name(study.subject),
            accuracy=say.share(found.accuracy),
            label=say.quote(found.label),
            majority=say.share(found.majority),
        ),
        consequence=say("Accuracy counts all errors alike, so here it says little about what a model is worth."),
        remedy=say("Compare the options by their cost."),
        caveat=say("The share of right answers says little here: compare the costs."),
    )


@worded("overfit", Overfit, later("Overfitting"))
def overfit(found: Overfit, study: Study, say: Voice) -> FindingText:
    def gap(item: TrainingGap) -> str:
        shown = say.share if item.metric == "accuracy" else say.number
        training, held = (shown(value, 2 if item.metric == "auc" else None) for value in (item.training, item.held))
        return say(_GAPS[item.metric], model=say.name(item.option), training=training, held=held)

    gaps = sorted(found.models, key=lambda item: item.option != study.subject)
    return FindingText(
        measured=" ".join(map(gap, gaps[:_MOST_NAMED])),
        consequence=say(
            "Part of what was learnt is noise. The test figures already allow for this, "
            "but a simpler model may do better."
        ),
        remedy=say("Limit the depth, regularise more, or add data."),
        caveat=say(
            "The model partly memorises its examples. The figures allow for that, but a simpler one may do better."
        ),
    )


@worded("unstable", Unstable, later("Stability of the lead"))
def unstable(found: Unstable, study: Study, say: Voice) -> FindingText:
    names = {"model": say.name(study.subject), "rival": say.name(found.rival)}
    return FindingText(
        measured=say(
            "{model} was cheaper than {rival} in {won} of {folds} folds. "
            "Its mean lead per row is {lead}, and varies by {spread}.",
            won=say.count(found.won),
            folds=say.count(found.folds),
            lead=say.amount(found.lead),
            spread=say.amount(found.spread),
            **names,
        ),
        consequence=say("Another sample could have put the two in the opposite order."),
        remedy=say("Prefer whichever is simpler to run, or compare them on more data."),
        caveat=say("The lead of {model} over {rival} was small and uneven when the choice was made.", **names),
    )


@worded("score_inverted", ScoreInverted, later("Direction of the scores"))
def score_inverted(found: ScoreInverted, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=" ".join(
            say(
                "{model} has an AUC of {value}, and guessing gives 0.5.",
                model=say.name(item.option),
                value=say.number(item.auc, 2),
            )
            for item in found.models[:_MOST_NAMED]
        ),
        consequence=say(
            "The scores rank the classes the wrong way round, so acting on them is worse than acting at random."
        ),
        remedy=say("Check positive, and that the column holds the score of that class."),
        caveat=say("A model's scores seem to be the wrong way round, which is probably a mistake in the set-up."),
    )


@worded("calibration", Calibration, later("Calibration"))
def calibration(found: Calibration, study: Study, say: Voice) -> FindingText:
    values = {
        "model": say.name(study.subject),
        "predicted": say.share(found.predicted),
        "observed": say.share(found.observed),
    }
    if found.rows and found.place:
        counts = {
            key: say.number(share * found.rows, 0 if share * found.rows >= 3 else 1)
            for key, share in (("expected", found.predicted), ("found", found.observed))
        }
        counts["found"] = say.count(found.observed * found.rows)
        cited = (
            later("Of {rows}, {found} were positives, where {model} expects {expected}.")
            if len(study.classes) == 2
            else later("Of {rows}, {model} was right on {found}, and claims to be on {expected}.")
        )
        measured = joined(
            say(cited, rows=say(_PLACES[found.place], cases=say.cases(found.rows)), **counts | values),
            say("Its probabilities there are too low.")
            if found.observed > found.predicted
            else say("Its probabilities there are too high."),
        )
    elif found.label is None:
        measured = say(
            "Where {model} gives a probability of {predicted}, the observed rate is {observed}. "
            "The mean gap is {gap} points.",
            gap=say.number(100 * found.gap, 1),
            **values,
        )
    else:
        measured = say(
            "By the probabilities of {model}, {predicted} of the {units} should be {label}, and {observed} are.",
            label=say.quote(found.label),
            **values,
        )
    if study.options[study.subject].policy.recalibration:
        return FindingText(
            measured=measured,
            consequence=say("The decisions here use recalibrated probabilities. The raw ones would decide otherwise."),
            remedy=say("Put the model to use with this report's policy, or calibrate the model itself."),
            caveat=say("The result holds for the recalibrated probabilities, and not for the model's raw ones."),
        )
    return FindingText(
        measured=measured,
        consequence=say(
            "Its scores cannot be read as probabilities. A threshold tuned on data allows for this, but a decision "
            "worked out from the costs alone does not."
        ),
        remedy=say("Calibrate the model, for example with CalibratedClassifierCV."),
        caveat=say("The model's scores should not be read as real probabilities."),
    )


@worded("segment_burden", SegmentBurden, later("Burden on a group"))
def segment_burden(found: SegmentBurden, study: Study, say: Voice) -> FindingText:
    segments = say.some(map(say.quote, dict.fromkeys(item.segment for item in found.groups)), most=_MOST_NAMED)
    return FindingText(
        measured=say.plural(
            "By {segments}, {n} group bears at least a quarter more errors or cost than the rest, beyond chance.",
            "By {segments}, {n} groups bear at least a quarter more errors or cost than the rest, beyond chance.",
            len(found.groups),
            segments=segments,
        ),
        consequence=say("The overall figures hide that some are served worse, which may be unfair to them."),
        remedy=say("Read the tables by group, and decide whether the difference is acceptable."),
        caveat=say("The errors fall more heavily on some groups, by {segments}.", segments=segments),
    )


@worded("cost_sensitive", CostSensitive, later("Dependence on the costs"))
def cost_sensitive(found: CostSensitive, study: Study, say: Voice) -> FindingText:
    changes = list(found.scenarios.items())[:_MOST_NAMED]
    return FindingText(
        measured=" ".join(say(_CHANGES[change], scenario=say.quote(name)) for name, change in changes),
        consequence=say("The recommendation depends on which costs are the true ones."),
        remedy=say("Agree on the costs with whoever bears them before deciding."),
        caveat=say(
            "With the costs of the scenario {scenario}, the recommendation would be different.",
            scenario=say.quote(changes[0][0]),
        ),
    )


@worded("money_left", MoneyLeft, later("Savings left unused"))
def money_left(found: MoneyLeft, study: Study, say: Voice) -> FindingText:
    amount = say.total(found.saving, significant=2)
    left = say("Weighing each score by the amount at stake would cut the cost by about {amount}.", amount=amount)
    return FindingText(
        measured=left,
        consequence=say("One threshold on the score treats cheap and dear {units} alike."),
        remedy=say('Write decide = "gain", and remove the fixed threshold.')
        if found.fixed
        else say('Write decide = "gain".'),
        caveat=left,
    )


@worded("hindsight", Hindsight, later("Choice with hindsight"))
def hindsight(found: Hindsight, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say("The best of {n} models was picked on the same rows that test it.", n=say.count(found.models)),
        consequence=say(
            "The winner owes something to luck, so its saving is likely to be overstated. "
            "The verdict asks for stronger evidence."
        ),
        remedy=say("Set validation.test below 1, so that the model is picked on other rows."),
        caveat=say("The model was picked after seeing the test results, so it may do somewhat worse in practice."),
    )


@worded("test_reused", ReusedTest, later("Reuse of the test data"))
def reused_test_rows(found: ReusedTest, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say.plural(
            "These test rows were scored in {n} earlier build, with other models or policies.",
            "These test rows were scored in {n} earlier builds, with other models or policies.",
            found.builds,
        ),
        consequence=say("Changes made after seeing a test fit that test, and the ranges do not allow for it."),
        remedy=say("Confirm the result on data that no build has seen."),
        caveat=say("The same test was used before with other choices, so the result may be too good."),
    )


@worded("no_costs", Measured, later("Costs of errors"))
def no_costs(found: Measured, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say("The study gives no costs."),
        consequence=say("All errors weigh the same, so the best option here may not be the cheapest in practice."),
        remedy=say("Add costs to the study. Rough ones are better than none."),
        caveat=say("No costs were given, so this compares errors and not money."),
    )
