"""What the figures take for granted, and what qualifies them."""

from report.render.parts import joined
from report.render.voice import Voice, kind_of, later
from report.results.codes import FindingCode
from report.results.insight import Price
from report.results.study import Batches, Study

COST_NAMES = {
    "false_positive": later("False alarm"),
    "false_negative": later("Miss"),
    "true_positive": later("Acting on a positive"),
    "true_negative": later("Passing a negative"),
    "action": later("Each action"),
    "review": later("Review"),
    "over": later("Each unit too high"),
    "under": later("Each unit too low"),
    "outcome": later("Each unit of the outcome"),
    "formula": later("Cost of an error"),
    "limits.flagged": later("Limit on flagging"),
    "limits.reviewed": later("Limit on reviews"),
    "extra_cost": later("Extra cost"),
    "volume": later("Volume"),
    "success_rate": later("Share of actions that work"),
    "review_accuracy": later("Share of reviews that are right"),
}
_LIMITS = {
    "flagged": (later("At most {share} of the {units} can be flagged."), later("At most {cases} can be flagged.")),
    "reviewed": (later("At most {share} of the {units} can be reviewed."), later("At most {cases} can be reviewed.")),
}
_BATCHES = {
    "day": later("in each day"),
    "week": later("in each week"),
    "month": later("in each month"),
    "quarter": later("in each quarter"),
    "year": later("in each year"),
    None: later("for each value of {column}"),
}
SHARES = ("success_rate", "review_accuracy")
ABOUT_THE_FIT: tuple[FindingCode, ...] = ("unstable", "calibration", "overfit", "accuracy_misleads")
# Among warnings, those that put the saving itself in doubt come first.
_GRAVEST_FIRST: tuple[FindingCode, ...] = (
    "target_leak",
    "unknown_to_model",
    "outcomes_unseen",
    "outcomes_changed",
    "periods_missing",
    "not_random",
    "score_inverted",
    "labels_late",
    "duplicate_rows",
    "group_overlap",
    "time_ignored",
    "hindsight",
    "test_reused",
    "no_costs",
    "few_cases",
    "drift",
    "money_left",
    "cost_sensitive",
    "segment_burden",
    "rows_dropped",
    *ABOUT_THE_FIT,
)


def price(cost: Price, say: Voice) -> str:
    return say("{amount} on average", amount=say.cost(cost.mean)) if cost.expression else say.cost(cost.mean)


def positive(study: Study, say: Voice) -> str:
    """`“returned = yes”`."""
    return say.quote(f"{say.called(study.target)} = {say.called(study.classes[-1])}")


def assumed(study: Study, say: Voice) -> str:
    """The costs, the success rate, the limits and the prevalence, in sentences."""
    given = study.assumptions
    return joined(
        kind_of(study).telling.costs(study, say) if given.priced else _unpriced(study, say),
        *_limits(study, say),
        None
        if given.prevalence is None
        else say(
            "The real rate of {positive} is taken to be {share}, and the figures are weighted to match.",
            positive=positive(study, say),
            share=say.share(given.prevalence),
        ),
    )


def each_batch(batches: Batches, say: Voice) -> str:
    return say(_BATCHES[batches.every], column=say.quote(batches.column))


def _limits(study: Study, say: Voice) -> list[str]:
    batches, sentences = study.assumptions.batches, []
    for key, share in study.assumptions.limits.items():
        as_share, as_count = _LIMITS[key]
        if batches and batches.every and key in batches.counts:
            sentences.append(say(as_count, cases=say.rate(say.cases(batches.counts[key]), batches.every)))
        else:
            sentences.append(say(as_share, share=say.share(share)))
    if batches:
        sentences.append(
            say("That holds {in_each_batch}, not just on average.", in_each_batch=each_batch(batches, say))
        )
    return sentences


def _unpriced(study: Study, say: Voice) -> str:
    if kind_of(study).classifies:
        return say("No costs were given: every error counts as 1.")
    return say("No costs were given: every error counts by its size.")


def prices(study: Study, say: Voice) -> dict[str, str]:
    return {key: price(cost, say) for key, cost in study.assumptions.costs.items()}


def listed_costs(study: Study, say: Voice) -> str:
    """For a kind that has no sentences of its own."""
    return joined(*(f"{say(COST_NAMES.get(key, key))}: {cost}." for key, cost in prices(study, say).items()))


def raised(study: Study) -> list[FindingCode]:
    """The findings that are not clear, gravest first."""
    ranks = {"failed": 0, "accepted": 1, "warning": 2}
    order = {code: place for place, code in enumerate(_GRAVEST_FIRST)}
    codes = [code for code, finding in study.findings.items() if finding.status in ranks]
    return sorted(codes, key=lambda code: (ranks[study.findings[code].status], order.get(code, len(order))))


def reservations(study: Study, say: Voice) -> list[str]:
    """What qualifies the verdict without being a finding."""
    verdict, sentences = study.subject_verdict, []
    if study.options[study.subject].source == "file":
        sentences.append(
            say(
                "{model} was trained on unknown data. If that included the {units} tested, the result flatters it.",
                model=say.name(study.subject),
            )
        )
    if study.assumptions.acted and kind_of(study).classifies:
        sentences.append(
            say(
                "The result rests on the assumed success rate of {share}: the outcomes that acting prevented cannot "
                "be seen, and are estimated from it.",
                share=say.share(study.assumptions.success_rate),
            )
        )
    if verdict.approximate:
        sentences.append(say("The ranges are approximate, because the test has few independent groups or dates."))
    return sentences
