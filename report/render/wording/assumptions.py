"""Sentences on what a study takes for granted: its costs and limits, and the reservations about its figures."""

from collections.abc import Collection

from report.dataset.headers import names_a_protected_trait
from report.language import N_, Translator, join_sentences
from report.render.wording.harm_ratio import describe_harm_ratio
from report.results import Batches, Price, Study
from report.results.assumptions import Loss

COST_NAMES = {
    "false_positive": N_("False alarm"),
    "false_negative": N_("Missed {positive}"),
    "true_positive": N_("Caught {positive}"),
    "true_negative": N_("Rightly left alone"),
    "action": N_("Each action"),
    "review": N_("Review"),
    "over": N_("Each unit predicted too high"),
    "under": N_("Each unit predicted too low"),
    "harm_ratio": N_("Harm ratio (false alarms for one miss)"),
    "formula": N_("Cost of an error"),
    "limits.flagged": N_("Limit on flagging"),
    "limits.reviewed": N_("Limit on reviews"),
    "places.flagged": N_("Flags in each batch"),
    "places.reviewed": N_("Reviews in each batch"),
    "extra_cost": N_("Extra cost"),
    "volume": N_("Volume"),
    "success_rate": N_("Share of actions that work"),
    "review_accuracy": N_("Share of reviews that are right"),
}
INCOMPLETE_PERIOD_NOTE = N_(
    "The last period seems incomplete, since its total is far below any other. It was left out."
)
_LOSS_NAMES = {
    "squared": N_("the squared error"),
    "poisson": N_("the Poisson deviance"),
    "gamma": N_("the gamma deviance"),
    "log": N_("the log loss"),
    "brier": N_("the Brier score"),
}
_LIMIT_AS_SHARE = {
    "flagged": N_("At most {share} of the {units} can be flagged."),
    "reviewed": N_("At most {share} of the {units} can be reviewed."),
}
_LIMIT_AS_COUNT = {
    "flagged": N_("At most {cases} can be flagged."),
    "reviewed": N_("At most {cases} can be reviewed."),
}
# How a cost column is combined where several rows of the table make up one case.
_AGGREGATION_SENTENCES = {
    "sum": N_("{column} is added up over the rows of each {unit}."),
    "mean": N_("{column} is averaged over the rows of each {unit}."),
    "once": N_("{column} counts once for each {unit}, however many rows repeat it."),
}
_BATCH_PHRASES = {
    "day": N_("in each day"),
    "week": N_("in each week"),
    "month": N_("in each month"),
    "quarter": N_("in each quarter"),
    "year": N_("in each year"),
    None: N_("for each value of {column}"),
}


def cost_name(key: str, say: Translator) -> str:
    """Return the name that a reader sees for the config key of a cost, a rate or a limit.

    `action.<arm>` is named after that arm of an experiment, and `matrix.low.high` becomes `low → high`.
    """
    if key.startswith("action."):
        return say.display_name(key.removeprefix("action."))
    if key == "outcome" and say.study:
        target = say.quote(say.study.target)
        return say("Each {positive}") if say.study.classes else say("Each unit of {target}", target=target)
    if key in COST_NAMES:
        return say(COST_NAMES[key])
    return key.removeprefix("matrix.").replace(".", " → ", 1)


def format_price(cost: Price, say: Translator) -> str:
    """Return a cost of the config as text. One that is computed for each row is given as its average."""
    amount = say.cost(cost.average)
    return say("{amount} on average", amount=amount) if cost.expression else amount


def format_prices(study: Study, say: Translator) -> dict[str, str]:
    """Return each of the study's costs as text, by its config key."""
    return {key: format_price(cost, say) for key, cost in study.assumptions.costs.items()}


def batch_phrase(batches: Batches, say: Translator) -> str:
    """Return a phrase such as "in each week". A batch is a set of rows within which the capacity limits must hold."""
    return say(_BATCH_PHRASES[batches.every], column=say.quote(batches.column))


def describe_assumptions(study: Study, say: Translator) -> str:
    """Return a paragraph that states the costs, the reading of a blank outcome, the limits and the prevalence."""
    assumptions = study.assumptions
    sentences = [describe_costs(study, say)]
    for column, aggregation in (assumptions.case_costs or {}).items():
        sentences.append(say(_AGGREGATION_SENTENCES[aggregation], column=say.quote(column)))
    if assumptions.empty:
        sentences.append(say("A blank outcome is taken to mean {label}.", label=say.quote(assumptions.empty)))
    sentences += _limit_sentences(study, say)
    if assumptions.prevalence is not None:
        sentences.append(
            say(
                "We assume that {positives} are really {share} of all {units}, and weight the figures to match.",
                share=say.share(assumptions.prevalence),
            )
        )
    return join_sentences(*sentences)


def describe_costs(study: Study, say: Translator) -> str:
    """Return the costs in the task's own sentences or as a plain list, or else what is counted in place of money."""
    assumptions = study.assumptions
    if assumptions.priced:
        sentences = say.presenter.cost_sentences(study, say)
        if not sentences:
            sentences = [f"{cost_name(key, say)}: {amount}." for key, amount in format_prices(study, say).items()]
        return join_sentences(*sentences)
    if assumptions.loss:
        return _describe_loss(assumptions.loss, assumptions.exposure, say)
    if assumptions.harm_ratio is not None:
        return describe_harm_ratio(assumptions, say)
    if say.task.predicts_classes:
        return say("No costs were given: every error counts as 1.")
    return say("No costs were given: every error counts in proportion to its size.")


