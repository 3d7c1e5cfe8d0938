"""Print HTML as a PDF that meets both PDF/A-3a (archiving) and PDF/UA-1 (accessibility).

The PDF process runs this module, so it imports little.
"""

import io
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from report.errors import InputError

if TYPE_CHECKING:
    from weasyprint import Document

_PDF_VARIANT = "pdf/a-3a"

# PDF/A admits the PDF/UA identifier only beside a description of its schema.
_PDF_UA_METADATA = b"""<rdf:Description rdf:about=""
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


@dataclass(frozen=True)
class Printout:
    """A PDF, and the room that its elements take."""

    pdf: bytes
    page_counts: Counter[str]
    """The number of pages that each element with an id runs over, by that id."""


def lay_out_pages(html: str, font_faces: str) -> "Document":
    """Return the HTML laid out on pages. `font_faces` is the CSS that loads the fonts."""
    from weasyprint import CSS, HTML
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import URLFetcher

    fonts = FontConfiguration()
    # Parsing the rules is what adds the fonts. Nothing else may read a file.
    CSS(string=font_faces, font_config=fonts, url_fetcher=URLFetcher(allowed_protocols={"file"}, fail_on_errors=True))
    source = HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"}, fail_on_errors=True))
    with _explain_refused_urls():
        return source.render(font_config=fonts, pdf_variant=_PDF_VARIANT)


def count_pages(html: str, font_faces: str) -> Counter[str]:
    """Lay out the HTML, and return the number of pages that each element with an id runs over."""
    return _page_counts(lay_out_pages(html, font_faces))


def print_pdf(html: str, font_faces: str, built: datetime, results_json: bytes | None = None) -> Printout:
    """Return the HTML as a PDF, with `results_json` attached as results.json."""
    from weasyprint import Attachment

    document = lay_out_pages(html, font_faces)
    attachments = []
    if results_json is not None:
        attachment = Attachment(
            file_obj=io.BytesIO(results_json),
            name="results.json",
            description="results.json",
            created=built,
            modified=built,
            relationship="Data",
        )
        attachments.append(attachment)
    with _explain_refused_urls(), _source_date_epoch(built):
        pdf = document.write_pdf(
            pdf_variant=_PDF_VARIANT, pdf_tags=True, attachments=attachments, finisher=_add_pdf_ua_metadata
        )
    return Printout(pdf, _page_counts(document))


def _page_counts(document: "Document") -> Counter[str]:
    # WeasyPrint lists an element's anchor on every page that has a part of the element.
    return Counter(anchor for page in document.pages for anchor in page.anchors)


def _add_pdf_ua_metadata(document: "Document", pdf: Any) -> None:
    """Declare PDF/UA in the XMP metadata of `pdf`, a `pydyf.PDF`. WeasyPrint itself declares only one standard."""
    object_number = int(pdf.catalog["Metadata"].split()[0])
    metadata = pdf.objects[object_number]
    metadata.stream = [chunk.replace(b"</rdf:RDF>", _PDF_UA_METADATA + b"</rdf:RDF>") for chunk in metadata.stream]


@contextmanager
def _explain_refused_urls() -> Iterator[None]:
    """Turn WeasyPrint's refusal to fetch a URL into an `InputError` about the house style."""
    from weasyprint.urls import FatalURLFetchingError

    try:
        yield
    except FatalURLFetchingError as error:
        raise InputError(f"style: a document refers to another file ({error}). Embed it as a data: URL.") from None


@contextmanager
def _source_date_epoch(built: datetime) -> Iterator[None]:
    """Set SOURCE_DATE_EPOCH for the block. Without it, fontTools stamps the embedded fonts with the time of day."""
    previous_value = os.environ.get("SOURCE_DATE_EPOCH")
    os.environ["SOURCE_DATE_EPOCH"] = str(int(built.timestamp()))
    try:
        yield
    finally:
        if previous_value is None:
            del os.environ["SOURCE_DATE_EPOCH"]
        else:
            os.environ["SOURCE_DATE_EPOCH"] = previous_value
