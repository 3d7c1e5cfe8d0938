"""`model-report overview`: one list of the latest advice of every report under some folders."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import mode
from urllib.parse import quote

import numpy as np

from report.archive import integrity, layout, publish
from report.archive.manifest import Manifest
from report.errors import ArchiveError, InputError, NewerVersionError
from report.language import Translator, one_line
from report.portability import relative_if_possible
from report.render import documents
from report.render.index import ListingGroup, linked_overview_lines, render_listing_page
from report.render.overview import OverviewLine, Rank, add_alert, build_overview
from report.render.pdf_process import require_pango
from report.render.translations import choose_language
from report.render.wording.alerts import Alert
from report.results import Language, Results
from report.results.base import DAYS_PER_UNIT
from report.runtime import now
from report.tasks.registry import task_of

_BUILD_ID = re.compile(rb"[0-9]{4}-[0-9]{8}T[0-9]{6}Z")
_SECONDS_PER_DAY = 86_400

# The rule for an overdue report is this project's own. Its values are judgements, which trade noticing a stopped
# schedule early against false alarms on an uneven one.
_N_RECENT_BUILDS = 25
_MIN_GAP_DAYS = 1 / 48
"""Builds less than half an hour apart are someone trying things out, and say nothing of the schedule."""
_MEDIAN_GAP_FACTOR = 1.5
_LONG_GAP_QUANTILE = 0.85
"""The quantile that stands for a long but regular gap, such as a weekend or a long month."""
_LONG_GAP_FACTOR = 1.1
_MAX_PERIODS_WITHOUT_BUILD = 2


@dataclass(frozen=True)
class _LatestBuild:
    """A report's newest build, read from the archive."""

    folder: Path
    manifest: Manifest
    results: Results


def write_overview(folders: Sequence[Path], output: Path, language: Language | None = None) -> None:
    """Write overview.html and overview.pdf into `output`. The language defaults to that of most reports."""
    report_folders = list(dict.fromkeys(report for folder in folders for report in _find_reports(folder)))
    layout.refuse_inside_build(output)
    require_pango()
    latest_builds = {report_folder: _open_latest_build(report_folder) for report_folder in report_folders}
    readable_results = [build.results for build in latest_builds.values() if build]
    catalogues = [results.catalogue for results in readable_results]
    language, catalogue = choose_language(language or _commonest_language(readable_results), catalogues)
    say = Translator(language, "EUR", catalogue=catalogue)
    current_time = now()

    lines: list[OverviewLine] = []
    for report_folder, build in latest_builds.items():
        lines += _report_lines(report_folder, build, output, say)
    summary = build_overview(lines, say)
    groups = [ListingGroup(summary.headline, summary)]

    title = say("Our models")
    date = say.long_date(current_time.date())
    mark = _confidentiality_mark(readable_results, say)
    screen_page = render_listing_page(title, date, groups, say, confidentiality=mark, screen=True)
    print_page = render_listing_page(title, date, groups, say, confidentiality=mark, screen=False)
    with publish.explain_write_errors(output):
        output.mkdir(parents=True, exist_ok=True)
        (output / "overview.html").write_bytes(screen_page.encode())
        (output / "overview.pdf").write_bytes(documents.html_to_pdf(print_page, current_time))


def _commonest_language(all_results: Sequence[Results]) -> Language:
    if not all_results:
        return "en"
    return mode(results.language for results in all_results)


def _confidentiality_mark(all_results: Sequence[Results], say: Translator) -> str:
    """Return the reports' marks, such as "Internal", as one text. The overview repeats their numbers, so needs them."""
    marks = {one_line(say.user_text(results.style.confidentiality)) for results in all_results}
    return " · ".join(sorted(marks - {""}))


def _find_reports(folder: Path) -> list[Path]:
    """Return the folders of the reports under `folder`. If it is itself a build, return the report that it is of."""
    resolved = layout.resolve_latest(folder)
    is_latest_link = folder.name == layout.LATEST
    if layout.is_build(resolved) or (is_latest_link and layout.is_report(folder.parent)):
        return [resolved.parent]

    report_folders: list[Path] = []

    def add_unreadable(error: OSError) -> None:
        if isinstance(error, PermissionError):  # The folder may hold a report, so it gets a line.
            report_folders.append(Path(error.filename))

    for parent, subfolders, _ in os.walk(folder.resolve(), onerror=add_unreadable):
        # Changing the list in place tells `os.walk` where to descend, and in which order.
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and not layout.is_litter(name))
        if _is_or_was_report(Path(parent)):
            report_folders.append(Path(parent))
            subfolders.clear()
    if not report_folders:
        raise InputError(
            f"{folder} holds no build. Give an output folder, or a folder that has output folders under it."
        )
    return report_folders