def _describe_loss(loss: Loss, exposure: str | None, say: Translator) -> str:
    if isinstance(loss, str):
        loss_name = say(_LOSS_NAMES[loss])
    else:
        loss_name = say("the Tweedie deviance of power {n}", n=say.exact(loss))
    sentences = [say("The predictions are judged by {loss}, and not in money.", loss=loss_name)]
    if exposure:
        sentences.append(
            say("Each is a rate for one unit of {exposure}, and is weighted by it.", exposure=say.quote(exposure))
        )
    return join_sentences(*sentences)


def _limit_sentences(study: Study, say: Translator) -> list[str]:
    """Return the capacity limits: how many cases can be flagged or reviewed, and whether that holds in each batch."""
    batches = study.assumptions.batches
    sentences = []
    for limit_name, share in study.assumptions.limits.items():
        if batches and limit_name in batches.places:
            sentences.append(say(_LIMIT_AS_COUNT[limit_name], cases=say.row_count(batches.places[limit_name])))
        elif batches and batches.every and limit_name in batches.counts:
            cases_per_batch = say.per_period(say.row_count(batches.counts[limit_name]), batches.every)
            sentences.append(say(_LIMIT_AS_COUNT[limit_name], cases=cases_per_batch))
        else:
            sentences.append(say(_LIMIT_AS_SHARE[limit_name], share=say.share(share)))
    if batches:
        sentences.append(
            say("That holds {in_each_batch}, not just on average.", in_each_batch=batch_phrase(batches, say))
        )
    return sentences


def describe_reservations(study: Study, say: Translator, *, option_names: Collection[str | None]) -> list[str]:
    """Return the sentences that qualify the figures although no check was raised.

    Those on the named options come first, and then those on the study as a whole.
    """
    names = [name for name in study.options if name in option_names]
    sentences = _describe_training_elsewhere(names, study, say)
    for name in names:
        sentences += _option_reservations(name, study, say)
    sentences += filter(None, say.presenter.reservations(study, say))
    share_answered = study.assumptions.share_answered
    if study.assumptions.volume and share_answered < 1:
        sentences.append(
            say("Only the {share} of the {units} that have a score are counted.", share=say.share(share_answered))
        )
    return sentences + _interval_reservations(study, say)


def _describe_training_elsewhere(names: list[str], study: Study, say: Translator) -> list[str]:
    """Return one sentence on all of these options that are models which were not fitted here, if there are any."""
    sources = {name: study.options[name].source for name in names}
    trained_elsewhere = [
        name for name, source in sources.items() if source == "file" or (source == "column" and name in study.models)
    ]
    # A forecast's own account of its test states this assumption.
    if not trained_elsewhere or study.forecast:
        return []
    sentence = say.plural(
        "We assume that {models} was not trained on these {units}. If it was, the test flatters it.",
        "We assume that {models} were not trained on these {units}. If they were, the test flatters them.",
        len(trained_elsewhere),
        models=say.quoted_labels(trained_elsewhere),
    )
    return [sentence]


def _option_reservations(name: str, study: Study, say: Translator) -> list[str]:
    option = study.options[name]
    model = say.quoted_label(name)
    sentences = []

    sensitive_columns = [
        column for column in option.reads if names_a_protected_trait(column) or column in study.method.protected
    ]
    if sensitive_columns:
        columns = say.short_list(map(say.quote, sensitive_columns))
        sentences.append(
            say("{model} uses {columns} to decide, which may be unlawful or unfair.", model=model, columns=columns)
        )

    n_unknown_labels = study.rows.strays.get(name)
    if n_unknown_labels:
        if option.fallback:
            message = N_("In {n} rows {model} gave an answer that is none of the classes. Its fallback decides those.")
        else:
            message = N_("In {n} rows {model} gave an answer that is none of the classes. Those count as wrong.")
        sentences.append(say(message, model=model, n=say.count(n_unknown_labels)))

    if option.saved_under:
        message = N_(
            "{model} was saved under scikit-learn {version}, and may predict differently under the version used here."
        )
        sentences.append(say(message, model=model, version=option.saved_under))
    return sentences


def _interval_reservations(study: Study, say: Translator) -> list[str]:
    """Return the reasons why the interval of the headline saving is not exact."""
    verdict = study.deciding_verdict
    method = study.method
    sentences = []
    if verdict.capped:
        sentences.append(say("One test period saved far more than the rest, so the low end of the range discounts it."))
    ignores_changes = method.too_few_dates and not verdict.over_time
    if ignores_changes:
        sentences.append(
            say("The test has only one or two dates, so the range does not cover changes from one period to the next.")
        )
    # Without groups, the sentence on the dates has already given the reason.
    if verdict.approximate and (method.group or not ignores_changes):
        sentences.append(say("The ranges are approximate, because the test has few independent groups or dates."))
    return sentences
