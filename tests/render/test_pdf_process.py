"""The command line draws and prints in a second process, which must give what one process does."""

import os
import subprocess
import sys

import pytest

from tests.project import run_cli


@pytest.mark.skipif(sys.platform != "linux", reason="the second process is forked on Linux only")
def test_the_second_process_writes_the_same_documents_and_leaves_no_files(project, tmp_path):
    assert run_cli(*project.arguments()).code == 0
    (build,) = project.builds()
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    arguments = ["render", str(build), "--format", "html,pdf", "--output"]
    # This process has imported numpy, so it forks no second one.
    assert run_cli(*arguments, tmp_path / "one").code == 0
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from report.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments, tmp_path / "two"],
        env=os.environ | {"TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert {"jinja2", "matplotlib", "weasyprint"} & set(done.stdout.split()) == {"jinja2"}
    for name in ("report.html", "report.pdf", "summary.pdf"):
        assert (tmp_path / "two" / name).read_bytes() == (tmp_path / "one" / name).read_bytes()
    assert list(scratch.iterdir()) == []
