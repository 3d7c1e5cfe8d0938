"""A user's folder as a release left it: seeded tables, a config with every kind of study, and two builds.

The first build is pruned. The tar file stands for archives that exist, so it is never made again.
"""

import tarfile
from pathlib import Path

import pytest

from tests.project import Project, read, run, snapshot

BLOCKS = ["masthead", "summary_note", "introduction", "study_start", "study_end", "sign_off", "closing"]


@pytest.fixture
def released(tmp_path):
    project = Project(tmp_path)
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return project


def keys_of(node, path=()):
    if isinstance(node, dict):
        for key, value in node.items():
            yield from keys_of(value, (*path, key))
    yield path


def test_it_verifies(released):
    pruned, whole, chain = released.verifies().out.splitlines()
    assert "pruned" in pruned
    assert "figures recomputed" in whole
    assert "a whole chain of 2" in chain


@pytest.mark.parametrize(("number", "language", "title"), [(0, "ca", "Botiga"), (1, "en", "Shop")])
def test_it_renders_whole_and_stays_as_it_is(released, number, language, title):
    before, drawn = snapshot(released.output), released.folder / "drawn"
    done = run("render", released.builds()[number], "--output", drawn, "--language", language)
    assert done.code == 0, done.err
    assert {"summary.pdf", "report.pdf", "report.html", "tables.xlsx"} <= set(snapshot(drawn))
    html = (drawn / "report.html").read_text("utf-8")
    assert [block for block in BLOCKS if f"Block {block}: " not in html] == []
    assert all(part in html for part in (f"masthead: {title}", "closing: 6", "0.123px", "data:image/svg"))
    assert snapshot(released.output) == before


def test_its_config_still_builds_with_every_key_and_extends_the_chain(released):
    released.build(code=3)  # The incumbent's gate fails on this table.
    *_, old, new = released.builds()
    assert set(keys_of(read(old))) - set(keys_of(read(new))) == set()
    assert "a whole chain of 3" in released.verifies().out
    assert run("diff", old, new).code == 0
