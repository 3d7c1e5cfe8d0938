"""The section on weak spots: the segments in which a baseline is cheaper than the model."""

from report.language import Translator, capitalise
from report.render.parts import Column, ReportTable, Row, Section, Value, make_paragraph, make_section
from report.render.wording.weak_spots import describe_condition
from report.results import Study


def weak_spots_section(study: Study, say: Translator) -> Section | None:
    """Return the section with a table of weak spots for each option that has any."""
    spots = study.weak_spots
    if not spots:
        return None
    sentences = [say("A weak spot is a group of {units} on which a baseline is proven cheaper than the model.")]
    if any(spot.segment is None for spot in spots):
        sentences.append(
            say(
                "The data’s columns were searched, singly and in pairs. Each candidate was then confirmed and "
                "measured on test data that the search had not seen."
            )
        )
    if not all(spot.material for spot in spots):
        sentences.append(say("Only those in bold take a noticeable part of the saving."))
    models = dict.fromkeys(spot.model for spot in spots)
    tables = [_weak_spot_table(model, study, say) for model in models]
    return make_section(say("Weak spots"), make_paragraph(*sentences), *tables)


def _weak_spot_table(model: str, study: Study, say: Translator) -> ReportTable:
    columns = [
        Column(say("Where")),
        Column(say("{Units} tested"), "count"),
        Column(say("Cheaper there")),
        Column(say("Extra cost"), "cost", show_interval=True),
        Column(say("Condition"), is_printed=False),
    ]
    rows = []
    for spot in study.weak_spots:
        if spot.model == model:
            place = capitalise(describe_condition(spot, say))
            cells: list[Value] = [place, spot.rows, say.label(spot.baseline), spot.extra_cost, spot.condition]
            rows.append(Row(cells, strong=spot.material, subtitle=spot.condition))
    note = say("The expression under each weak spot picks its {units}, in the config key “where” or “segments”.")
    if len(rows) > 1:
        note += " " + say("Weak spots may overlap, so their costs do not add up.")
    return ReportTable(say("Weak spots of {model}", model=say.quoted_label(model)), columns, rows, note)
