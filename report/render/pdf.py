"""HTML to PDF/A-3a that is also PDF/UA-1, with results.json attached."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from weasyprint import CSS, HTML, Attachment, Document
from weasyprint.text.fonts import FontConfiguration
from weasyprint.urls import FatalURLFetchingError, URLFetcher

from report.errors import InputError
from report.render.environment import font_faces
from report.render.fitting import PAGES
from report.render.pages import Pages

_VARIANT = "pdf/a-3a"
# In points, between the margins of print.css.
_TEXT_HEIGHTS = {"A4": 734, "letter": 684}
_MOST_TRIES = 6

# PDF/A admits the PDF/UA identifier only beside a description of its schema.
_UNIVERSAL_ACCESS = b"""<rdf:Description rdf:about=""
 xmlns:pdfuaid="http://www.aiim.org/pdfua/ns/id/" pdfuaid:part="1"/>
<rdf:Description rdf:about="" xmlns:pdfaExtension="http://www.aiim.org/pdfa/ns/extension/"
 xmlns:pdfaSchema="http://www.aiim.org/pdfa/ns/schema#" xmlns:pdfaProperty="http://www.aiim.org/pdfa/ns/property#">
<pdfaExtension:schemas><rdf:Bag><rdf:li rdf:parseType="Resource">
<pdfaSchema:schema>PDF/UA identification schema</pdfaSchema:schema>
<pdfaSchema:namespaceURI>http://www.aiim.org/pdfua/ns/id/</pdfaSchema:namespaceURI>
<pdfaSchema:prefix>pdfuaid</pdfaSchema:prefix>
<pdfaSchema:property><rdf:Seq><rdf:li rdf:parseType="Resource">
<pdfaProperty:name>part</pdfaProperty:name>
<pdfaProperty:valueType>Integer</pdfaProperty:valueType>
<pdfaProperty:category>internal</pdfaProperty:category>
<pdfaProperty:description>The part of ISO 14289 that the file follows</pdfaProperty:description>
</rdf:li></rdf:Seq></pdfaSchema:property>
</rdf:li></rdf:Bag></pdfaExtension:schemas></rdf:Description>
"""


def lay_out(pages: Pages) -> tuple[Document, Document]:
    """The summary and the report. A chapter is cut to its pages, unless its sections were picked."""
    laid_out, results = typesetter(), pages.outline.results
    page = _TEXT_HEIGHTS[results.style.paper]
    several = len(results.studies) > 1
    # Some room is lost at the foot of each page, and a lone study shares its first with the contents.
    rooms = dict.fromkeys(
        results.studies if results.style.sections is None else (), page * (PAGES - 0.1 - 0.25 * (not several))
    )
    for _ in range(_MOST_TRIES):
        report = laid_out(pages.for_print(rooms))
        at = {anchor: number for number, own in enumerate(report.pages) for anchor in own.anchors}
        spans = {key: at[f"end{k}"] - at[f"s{k}"] + (not several) for k, key in enumerate(results.studies, 1)}
        if not (over := {key: 0.93 * room for key, room in rooms.items() if spans[key] > PAGES}):
            break
        rooms |= over
    return laid_out(pages.summary()), report


def typesetter() -> Callable[[str], Document]:
    fonts = FontConfiguration()
    # Parsing the rules is what adds the fonts. Nothing else may read a file.
    own_files = URLFetcher(allowed_protocols={"file"}, fail_on_errors=True)
    CSS(string=font_faces("ttf", Path.as_uri), font_config=fonts, url_fetcher=own_files)

    def laid_out(html: str) -> Document:
        page = HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"}, fail_on_errors=True))
        with _only_embedded_files():
            return page.render(font_config=fonts, pdf_variant=_VARIANT)

    return laid_out


def to_pdf(document: Document, *, built: datetime, results: bytes | None = None) -> bytes:
    attachments = []
    if results is not None:
        name, content = "results.json", io.BytesIO(results)
        attachments.append(
            Attachment(
                file_obj=content, name=name, description=name, created=built, modified=built, relationship="Data"
            )
        )
    with _only_embedded_files(), _font_dates(built):
        pdf: bytes = document.write_pdf(pdf_variant=_VARIANT, pdf_tags=True, attachments=attachments, finisher=_finish)
    return pdf


def _finish(document: Document, pdf: Any) -> None:
    metadata = pdf.objects[int(pdf.catalog["Metadata"].split()[0])]
    metadata.stream = [part.replace(b"</rdf:RDF>", _UNIVERSAL_ACCESS + b"</rdf:RDF>") for part in metadata.stream]


@contextmanager
def _only_embedded_files() -> Iterator[None]:
    try:
        yield
    except FatalURLFetchingError as error:
        raise InputError(f"style: a document refers to another file ({error}). Embed it as a data: URL.") from None


@contextmanager
def _font_dates(built: datetime) -> Iterator[None]:
    """fontTools stamps the fonts that it rewrites with the time of day, unless this variable gives it another."""
    before = os.environ.get("SOURCE_DATE_EPOCH")
    os.environ["SOURCE_DATE_EPOCH"] = str(int(built.timestamp()))
    try:
        yield
    finally:
        if before is None:
            del os.environ["SOURCE_DATE_EPOCH"]
        else:
            os.environ["SOURCE_DATE_EPOCH"] = before
