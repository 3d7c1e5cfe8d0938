"""How many rows get a decision, and how many may, in words for the decision page."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from report.language import N_, Translator, decimal_places
from report.render.parts import numeric_value
from report.render.wording.assumptions import batch_phrase
from report.render.wording.metrics import format_whole_percent
from report.render.wording.verdict import has_broken_data
from report.results import LimitName, Option, Study

# These are judgements: rounding anything smaller to a whole number would distort it.
_MIN_WHOLE_COUNT = 10
_MIN_WHOLE_PERCENT = 2
_LIMIT_INSTRUCTIONS = {"flagged": N_("Flag at most {amount}."), "reviewed": N_("Review at most {amount}.")}


def format_workload_cell(share: float, study: Study, say: Translator) -> str:
    """Return a share of the rows for a table: as a count at the config's volume, or else as a percentage."""
    volume = study.assumptions.volume
    if not volume:
        return format_whole_percent(share, say)
    n_rows = share * volume.count
    if n_rows >= _MIN_WHOLE_COUNT:
        return say.count(n_rows)
    return say.number(round(n_rows, decimal_places(n_rows, 2)))


def format_workload(share: float, study: Study, say: Translator) -> str:
    """Return a share of the rows for a sentence: "240 a day" at the config's volume, or else "8% of the orders"."""
    amount = format_workload_cell(share, study, say)
    if volume := study.assumptions.volume:
        return say.per_period(amount, volume.per)
    return say("{share} of the {units}", share=amount)


def format_workload_with_noun(share: float, study: Study, say: Translator) -> str:
    """Return a share of the rows as the object of a verb: "240 orders a day", or else "8% of the orders"."""
    volume = study.assumptions.volume
    if not volume:
        return format_workload(share, study, say)
    n_rows = share * volume.count
    rounded = round(n_rows) if n_rows >= _MIN_WHOLE_COUNT else round(n_rows, decimal_places(n_rows, 2))
    return say.per_period(say.row_count(rounded), volume.per)


def qualify_workload(amount: str, option: Option, study: Study, say: Translator) -> str:
    """Return the count for a box of the rule, with a note if it is not simply that of the box's rows today."""
    if has_broken_data(study.advice):
        return say("{amount} (counted before the data changed)", amount=amount)
    if option.fallback and option.fallback.rows:
        fallback = say.quoted_label(option.fallback.baseline)
        return say("{amount}, including any left to {baseline}", amount=amount, baseline=fallback)
    return amount


def round_together(shares: Sequence[float], study: Study) -> list[float]:
    """Return the shares, rounded as they will be printed, but so that they add up as they do unrounded.

    The first is rounded on its own, then the sum of the first two, and so on. If any is too small for that, they are
    all returned as they are.
    """
    volume = study.assumptions.volume
    whole, min_size = (volume.count, _MIN_WHOLE_COUNT) if volume else (100, _MIN_WHOLE_PERCENT)
    if any(0 < share * whole < min_size for share in shares):
        return list(shares)
    running_totals = [round(total * whole) for total in accumulate(shares, initial=0.0)]
    return [(after - before) / whole for before, after in pairwise(running_totals)]


def limit_instructions(study: Study, say: Translator, *, kinds: tuple[LimitName, ...]) -> list[str]:
    """Return an instruction such as "Flag at most 200 a day." for each of these kinds of limit that the study has."""
    limits = study.assumptions.limits
    places = study.assumptions.batches.places if study.assumptions.batches else {}
    return [
        say(_LIMIT_INSTRUCTIONS[kind], amount=_format_limit(kind, study, say))
        for kind in kinds
        if limits.get(kind, 1) < 1 or kind in places
    ]


def _format_limit(kind: LimitName, study: Study, say: Translator) -> str:
    share = study.assumptions.limits[kind]
    batches = study.assumptions.batches
    if not batches:
        if study.assumptions.volume:
            return format_workload(share, study, say)
        return say("{share} of the {units}", share=say.share(share))
    if kind in batches.places:
        return f"{say.row_count(batches.places[kind])} {batch_phrase(batches, say)}"
    if batches.every and kind in batches.counts:
        return say.per_period(say.row_count(batches.counts[kind]), batches.every)
    return say(
        "{share} of the {units} {in_each_batch}", share=say.share(share), in_each_batch=batch_phrase(batches, say)
    )


def count_reviewed(option: Option) -> float:
    """Return the number of test rows that an option sends to review. It reads no `zones`, which the index lacks."""
    return numeric_value(option.test.get("reviewed")) or 0
