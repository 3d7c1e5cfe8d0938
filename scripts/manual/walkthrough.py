"""Follow a page of the manual from top to bottom, as a reader would, in the working folder.

The page itself is the script. These parts of it are acted on:

- `<!-- example: NAME -->` copies the files of a bundled example into the folder.
- A code block with `title="FILE"` is written to that file. If the example has that file, the block shows its content.
- A block of `sh` that is directly followed by a block of `text` is run, and the second block shows what it printed.
  `<!-- run -->` before a block of `sh` runs it without showing that. In `<!-- run: exit 3 -->`, the last command must
  end with that code. A block of `python` is run and shown in the same two ways.
- `<!-- unseen: COMMAND -->` runs a command that the reader does not see, to make the file for a picture.
- `<!-- picture: FILE -->` before an image draws that image from a file in the folder; see `pictures.draw`.
"""

import re
import shlex
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from report.examples import example_files

_STEP = re.compile(
    r"""
    ^<!--\ example:\ (?P<example>\S+)\ -->$
    | ^<!--\ unseen:\ (?P<unseen>[^\n]+)\ -->$
    | ^<!--\ picture:\ (?P<picture>[^\n]+)\ -->\n!\[[^\]]*\]\((?P<image>[^)]+)\)
    | ^(?P<marker><!--\ run(?::\ exit\ (?P<exit_code>\d+))?\ -->\n)?
      ```(?P<language>\w*)(?:\ title="(?P<title>[^"]+)")?\n(?P<code>.*?)^```$
      (?P<output>\n\n```text\n.*?^```$)?
    """,
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
# How far the fits have come depends on the machine, so these lines are left out.
_PROGRESS = re.compile(r"^.*: \d+ of \d+(, about .* left)?\n", re.MULTILINE)
_TERMINAL_WIDTH = 100


class Outcome(NamedTuple):
    """The exit code of a command, and all that it printed."""

    code: int
    printed: str


RunProgram = Callable[[str, list[str]], Outcome]
"""A function that runs `model-report` or `python` with some arguments."""
Draw = Callable[[str, Path], None]
"""A function that draws a picture, given the text of its marker and the file to write."""


def follow_page(page: Path, run_program: RunProgram, *, draw: Draw) -> str:
    """Carry out a page's steps, and return its text with the examples' files and the outputs as they are now."""
    bundled: dict[str, bytes] = {}

    def take_step(step: re.Match[str]) -> str:
        if step["example"]:
            bundled.clear()
            bundled.update(example_files(step["example"]))
            for name, content in bundled.items():
                _write(name, content)
            return step[0]
        if step["unseen"]:
            _run("sh", step["unseen"], 0, run_program)
            return step[0]
        if step["picture"]:
            draw(step["picture"], page.parent / step["image"])
            return step[0]
        return _follow_code_block(step, bundled, run_program)

    return _STEP.sub(take_step, page.read_text("utf-8"))


def _follow_code_block(block: re.Match[str], bundled: dict[str, bytes], run_program: RunProgram) -> str:
    """Write or run a block of code, and return it together with any block of output that follows it."""
    code = block["code"]
    title = ""
    if block["title"]:
        title = f' title="{block["title"]}"'
        # Only the first block with a title is the example's. A later one is the reader's edit of that file.
        if block["title"] in bundled:
            code = bundled.pop(block["title"]).decode()
        _write(block["title"], code.encode())

    output = block["output"] or ""
    if block["language"] in ("sh", "python") and (output or block["marker"]):
        printed = _run(block["language"], code, int(block["exit_code"] or 0), run_program)
        output = output and f"\n\n```text\n{_as_on_a_terminal(printed)}\n```"
    return f"{block['marker'] or ''}```{block['language']}{title}\n{code}```{output}"


def _run(language: str, code: str, expected_exit_code: int, run_program: RunProgram) -> str:
    """Run a block's commands or its Python, and return what they printed."""
    if language == "python":
        _write("_block.py", code.encode())
        code = "python _block.py"
    commands = [command for line in code.splitlines() if (command := shlex.split(line, comments=True))]
    printed = ""
    for command in commands:
        program, *arguments = command
        if program not in ("model-report", "python"):
            raise ValueError(f"the manual can run model-report and python, but not {program}")
        outcome = run_program(program, arguments)
        if outcome.code != (expected_exit_code if command is commands[-1] else 0):
            raise RuntimeError(f"{shlex.join(command)} ended with the code {outcome.code}:\n{outcome.printed}")
        printed += outcome.printed
    return printed


def _write(name: str, content: bytes) -> None:
    file = Path(name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def _as_on_a_terminal(printed: str) -> str:
    """Return a program's output without this machine's paths, and with its long sentences wrapped."""
    printed = _PROGRESS.sub("", printed).replace(f"{Path.cwd()}/", "")
    lines = []
    for line in printed.strip("\n").splitlines():
        indent = " " * (len(line) - len(line.lstrip()))
        lines.append(textwrap.fill(line, _TERMINAL_WIDTH, subsequent_indent=indent + "  ", break_on_hyphens=False))
    return "\n".join(lines)
