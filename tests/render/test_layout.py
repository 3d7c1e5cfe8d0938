"""Where things stand in the PDFs and in the HTML."""

import re

import pytest
from pypdf import PdfReader

import report
from tests.render import awkward


def build(studies, folder, formats="html,pdf", **keys):
    return report.build(report.Config(studies=studies, **keys), output=folder, formats=formats)


def page_texts(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(pdf).pages]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    return build(awkward.many_models(), tmp_path_factory.mktemp("crowded"))


@pytest.mark.parametrize("kind", ["Table", "Chart"])
def test_the_pdf_has_every_exhibit_of_the_html_under_consecutive_numbers(crowded, kind):
    in_html = re.findall(rf"<span>{kind} (\d+)</span>", crowded.html.read_text("utf-8"))
    in_pdf = re.findall(rf"\b{kind} (\d+)", " ".join(page_texts(crowded.pdf)))
    assert len(in_html) > 3
    assert in_pdf == in_html == [str(number) for number in range(1, len(in_html) + 1)]