def _is_or_was_report(folder: Path) -> bool:
    """Return whether `folder` has builds, or has what builds leave beside them: `latest`, or an index page."""
    if layout.is_report(folder) or layout.is_build(folder / layout.LATEST):
        return True
    index = folder / layout.INDEX
    return index.is_file() and bool(_BUILD_ID.search(index.read_bytes()))


def _open_latest_build(report_folder: Path) -> _LatestBuild | None:
    """Return a report's latest build, or None if it is missing, damaged or made by a later version.

    An older build is never returned in its place, since that would pass for the current state.
    """
    try:
        build_folders = layout.list_builds(report_folder)
        if not build_folders:
            return None
        newest = build_folders[-1]
        last_published_id = layout.latest_build_id(report_folder) or ""
        if layout.sequence_number(last_published_id) > layout.sequence_number(newest.name):
            return None  # The build that `latest` points to has been deleted.
        manifest, results = integrity.open_build(newest)
        for study in results.studies.values():
            task_of(study)  # This raises an error for a task that only a later version has.
    except (ArchiveError, NewerVersionError, OSError):
        return None
    return _LatestBuild(newest, manifest, results)


def _report_lines(
    report_folder: Path, build: _LatestBuild | None, output: Path, say: Translator
) -> Iterator[OverviewLine]:
    """Yield the overview's line for each study of a report, or a single line if its latest build is unreadable."""
    if build is None:
        advice = say("The latest report cannot be read. Ask the analyst to run “model-report verify”, which says why.")
        yield OverviewLine(report_folder.name, "bad", say("Unknown"), advice, Rank.UNREADABLE)
        return

    results = build.results
    folder = relative_if_possible(build.folder, output.resolve())
    folder_url = folder.as_uri() if folder.is_absolute() else quote(folder.as_posix())
    report_title = one_line(say.user_text(results.title)) or results.name
    is_overdue = _is_overdue(report_folder, results)
    for study_id, line in linked_overview_lines(results, build.manifest.files, folder_url, say, task_of).items():
        if len(results.studies) > 1:
            line = replace(line, title=f"{report_title}: {line.title}")
        elif not results.studies[study_id].title:
            line = replace(line, title=report_title)
        if is_overdue:
            line = add_alert(line, _overdue_alert(results, say))
        yield line


def _overdue_alert(results: Results, say: Translator) -> Alert:
    text = say("This report is overdue: it was last made on {date}.", date=say.long_date(results.built.date()))
    return Alert(text, next_step=say("Ask the analyst whether its schedule has stopped."))


def _is_overdue(report_folder: Path, results: Results) -> bool:
    """Return whether the latest build, whose `results` these are, is older than the report's schedule allows.

    The schedule is inferred from the gaps between recent builds. With fewer than two gaps, the allowance is
    `_MAX_PERIODS_WITHOUT_BUILD` times the longest period that a study reports by, taken as at least a month. A report
    with neither gaps nor periods is never overdue.
    """
    gaps = _days_between_builds(report_folder)
    age_days = (now() - results.built).total_seconds() / _SECONDS_PER_DAY
    if len(gaps) >= 2:
        median_gap = np.median(gaps)
        long_gap = np.quantile(gaps, _LONG_GAP_QUANTILE, method="higher")
        return bool(age_days > max(_MEDIAN_GAP_FACTOR * median_gap, _LONG_GAP_FACTOR * long_gap))

    period_days = [DAYS_PER_UNIT[study.every] for study in results.studies.values() if study.every]
    if not period_days:
        return False
    return age_days > _MAX_PERIODS_WITHOUT_BUILD * max(DAYS_PER_UNIT["month"], *period_days)


def _days_between_builds(report_folder: Path) -> list[float]:
    """Return the gaps between a report's recent builds, without those that are too short to be scheduled."""
    recent_builds = layout.list_builds(report_folder)[-_N_RECENT_BUILDS:]
    # A build's folder is called `<number>-<time>`.
    times = [datetime.fromisoformat(build.name.partition("-")[2]) for build in recent_builds]
    gaps = [(later - earlier).total_seconds() / _SECONDS_PER_DAY for earlier, later in pairwise(times)]
    return [gap for gap in gaps if gap >= _MIN_GAP_DAYS]
