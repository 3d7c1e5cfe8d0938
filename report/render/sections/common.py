"""Table columns, chart axes and names that several sections use."""

import math
from collections.abc import Iterable, Sequence

from report.language import Translator
from report.render.charts.plots import Axis
from report.render.parts import Column, Value
from report.render.wording.assumptions import cost_name
from report.results import Metrics, Policy, Study


def all_metric_keys(metric_sets: Iterable[Metrics]) -> list[str]:
    """Return every key that occurs in any of the sets of metrics, in the order in which they are first seen."""
    return list(dict.fromkeys(key for metrics in metric_sets for key in metrics))


def subject_and_baseline(study: Study) -> tuple[str, str]:
    """Return the ids of the study's subject and of the baseline that its saving is measured against."""
    return study.subject, study.subject_verdict.against


def subject_and_baseline_names(study: Study, say: Translator) -> dict[str, str]:
    """Return the quoted names of the subject and its baseline, to fill `{model}` and `{baseline}` in a message."""
    subject, baseline = subject_and_baseline(study)
    return {"model": say.quoted_label(subject), "baseline": say.quoted_label(baseline)}


def policy_columns(study: Study, say: Translator) -> list[Column]:
    """Return the table columns in which the study's task shows a policy, such as one for the threshold."""
    subject_policy = study.options[study.subject].policy
    cells_by_title = say.presenter.policy_cells(subject_policy, study, say)
    return [Column(title, "exact") for title in cells_by_title]


def policy_values(policy: Policy | None, study: Study, say: Translator) -> list[Value]:
    """Return the cells that go under `policy_columns` for a policy. They are blank for None."""
    if not policy:
        return [None] * len(policy_columns(study, say))
    return list(say.presenter.policy_cells(policy, study, say).values())


def assumption_name(key: str, assumed: float, say: Translator) -> str:
    """Return the name of a cost or rate, for a table that prints its size without a sign.

    The config writes a gain as a negative cost, so the name of such a cost says that it is a gain.
    """
    name = cost_name(key, say)
    return say("{name} (gain)", name=name) if assumed < 0 else name


def share_axis(title: str, say: Translator, *, whole_range: bool = True) -> Axis:
    """Return an axis of percentages from 0 to 100% or, without `whole_range`, from 0 to where the data ends."""
    return Axis(title, say.share, limits=(0, 1) if whole_range else None, include_zero=True)


def number_axis(title: str, say: Translator, *, zero: bool = False) -> Axis:
    """Return an axis of plain numbers. With `zero`, its range includes 0."""

    def format_tick(tick: float) -> str:
        # A tick is a round number already, so all its digits are kept: three would make 1.002 and 1.004 look alike.
        decimal_digits = f"{tick:.10f}".rstrip("0").partition(".")[2]
        return say.number(tick, len(decimal_digits))

    return Axis(title, format_tick, include_zero=zero)


def cost_axis(title: str, say: Translator, *, unit: str = "") -> Axis:
    """Return an axis of amounts that includes 0. Its title ends in `unit`, by default that of the headline saving."""
    return number_axis(f"{title} ({unit or say.money_unit})", say, zero=True)


def labelled_axis(title: str, labels: Sequence[str], *, max_labels: int = 5, inset: float = 0.6) -> Axis:
    """Return an axis that puts `labels` at the positions 0, 1, 2 and so on.

    Only a few are printed, evenly spaced and ending with the last. `inset` is the margin at each end, in positions.
    """
    step = max(1, math.ceil(len(labels) / max_labels))
    last_position = len(labels) - 1
    ticks = range(last_position % step, len(labels), step)
    return Axis(title, lambda tick: labels[round(tick)], limits=(-inset, last_position + inset), ticks=ticks)


def describe_tuning_rows(study: Study, say: Translator) -> str:
    """Return a sentence that says which rows the policy was chosen on, for a chart or table of those rows."""
    cases = say.row_count(study.tuned_rows)
    if study.tuned_on != "development":
        return say("Measured on the test data ({cases}).", cases=cases)
    if study.options[study.subject].source == "estimator":
        return say("Measured on the validation folds ({cases}), not on the test data.", cases=cases)
    return say("Measured on the training data ({cases}), not on the test data.", cases=cases)


def tuning_unit(study: Study, say: Translator) -> str:
    """Return the unit of the amounts that were measured on the rows that the policy was chosen on."""
    return say.development_money_unit if study.tuned_on == "development" else say.money_unit
