"""Pages that list several builds: the index.html of a report's archive, and the overview of many reports."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from report.language import N_, TaskLookup, Translator, join_sentences, replace_control_characters
from report.render.environment import document_css, template_environment
from report.render.overview import Overview, OverviewLine, build_overview, colour_key, overview_line
from report.render.sections.history import describe_build_changes
from report.render.titles import build_stamp, describe_coverage, report_title, study_title
from report.results import PastBuild, Results

_FILE_LABELS = {
    "summary.pdf": N_("Summary (PDF)"),
    "report.pdf": N_("Report (PDF)"),
    "report.html": N_("Report (HTML)"),
    "tables.xlsx": N_("Tables (Excel)"),
    "results.json": N_("Results (JSON)"),
}


@dataclass(frozen=True)
class ListedBuild:
    """What the archive's index needs to know of one build."""

    results: Results
    files: Collection[str]
    """The names of the files in the build's folder."""
    studies: Mapping[str, PastBuild]
    """The record of each study, by id, that the next build is compared with."""


@dataclass(frozen=True)
class ListingGroup:
    """A section of a listing page: the lines of some studies under one heading."""

    heading: str
    overview: Overview
    notes: Sequence[str] = ()
    links: Sequence[tuple[str, str]] = ()
    """The URL and the label of each link."""


def render_listing_page(
    title: str,
    kicker: str,
    groups: Sequence[ListingGroup],
    say: Translator,
    *,
    confidentiality: str = "",
    screen: bool = True,
) -> str:
    """Return the HTML of a listing, for the screen or else for print. `kicker` is the small line above the title."""
    template = template_environment().get_template("listing.html")
    html = template.render(
        css=document_css(screen=screen),
        title=title,
        kicker=kicker,
        groups=groups,
        colour_key=colour_key((line for group in groups for line in group.overview.lines), say),
        say=say,
        confidentiality=confidentiality,
        screen=screen,
    )
    return replace_control_characters(html)


def linked_overview_lines(
    results: Results, files: Collection[str], folder_url: str, say: Translator, task_of: TaskLookup
) -> dict[str, OverviewLine]:
    """Return the overview line of each study of a build, by id, with a link to its decision page.

    `folder_url` leads from the listing to the build's folder, and `files` are the names of the files in there.
    """
    say = say.for_build(results)
    lines = {}
    for number, (study_id, study) in enumerate(results.studies.items(), 1):
        link = f"{folder_url}/{_decision_page_url(files, number)}"
        lines[study_id] = overview_line(study_id, results, say.for_study(study, task_of(study)), link)
    return lines


def _decision_page_url(files: Collection[str], study_number: int) -> str:
    """Return the relative URL of a study's decision page in the best document that the build has."""
    for document in ("report.html", "report.pdf"):
        if document in files:
            return f"{document}#s{study_number}"
    return "results.json"


def render_index_page(builds: Sequence[ListedBuild], say: Translator, task_of: TaskLookup) -> str:
    """Return an archive's index.html. `builds` come oldest first, and the page lists them newest first."""
    groups = []
    previous_build = None
    for build in builds:
        groups.append(_group_for_build(build, previous_build, say, task_of))
        previous_build = build
    kicker = say("The reports so far")
    title = report_title(builds[-1].results, say) if builds else kicker
    return render_listing_page(title, kicker, groups[::-1], say)


def _group_for_build(
    build: ListedBuild, previous_build: ListedBuild | None, say: Translator, task_of: TaskLookup
) -> ListingGroup:
    results = build.results
    say = say.for_build(results)
    notes = [
        _study_note(study_id, build, previous_build, say.for_study(study, task_of(study)))
        for study_id, study in results.studies.items()
    ]
    lines = linked_overview_lines(results, build.files, quote(results.build), say, task_of)
    links = [
        (f"{quote(results.build)}/{name}", say(label)) for name, label in _FILE_LABELS.items() if name in build.files
    ]
    return ListingGroup(build_stamp(results, say), build_overview(lines.values(), say), notes, links)


def _study_note(study_id: str, build: ListedBuild, previous_build: ListedBuild | None, say: Translator) -> str:
    """Return what a study was tested on, and what has changed in it since the previous build."""
    study = build.results.studies[study_id]
    sentences: list[str | None] = []
    if len(build.results.studies) > 1:
        sentences.append(f"{study_title(study_id, study, say)}:")
    sentences.append(describe_coverage(study, say) + ".")
    if previous_build and study_id in previous_build.studies:
        sentences.extend(describe_build_changes(previous_build.studies[study_id], build.studies[study_id], say))
    return join_sentences(*sentences)
