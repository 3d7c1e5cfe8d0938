"""The content of the whole report as chapters of sections, before it becomes HTML, a PDF or a workbook."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from report.config.report import SECTION_KEYS
from report.language import TaskLookup, Translator, one_line
from report.render.parts import Exhibit, Facts, Part, Section, iter_exhibits
from report.render.presenter import SectionBuilder
from report.render.sections import (
    appendix,
    change,
    checks,
    exhibits,
    history,
    learning_curve,
    method,
    options,
    outlook,
    over_time,
    periods,
    profile,
    segments,
    weak_spots,
    what_if,
)
from report.render.summary import Summary, build_summary
from report.render.titles import build_stamp, describe_coverage, join_with_dots, study_title
from report.results import Language, Results, Study
from report.results.scale import scale_study_to_headline


@dataclass(frozen=True)
class Chapter:
    """The sections about one study, or those of the appendix."""

    title: str
    coverage: str
    """A line that says which rows the study was tested on."""
    say: Translator
    sections: list[Section]
    study_id: str | None = None
    """The appendix has none."""

    @property
    def parts(self) -> list[Part]:
        """The parts of all the sections, in reading order."""
        return [part for section in self.sections for part in section.parts]


@dataclass(frozen=True)
class Outline:
    """Everything that the report says, in one language."""

    results: Results
    say: Translator
    title: str
    organisation: str
    confidentiality: str
    stamp: str
    """The date and the id of the build."""
    kicker: str
    """The small line above the title, with the organisation and the date."""
    summary: Summary
    chapters: list[Chapter]
    """A chapter for each study, and then the appendix."""
    sign_off: Facts
    exhibit_numbers: dict[Exhibit, int]
    """The number in each printed exhibit's caption, as in "Table 3"."""


def build_outline(results: Results, task_of: TaskLookup, language: Language, files: Collection[str] = ()) -> Outline:
    """Return the outline of a report. `files` are those beside the document, which its text may point to."""
    say = Translator.for_results(results, language, files)
    translators = {study_id: say.for_study(study, task_of(study)) for study_id, study in results.studies.items()}
    chapters = [
        build_chapter(study_id, scale_study_to_headline(study), results, translators[study_id])
        for study_id, study in results.studies.items()
    ]
    appendix_sections = [appendix.glossary_section(translators, say), appendix.audit_section(results, say)]
    chapters.append(Chapter(say("Appendix"), "", say, appendix_sections))
    summary = build_summary(results, task_of, language)
    organisation = one_line(say.user_text(results.style.organisation))
    return Outline(
        results=results,
        say=say,
        title=summary.title,
        organisation=organisation,
        confidentiality=one_line(say.user_text(results.style.confidentiality)),
        stamp=build_stamp(results, say),
        kicker=join_with_dots(organisation, say.long_date(results.built.date())),
        summary=summary,
        chapters=chapters,
        sign_off=appendix.sign_off_facts(results, translators, say),
        exhibit_numbers=_number_exhibits(chapters),
    )


def build_chapter(study_id: str, study: Study, results: Results, say: Translator) -> Chapter:
    """Return a study's chapter, with those of the config's sections that the study has results for."""
    builders = _section_builders(study_id, results, say)
    section_keys = SECTION_KEYS if results.style.sections is None else results.style.sections
    sections = []
    for key in section_keys:
        section = builders[key](study, say) if key in builders else None
        if section:
            sections.append(replace(section, key=key))

    # A warning that the figures cannot be trusted must come before any of them. The section `options` has its own.
    if sections and sections[0].key != "options":
        warning = options.failed_check_warning(study, say)
        if warning:
            sections[0] = replace(sections[0], parts=[warning, *sections[0].parts])
    return Chapter(study_title(study_id, study, say), describe_coverage(study, say), say, sections, study_id)


def _section_builders(study_id: str, results: Results, say: Translator) -> dict[str, SectionBuilder]:
    """Return the builders of the shared sections and of the task's own, by key."""
    gates = [gate for gate in results.gates if gate.study == study_id]
    return {
        "options": options.options_section,
        "history": partial(history.history_section, results.history.get(study_id)),
        "outlook": outlook.outlook_section,
        "over_time": over_time.over_time_section,
        "periods": periods.periods_section,
        "change": change.change_section,
        "profile": profile.profile_section,
        "importance": profile.importance_section,
        "learning_curve": learning_curve.learning_curve_section,
        "what_if": what_if.what_if_section,
        "weak_spots": weak_spots.weak_spots_section,
        "segments": segments.segments_section,
        "exhibits": exhibits.exhibits_section,
        "checks": lambda study, say: checks.checks_section(study, gates, say),
        "method": method.method_section,
        **say.presenter.sections(),
    }


def _number_exhibits(chapters: list[Chapter]) -> dict[Exhibit, int]:
    """Number the printed tables and the charts separately, in reading order."""
    printed_parts = [part for chapter in chapters for section in chapter.sections for part in section.printed_parts]
    counts: Counter[str] = Counter()
    numbers = {}
    for exhibit, _ in iter_exhibits(printed_parts):
        counts[exhibit.kind] += 1
        numbers[exhibit] = counts[exhibit.kind]
    return numbers
