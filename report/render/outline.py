"""The whole report as chapters of sections, before it is HTML, PDF or a workbook."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from report.render.formats import one_line
from report.render.parts import Chart, ReportTable, Section, exhibits
from report.render.sections import (
    appendix,
    checks,
    classes,
    forecast,
    history,
    method,
    numbers,
    options,
    periods,
    policy,
    scores,
    segments,
    what_if,
)
from report.render.summary import Summary, covered, report_title, stamp, study_title, summaries
from report.render.voice import Voice
from report.results.base import Language
from report.results.report import Results
from report.results.study import Study

_OF_KIND: dict[str, tuple[Callable[[Study, Voice], Section | None], ...]] = {
    "two_classes": (policy.policy, classes.errors, scores.scores),
    "several_classes": (classes.errors, scores.drivers),
    "regression": (numbers.errors, numbers.margins, scores.drivers),
    "forecast": (forecast.over_time, numbers.errors, numbers.margins, scores.drivers),
}


@dataclass(frozen=True)
class Chapter:
    title: str
    covers: str
    say: Voice
    sections: list[Section]
    study_id: str | None = None
    """None for the appendix."""


@dataclass(frozen=True)
class Outline:
    results: Results
    say: Voice
    title: str
    organisation: str
    confidentiality: str
    stamp: str
    summaries: list[Summary]
    chapters: list[Chapter]
    numbers: dict[ReportTable | Chart, int]
    """Tables and charts are counted apart. Tables that only the workbook has come after the printed ones."""


def outline_of(results: Results, language: Language) -> Outline:
    say = Voice(language, results.currency)
    chapters = [_chapter(study_id, results, say.about(study)) for study_id, study in results.studies.items()]
    chapters.append(Chapter(say("Appendix"), "", say, [appendix.glossary(results, say), appendix.audit(results, say)]))
    return Outline(
        results=results,
        say=say,
        title=report_title(results, say),
        organisation=one_line(say.text(results.style.organisation)),
        confidentiality=one_line(say.text(results.style.confidentiality)),
        stamp=stamp(results, say),
        summaries=summaries(results, say),
        chapters=chapters,
        numbers=_numbers(chapters),
    )


def _chapter(study_id: str, results: Results, say: Voice) -> Chapter:
    study = results.studies[study_id]
    sections = [
        options.side_by_side(study, say),
        history.since_last_report(results.history.get(study_id), study, say),
        periods.by_period(study, say),
        *(build(study, say) for build in _OF_KIND[study.kind]),
        what_if.other_costs(study, say),
        segments.burdens(study, say),
        checks.checks(study, [gate for gate in results.gates if gate.study == study_id], say),
        method.as_applied(study, say),
    ]
    return Chapter(study_title(study_id, study, say), covered(study, say), say, list(filter(None, sections)), study_id)


def _numbers(chapters: list[Chapter]) -> dict[ReportTable | Chart, int]:
    parts = (part for chapter in chapters for section in chapter.sections for part in section.parts)
    found = [exhibit for exhibit, _ in exhibits(parts)]
    counts: Counter[str] = Counter()
    numbered = {}
    for exhibit in sorted(found, key=lambda exhibit: isinstance(exhibit, ReportTable) and not exhibit.most):
        counts[exhibit.kind] += 1
        numbered[exhibit] = counts[exhibit.kind]
    return numbered
