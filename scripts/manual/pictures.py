"""Draw the manual's pictures from the documents that its examples build."""

import email
import email.policy
import io
import subprocess
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from xml.etree import ElementTree

from PIL import Image, ImageChops, ImageDraw, ImageFont

from report.render.fonts import BOLD_WEIGHT, font_file

_DOTS_PER_INCH = 110
_PIXELS_PER_POINT = _DOTS_PER_INCH / 72
# Running headers and footers lie within this many points of the paper's edge.
_PAGE_MARGIN = 45
_BORDER_PIXELS = 20
# The documents have few colours, and a palette makes a file a third of the size.
_N_COLOURS = 256
_CALLOUT_COLOUR = "#b3261e"
_CALLOUT_RADIUS = 12
_CALLOUT_X = 45
_XHTML = "{http://www.w3.org/1999/xhtml}"


class _Line(NamedTuple):
    """A line of text in a PDF. Its top and bottom are in points from the top of the page."""

    page: int
    top: float
    bottom: float
    text: str


def draw(marker: str, image_file: Path) -> None:
    """Write the picture that a marker describes. Its parts are separated by " | ", and the first names a file.

    The file is a PDF or a mail, and its name may have a `*`. By default the picture is its first page. Other parts:

    - `from: WORDS` starts at the last line that begins with these words, on whichever page. It may be a heading.
    - `to: WORDS` ends above the next line on that page that begins with these.
    - `1: WORDS` puts that number in the margin, beside the first line in the picture that has these words.
    """
    pattern, *parts = marker.split(" | ")
    (source,) = Path().glob(pattern)
    words_by_key = dict(part.split(": ", 1) for part in parts)
    with TemporaryDirectory() as folder:
        pdf = _print_mail(source, Path(folder, "mail.pdf")) if source.suffix == ".eml" else source
        image = _draw_pdf(pdf, words_by_key)
    image_file.parent.mkdir(parents=True, exist_ok=True)
    with_palette = _trim(image).quantize(_N_COLOURS, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    with_palette.save(image_file, optimize=True)


def _draw_pdf(pdf: Path, words_by_key: dict[str, str]) -> Image.Image:
    """Return the part of a page that the marker asks for, with its numbers."""
    lines = _read_lines(pdf)
    page, top = 1, float(_PAGE_MARGIN)
    if words := words_by_key.pop("from", None):
        first_line = _find([line for line in reversed(lines) if line.text.startswith(words)], words)
        page, top = first_line.page, first_line.top - 2
    lines = [line for line in lines if line.page == page and line.top >= top]

    command = ["pdftoppm", "-png", "-r", str(_DOTS_PER_INCH), "-f", str(page), "-l", str(page), str(pdf)]
    image = Image.open(io.BytesIO(subprocess.check_output(command))).convert("RGB")
    bottom = image.height / _PIXELS_PER_POINT - _PAGE_MARGIN
    if words := words_by_key.pop("to", None):
        bottom = _find([line for line in lines if line.text.startswith(words)], words).top - 2
    for number, words in words_by_key.items():
        line = _find([line for line in lines if words in line.text], words)
        _draw_callout(image, number, (line.top + line.bottom) / 2 * _PIXELS_PER_POINT)
    return image.crop((0, round(top * _PIXELS_PER_POINT), image.width, round(bottom * _PIXELS_PER_POINT)))


def _find(matching_lines: list[_Line], words: str) -> _Line:
    if not matching_lines:
        raise LookupError(f"the picture has no line with the words {words!r}")
    return matching_lines[0]


def _read_lines(pdf: Path) -> list[_Line]:
    """Return the lines of a PDF, from the top of its first page down."""
    document = ElementTree.fromstring(subprocess.check_output(["pdftotext", "-bbox-layout", str(pdf), "-"]))
    lines = []
    for number, page in enumerate(document.iter(f"{_XHTML}page"), 1):
        for line in page.iter(f"{_XHTML}line"):
            text = " ".join(word.text or "" for word in line)
            lines.append(_Line(number, float(line.attrib["yMin"]), float(line.attrib["yMax"]), text))
    return sorted(lines)


def _draw_callout(image: Image.Image, number: str, y: float) -> None:
    pen = ImageDraw.Draw(image)
    radius = _CALLOUT_RADIUS
    pen.ellipse((_CALLOUT_X - radius, y - radius, _CALLOUT_X + radius, y + radius), fill=_CALLOUT_COLOUR)
    font = ImageFont.truetype(font_file(BOLD_WEIGHT, "ttf"), 1.4 * radius)
    pen.text((_CALLOUT_X, y), number, fill="white", font=font, anchor="mm")


def _print_mail(file: Path, pdf: Path) -> Path:
    """Print a mail, under its headers and the names of its attachments, and return the PDF's path."""
    from weasyprint import HTML

    message = email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
    headers = {name: str(message[name]) for name in ("From", "To", "Subject")}
    headers["Attached"] = ", ".join(str(part.get_filename()) for part in message.iter_attachments())
    rows = "".join(f"<div><b>{name}:</b> {escape(value)}</div>" for name, value in headers.items())
    heading = f'<div style="font: 13px/1.5 sans-serif; background: #eef1f5; padding: 12px">{rows}</div>'
    body = message.get_body(("html",))
    assert body is not None
    HTML(string=body.get_content().replace("<body>", f"<body>{heading}", 1)).write_pdf(pdf)
    return pdf


def _trim(image: Image.Image) -> Image.Image:
    """Return the image with an even white border."""
    content = image.crop(ImageChops.invert(image).getbbox())
    bordered = Image.new("RGB", (content.width + 2 * _BORDER_PIXELS, content.height + 2 * _BORDER_PIXELS), "white")
    bordered.paste(content, (_BORDER_PIXELS, _BORDER_PIXELS))
    return bordered
