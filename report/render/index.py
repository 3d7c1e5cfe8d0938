"""The static index.html of a report's archive."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from report.render.environment import environment, stylesheet
from report.render.sections.history import changed_assumptions, past_saving
from report.render.summary import covered, report_title, study_title
from report.render.wording.verdict import badge, headline, tone
from report.results import Language, PastBuild, Results
from report.words import KindOf, Voice, joined, later, printable

_FILES = {
    "summary.pdf": later("Summary (PDF)"),
    "report.pdf": later("Report (PDF)"),
    "report.html": later("Report (HTML)"),
    "tables.xlsx": later("Tables (Excel)"),
    "results.json": later("Results (JSON)"),
}


@dataclass(frozen=True)
class Listed:
    results: Results
    files: Collection[str]
    studies: Mapping[str, PastBuild]


def index_page(entries: Sequence[Listed], language: Language, kind_of: KindOf) -> str:
    """`entries` are oldest first. The page starts with the last."""
    builds = [
        _build(entry, before, Voice.of(entry.results, language), kind_of)
        for before, entry in pairwise([None, *entries])
        if entry
    ]
    say = Voice(language, "EUR")
    title = report_title(entries[-1].results, say) if entries else say("The reports so far")
    template = environment().get_template("index.html")
    return printable(template.render(title=title, builds=builds[::-1], say=say, css=stylesheet("base", "screen")))


def _build(entry: Listed, before: Listed | None, say: Voice, kind_of: KindOf) -> dict[str, object]:
    results = entry.results
    voices = {study_id: say.about(study, kind_of(study)) for study_id, study in results.studies.items()}
    return {
        "id": results.build,
        "date": say.day(results.built.date()),
        "gates_passed": all(gate.passed for gate in results.gates),
        "links": [(name, say(label)) for name, label in _FILES.items() if name in entry.files],
        "studies": [
            {
                "title": study_title(study_id, study, say),
                "tone": tone(study.advice),
                "badge": badge(study.advice, say),
                "headline": headline(study, voices[study_id]),
                "covers": covered(study, voices[study_id]),
                "note": _note(
                    entry.studies[study_id], before.studies.get(study_id) if before else None, voices[study_id]
                ),
            }
            for study_id, study in results.studies.items()
        ],
    }


def _note(now: PastBuild, before: PastBuild | None, say: Voice) -> str:
    saving = past_saving(now, say)
    option = say.study and (say.study.advice.option or say.study.deciding.model)
    return joined(
        saving and say("Saving measured for {model}: {saving}.", model=say.name(option or ""), saving=saving),
        changed_assumptions(before, now, say) if before else None,
    )
