"""The static index.html of a report's archive."""

from collections.abc import Collection, Sequence

from report.render.environment import environment, stylesheet
from report.render.formats import printable
from report.render.summary import covered, report_title, study_title
from report.render.voice import Voice, later
from report.render.wording.verdict import badge, deciding, headline
from report.results.base import Language
from report.results.report import Results

_FILES = {
    "summary.pdf": later("Summary (PDF)"),
    "report.pdf": later("Report (PDF)"),
    "report.html": later("Report (HTML)"),
    "tables.xlsx": later("Tables (Excel)"),
    "results.json": later("Results (JSON)"),
}


def index_page(entries: Sequence[tuple[Results, Collection[str]]], language: Language) -> str:
    """`entries` holds each build's results and the names of its files, oldest first. The page starts with the last."""
    builds = [_build(results, files, Voice(language, results.currency)) for results, files in reversed(entries)]
    say = Voice(language, entries[-1][0].currency if entries else "EUR")
    title = report_title(entries[-1][0], say) if entries else say("The reports so far")
    template = environment().get_template("index.html")
    return printable(template.render(title=title, builds=builds, say=say, css=stylesheet("base", "screen")))


def _build(results: Results, files: Collection[str], say: Voice) -> dict[str, object]:
    return {
        "id": results.build,
        "date": say.day(results.built.date()),
        "gates_passed": all(gate.passed for gate in results.gates),
        "links": [(name, say(label)) for name, label in _FILES.items() if name in files],
        "studies": [
            {
                "title": study_title(study_id, study, say),
                "outcome": deciding(study).standing,
                "badge": badge(study, say),
                "headline": headline(study, say.about(study)),
                "covers": covered(study, say.about(study)),
            }
            for study_id, study in results.studies.items()
        ],
    }
