"""The way in: results to report.html, report.pdf, summary.pdf, summary.md and tables.xlsx."""

import contextlib
import io
from collections.abc import Collection, Sequence
from importlib import import_module
from pathlib import Path

from report.errors import ReportError
from report.render.house_style import read_house_style
from report.render.outline import outline_of
from report.results import Language, Results
from report.runtime import collector_paused
from report.words import KindOf


@collector_paused()
def preflight(*, formats: Collection[str], logo: Path | None, css: Path | None, templates: Sequence[Path]) -> None:
    """Raise now what would stop the documents from being written after all the fitting."""
    read_house_style(logo=logo, css=css, templates=templates)
    if "pdf" in formats:
        require_pango()


@collector_paused()
def render(
    results: Results,
    kind_of: KindOf,
    destination: Path,
    *,
    formats: Collection[str],
    folder: Path,
    attached: bytes,
    language: Language | None = None,
) -> None:
    """Write the documents of `formats` ("html", "pdf", "xlsx") into `destination`, and summary.md with any.

    `folder` is the build's own, and `attached` its results.json.
    """
    # Each format imports its own libraries, which take up to half a second.
    if "pdf" in formats:
        require_pango()
    files = (
        ["../index.html"] * (destination == folder)
        + ["report.pdf"] * ("pdf" in formats)
        + ["tables.xlsx"] * ("xlsx" in formats)
    )
    outline = outline_of(results, kind_of, language or results.language, files)
    destination.mkdir(parents=True, exist_ok=True)
    (destination / "summary.md").write_bytes(outline.summary.markdown.encode())
    if "xlsx" in formats:
        from report.render.workbook import write_workbook

        write_workbook(outline, destination / "tables.xlsx", folder)
    if "html" not in formats and "pdf" not in formats:
        return

    from report.render.pages import Pages

    style = results.style
    house = read_house_style(
        logo=folder / style.logo if style.logo else None,
        css=folder / style.css if style.css else None,
        templates=[folder / name for name in style.templates],
    )
    pages = Pages(outline, house)
    if "html" in formats:
        (destination / "report.html").write_bytes(pages.for_screen().encode())
    if "pdf" in formats:
        from report.render.pdf import lay_out, to_pdf

        summary, report = lay_out(pages)
        (destination / "summary.pdf").write_bytes(to_pdf(summary, built=results.built))
        (destination / "report.pdf").write_bytes(to_pdf(report, built=results.built, results=attached))


def require_pango() -> None:
    try:
        # Without Pango, WeasyPrint prints its own advice on standard output, which belongs to the build's path.
        with contextlib.redirect_stdout(io.StringIO()):
            import_module("weasyprint")
    except OSError:
        raise ReportError(
            "PDFs need the Pango library, which is missing. Install it (Debian: apt-get install libpango-1.0-0 "
            "libpangoft2-1.0-0 libharfbuzz-subset0; macOS: brew install pango), or pass --format html,xlsx."
        ) from None
