"""The section on the errors in each segment.

A *segment* is a way of dividing the rows, such as by country, and a *group* is one of its parts. A group's *burdens*
are the metrics in which it does clearly worse than the other rows.
"""

from report.language import Translator
from report.render.parts import Column, ReportTable, Row, Section, make_paragraph, make_section
from report.render.sections.common import all_metric_keys, subject_and_baseline_names
from report.render.wording.metrics import metric_column, metric_name
from report.results import SegmentBin, SegmentGroup, Study

_METRIC_ORDER = (
    "flagged",
    "false_alarm_rate",
    "miss_rate",
    "auc",
    "error_rate",
    "mae",
    "bias",
    "actual_to_expected",
    "cost",
    "cost_per_row",
    "saving",
)
_METRICS_WITH_INTERVALS = ("false_alarm_rate", "miss_rate", "auc", "error_rate", "mae", "actual_to_expected")
# These limits are judgements, which keep the chapter short. The workbook has every segment and group.
_MAX_BURDEN_SENTENCES = 5
_MAX_PRINTED_GROUPS = 12
# Beyond so many, a segment is printed only if one of its groups has a burden.
_N_SEGMENTS_ALWAYS_PRINTED = 4


def segments_section(study: Study, say: Translator) -> Section | None:
    """Return the section that compares the groups of each segment. Segments with a burdened group come first."""
    if not study.segments:
        return None
    burdened_first = sorted(study.segments, key=lambda segment: not _has_burden(study.segments[segment]))
    tables = []
    for position, segment in enumerate(burdened_first):
        groups = study.segments[segment]
        printed = position < _N_SEGMENTS_ALWAYS_PRINTED or _has_burden(groups)
        tables.append(_segment_table(segment, groups, say, printed=printed))

    sentences = _summary_sentences(study, say)
    if not all(table.max_rows for table in tables):
        sentences.append(say("The tables of the other segments are in {file}.", file=say.full_tables_file))
    return make_section(say("Errors by segment"), make_paragraph(*sentences), *tables)


def group_name(group: SegmentBin, say: Translator) -> str:
    """Return the name of one group of a segment: its value, its range of numbers, or a note such as "(empty)"."""
    name = _plain_group_name(group, say)
    return say("{group} (with small groups)", group=name) if group.with_small_groups else name


def _plain_group_name(group: SegmentBin, say: Translator) -> str:
    if group.kind == "missing":
        return say("(empty)")
    if group.kind == "pooled":
        return say("(small groups, pooled)")
    if group.low is None or group.high is None:
        return say.display_name(group.label or "")
    low = say.number(group.low)
    high = say.number(group.high)
    return low if low == high else say("{low} to {high}", low=low, high=high)


def _has_burden(groups: list[SegmentGroup]) -> bool:
    return any(group.burdens for group in groups)


def _summary_sentences(study: Study, say: Translator) -> list[str]:
    """Return sentences on what is compared, the burdened groups, and any segment or trait that the model reads."""
    sentences = _burden_sentences(study, say)[:_MAX_BURDEN_SENTENCES]
    if sentences:
        sentences.append(say("Every group that does clearly worse is in bold."))
    else:
        sentences.append(say("No group has clearly more errors than the rest, once chance is allowed for."))
    for name, option in study.options.items():
        if option.reads and name in (study.subject, study.verdict.model):
            columns = say.short_list(map(say.quote, option.reads))
            sentences.append(
                say("The inputs of {model} include {columns}.", model=say.quoted_label(name), columns=columns)
            )
    introduction = say(
        "The tables show the errors of {model} in each group, and its saving against {baseline}.",
        **subject_and_baseline_names(study, say),
    )
    return [introduction, *sentences]


def _burden_sentences(study: Study, say: Translator) -> list[str]:
    """Return a sentence for each set of groups in a segment that have the same burdens."""
    names_by_burdens: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for segment, groups in study.segments.items():
        for group in groups:
            if group.burdens:
                name = say.quote(group_name(group, say))
                names_by_burdens.setdefault((segment, tuple(group.burdens)), []).append(name)
    return [
        say.plural(
            "In {segment}, the group {groups} does clearly worse than the rest on {metrics}.",
            "In {segment}, the groups {groups} do clearly worse than the rest on {metrics}.",
            len(names),
            segment=say.quote(segment),
            groups=say.short_list(names),
            metrics=say.join_list(say.quote(metric_name(key, say)) for key in burdens),
        )
        for (segment, burdens), names in names_by_burdens.items()
    ]


def _segment_table(segment: str, groups: list[SegmentGroup], say: Translator, *, printed: bool) -> ReportTable:
    """Return the metrics of a segment's groups, burdened ones in bold. Without `printed`, it is for the workbook."""
    available_keys = all_metric_keys(dict(group.figures) for group in groups)
    metric_keys = [key for key in _METRIC_ORDER if key in available_keys]
    # Two rates with their intervals leave no room on the page for the total cost.
    has_room_for_cost = sum(key in _METRICS_WITH_INTERVALS for key in metric_keys) < 2
    columns = [Column(say("Group")), Column(say("{Units} tested"), "count")]
    for key in metric_keys:
        has_interval = key in _METRICS_WITH_INTERVALS
        columns.append(metric_column(key, say, interval=has_interval, printed=key != "cost" or has_room_for_cost))

    if len(groups) > _MAX_PRINTED_GROUPS:
        # Burdened groups go first, so that they are not cut off.
        groups = sorted(groups, key=lambda group: not group.burdens)
    rows = []
    for group in groups:
        cells = [group.figures.get(key) for key in metric_keys]
        rows.append(Row([group_name(group, say), group.rows, *cells], strong=bool(group.burdens)))
    max_rows = _MAX_PRINTED_GROUPS if printed else 0
    return ReportTable(say("Errors by {segment}", segment=say.quote(segment)), columns, rows, max_rows=max_rows)
