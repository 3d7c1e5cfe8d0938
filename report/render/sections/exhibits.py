"""The section with the charts, tables and texts that the user's own code made."""

from report.language import Notation, Translator
from report.render.charts.plots import Picture
from report.render.parts import Chart, Column, Paragraph, Part, ReportTable, Row, Section, make_section
from report.results import Study
from report.results.extensions import OwnColumn, OwnExhibit


def exhibits_section(study: Study, say: Translator) -> Section | None:
    """Return the section of the config's `exhibits`, if it has any."""
    if not study.exhibits:
        return None
    introduction = say(
        "The author’s own code made what follows, from the test data and the decisions of {model}.",
        model=say.quoted_label(study.default_option),
    )
    parts = [_to_part(exhibit, say) for exhibit in study.exhibits]
    return make_section(say("The author’s own analyses"), Paragraph(introduction), *parts)


def _to_part(exhibit: OwnExhibit, say: Translator) -> Part:
    title = say.display_name(exhibit.title)
    if picture := exhibit.picture:
        return Chart(title, Picture(picture.file, picture.width, picture.height), "; ".join(picture.labels))
    if exhibit.table and exhibit.table[0].values:
        columns = [Column(column.title, _notation(column)) for column in exhibit.table]
        rows = [Row(values) for values in zip(*(column.values for column in exhibit.table), strict=True)]
        return ReportTable(title, columns, rows)
    return Paragraph(exhibit.text or say("There is nothing to show."), f"{title}.", "quote")


def _notation(column: OwnColumn) -> Notation:
    return "text" if any(isinstance(value, str) for value in column.values) else "number"
