"""Write a build's documents: report.html, report.pdf, summary.pdf, summary.md and tables.xlsx."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from report.language import TaskLookup
from report.render.decision_page import DecisionPage
from report.render.fonts import font_faces_for_print
from report.render.house_style import HouseStyle, read_house_style
from report.render.outline import build_outline
from report.render.page_fit import Pages, shorten_pages
from report.render.pdf import Printout, count_pages, print_pdf
from report.render.pdf_process import require_pango, submit
from report.results import Language, Results
from report.runtime import pause_garbage_collector

if TYPE_CHECKING:
    from report.render.pages import HtmlRenderer


@pause_garbage_collector()
def preflight(*, formats: Collection[str], logo: Path | None, css: Path | None, templates: Sequence[Path]) -> None:
    """Raise any error that would stop the documents from being written, before time is spent on fitting."""
    read_house_style(logo=logo, css=css, templates=templates)
    if "pdf" in formats:
        _check_pdf_support()


@pause_garbage_collector()
def render(
    results: Results,
    task_of: TaskLookup,
    destination: Path,
    *,
    formats: Collection[str],
    build_folder: Path,
    results_json: bytes,
    language: Language | None = None,
) -> None:
    """Write the documents of `formats` ("html", "pdf", "xlsx") into `destination`. summary.md is always written.

    `build_folder` holds the build's house style and tables. `results_json` is the content of its results.json, which
    is attached to report.pdf. The language is by default the build's own.
    """
    if "pdf" in formats:
        _check_pdf_support()
    linked_files = _linkable_files(formats, in_archive=destination == build_folder)
    outline = build_outline(results, task_of, language or results.language, linked_files)
    destination.mkdir(parents=True, exist_ok=True)
    (destination / "summary.md").write_bytes(outline.summary.markdown.encode())

    # Each format imports its own libraries, which take up to half a second.
    wait_for_report = None
    if "html" in formats or "pdf" in formats:
        from report.render.pages import HtmlRenderer

        house_style = _archived_house_style(results, build_folder)
        pictures = {file: (build_folder / file).read_bytes() for file in results.picture_files}
        renderer = HtmlRenderer(outline, house_style, for_screen="html" in formats, pictures=pictures)
        if "pdf" in formats:
            # Printing the report takes longest, so it starts as early as it can, and all else is done meanwhile.
            wait_for_summary = _start_summary(renderer)
            whole_pages = outline.summary.pages
            report_html = renderer.report_for_print(whole_pages)
            summary_pdf, summary_pages = wait_for_summary()
            pages = _fit_pages_to_chapters(renderer, summary_pages)
            if pages != whole_pages:
                report_html = renderer.report_for_print(pages)
            wait_for_report = _start_printing(report_html, results.built, results_json)
            (destination / "summary.pdf").write_bytes(summary_pdf)
        if "html" in formats:
            (destination / "report.html").write_bytes(renderer.report_for_screen().encode())
    if "xlsx" in formats:
        from report.render.workbook import write_workbook

        write_workbook(outline, destination / "tables.xlsx", build_folder)
    if wait_for_report:
        (destination / "report.pdf").write_bytes(wait_for_report().pdf)


def html_to_pdf(html: str, built: datetime) -> bytes:
    """Return an HTML document as a PDF that is dated `built`."""
    wait_for_pdf = _start_printing(html, built)
    return wait_for_pdf().pdf


def _check_pdf_support() -> None:
    """Raise if Pango is missing. The check runs in the process that prints, so only that one imports WeasyPrint."""
    wait_for_check = submit(require_pango)
    wait_for_check()


def _linkable_files(formats: Collection[str], *, in_archive: bool) -> list[str]:
    """Return the relative paths of the files that a document may point to."""
    files = []
    if in_archive:
        files.append("../index.html")
    if "pdf" in formats:
        files.append("report.pdf")
    if "xlsx" in formats:
        files.append("tables.xlsx")
    return files


def _archived_house_style(results: Results, build_folder: Path) -> HouseStyle:
    style = results.style
    return read_house_style(
        logo=build_folder / style.logo if style.logo else None,
        css=build_folder / style.css if style.css else None,
        templates=[build_folder / name for name in style.templates],
    )


def _start_summary(renderer: "HtmlRenderer") -> Callable[[], tuple[bytes, Pages]]:
    """Start printing summary.pdf, and return a function that waits for it and for its decision pages as printed.

    The first printout also measures the pages, so there is a second only if one of them overflows.
    """
    built = renderer.outline.results.built
    whole_pages = renderer.outline.summary.pages
    wait_for_first_printout = _start_printing(renderer.summary_for_print(whole_pages), built)

    def wait_for_summary() -> tuple[bytes, Pages]:
        printout = wait_for_first_printout()
        overflowing = [anchor for anchor in whole_pages if printout.page_counts[anchor] > 1]
        pages = shorten_pages(whole_pages, overflowing, partial(_fits_on_one_page, renderer, in_chapter=False))
        if pages == whole_pages:
            return printout.pdf, pages
        return html_to_pdf(renderer.summary_for_print(pages), built), pages

    return wait_for_summary


def _fit_pages_to_chapters(renderer: "HtmlRenderer", summary_pages: Pages) -> Pages:
    """Return the decision pages of report.pdf: those of summary.pdf, shortened again if a chapter has less room."""
    if not renderer.chapters_leave_less_room:
        return summary_pages
    fits = partial(_fits_on_one_page, renderer, in_chapter=True)
    overflowing = [anchor for anchor, page in summary_pages.items() if not fits(anchor, page)]
    return shorten_pages(summary_pages, overflowing, fits)


def _fits_on_one_page(renderer: "HtmlRenderer", anchor: str, page: DecisionPage, *, in_chapter: bool) -> bool:
    """Lay out one decision page as it stands in summary.pdf or in its chapter, and return whether it takes one page."""
    html = renderer.page_for_measuring(anchor, page, in_chapter=in_chapter)
    wait_for_counts = submit(partial(count_pages, html, font_faces_for_print()))
    return wait_for_counts()[anchor] == 1


def _start_printing(html: str, built: datetime, results_json: bytes | None = None) -> Callable[[], Printout]:
    """Submit `print_pdf` to the PDF process, and return a function that waits for its result."""
    return submit(partial(print_pdf, html, font_faces_for_print(), built, results_json))
