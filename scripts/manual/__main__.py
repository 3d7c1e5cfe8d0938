"""Rewrite the manual's reference pages, and the outputs and pictures of its examples.

With pages as arguments, only the examples of those are run. The pictures need Poppler's `pdftoppm` and `pdftotext`.
"""

import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.manual import list_pages, pictures, reference
from scripts.manual.walkthrough import Outcome, follow_page

# A fixed date keeps the outputs and the pictures the same from one run to the next: 1 July 2026, 06:00 UTC.
_BUILD_TIME = "1782885600"


def run_program(program: str, arguments: list[str]) -> Outcome:
    """Run `model-report` or `python` as a process of its own, and return what a terminal would show."""
    command = [sys.executable, "-m", "report"] if program == "model-report" else [sys.executable]
    environment = os.environ | {
        "SOURCE_DATE_EPOCH": _BUILD_TIME,
        "XDG_CACHE_HOME": str(Path(".cache").absolute()),
        "PYTHONUNBUFFERED": "1",
    }
    process = subprocess.run(
        [*command, *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    return Outcome(process.returncode, process.stdout)


def main() -> None:
    """Rewrite the pages that are named on the command line, or the whole manual."""
    named_pages = [Path(argument).resolve() for argument in sys.argv[1:]]
    if not named_pages:
        for file, text in reference.generate_pages().items():
            file.write_bytes(text.encode())
    for page in named_pages or list_pages():
        with TemporaryDirectory() as folder, chdir(folder):
            page.write_bytes(follow_page(page, run_program, draw=pictures.draw).encode())


if __name__ == "__main__":
    main()
