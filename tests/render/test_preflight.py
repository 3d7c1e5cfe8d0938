"""A house style that cannot work is refused before anything is fitted."""

import pytest
from PIL import Image

from report.errors import InputError
from report.render.documents import preflight


def problems(*, logo=None, css=None, templates=()):
    with pytest.raises(InputError) as caught:
        preflight(formats=["html"], logo=logo, css=css, templates=templates)
    return caught.value.problems


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{% block closng %}x{% endblock %}", "unknown block 'closng'. Did you mean 'closing'?"),
        ("\n{% block closing %}{{ x }", "line 2"),
        ("<p>Hello</p>", "overrides no block"),
        ("{% block closing %}{{ organization }}{% endblock %}", "Did you mean 'organisation'?"),
        ("{% block closing %}{{ study_id }}{% endblock %}", "unknown variable 'study_id'"),
        ("{% block closing %}{% include 'other.html' %}{% endblock %}", "cannot load another"),
    ],
)
def test_faulty_template(tmp_path, source, expected):
    (tmp_path / "ours.html").write_text(source)
    (problem,) = problems(templates=[tmp_path / "ours.html"])
    assert problem.startswith("style.templates: ")
    assert expected in problem


@pytest.mark.parametrize("rules", ["@import 'fonts.css';", "h1 { background: url( 'banner.png') }"])
def test_css_may_not_load_another_file(tmp_path, rules):
    (tmp_path / "ours.css").write_text(rules)
    assert "Embed it as a data: URL" in problems(css=tmp_path / "ours.css")[0]


def test_cmyk_logo_is_refused_because_the_pdf_is_rgb(tmp_path):
    Image.new("CMYK", (4, 4)).save(tmp_path / "logo.jpg")
    assert "Save it in RGB" in problems(logo=tmp_path / "logo.jpg")[0]


def test_all_problems_come_at_once(tmp_path):
    (tmp_path / "logo.png").write_text("not an image")
    found = problems(logo=tmp_path / "logo.png", css=tmp_path / "absent.css")
    assert [problem.split(":")[0] for problem in found] == ["style.logo", "style.css"]
