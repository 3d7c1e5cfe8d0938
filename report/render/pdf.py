"""HTML to PDF/A-3a that is also PDF/UA-1, with results.json attached. It imports little, since the helper runs it."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

from report.errors import InputError

if TYPE_CHECKING:
    from weasyprint import Document

_VARIANT = "pdf/a-3a"
Span = tuple[str, str]
"""Two anchors."""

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


def laid_out(html: str, font_faces: str) -> "Document":
    from weasyprint import CSS, HTML
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import URLFetcher

    fonts = FontConfiguration()
    # Parsing the rules is what adds the fonts. Nothing else may read a file.
    CSS(string=font_faces, font_config=fonts, url_fetcher=URLFetcher(allowed_protocols={"file"}, fail_on_errors=True))
    page = HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"}, fail_on_errors=True))
    with _only_embedded_files():
        return page.render(font_config=fonts, pdf_variant=_VARIANT)


def to_pdf(
    html: str, font_faces: str, built: datetime, results: bytes | None = None, spans: Mapping[Span, int] | None = None
) -> tuple[bytes, list[Span]]:
    """The file or, where some of `spans` are more pages apart than they may be, nothing and those."""
    from weasyprint import Attachment

    document, attachments = laid_out(html, font_faces), []
    at = {anchor: number for number, own in enumerate(document.pages) for anchor in own.anchors}
    if over := [(first, last) for (first, last), most in (spans or {}).items() if at[last] - at[first] > most]:
        return b"", over
    if results is not None:
        name, content = "results.json", io.BytesIO(results)
        attachments.append(
            Attachment(
                file_obj=content, name=name, description=name, created=built, modified=built, relationship="Data"
            )
        )
    with _only_embedded_files(), _font_dates(built):
        return document.write_pdf(pdf_variant=_VARIANT, pdf_tags=True, attachments=attachments, finisher=_finish), []


def _finish(document: "Document", pdf: Any) -> None:
    metadata = pdf.objects[int(pdf.catalog["Metadata"].split()[0])]
    metadata.stream = [part.replace(b"</rdf:RDF>", _UNIVERSAL_ACCESS + b"</rdf:RDF>") for part in metadata.stream]


@contextmanager
def _only_embedded_files() -> Iterator[None]:
    from weasyprint.urls import FatalURLFetchingError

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
