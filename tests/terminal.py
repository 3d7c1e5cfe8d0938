"""Running the command line in a real pseudo-terminal, as a user at a keyboard would."""

import os
import re
import select
import subprocess
import sys

CTRL_C = "\x03"
CTRL_D = "\x04"

# This only ends a test that hangs.
_SECONDS_TO_WAIT = 300
# Python overlooks a Ctrl-C that falls between a prompt and the read that follows it, so it is pressed again.
_SECONDS_TO_PRESS_AGAIN = 10
_CURSOR_UP = re.compile(r"\r\n[^\n]*?\x1b\[1A")
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# The program makes the terminal its own before it starts, so that Ctrl-C reaches it as a signal.
_PROGRAM = (
    "import fcntl, signal, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    "signal.signal(signal.SIGINT, signal.default_int_handler); from report.cli import main; main()"
)


def run_in_terminal(*arguments, answers=(), cwd=None):
    """Run `model-report`, and return its exit code and all that the terminal showed.

    Each of `answers` is a prompt's first words and what to type at it. They are used in order, and any other prompt
    gets Enter. All of them must be used.
    """
    keyboard, terminal = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *map(str, arguments)],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        cwd=cwd,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        start_new_session=True,
    )
    os.close(terminal)
    unused_answers = list(answers)
    output = b""
    try:
        while chunk := _read(keyboard):
            output += chunk
            last_line = _as_text(output).rpartition("\n")[2]
            if last_line.endswith("^C") and not _has_output(keyboard, _SECONDS_TO_PRESS_AGAIN):
                os.write(keyboard, CTRL_C.encode())
            if not last_line.endswith("]: "):
                continue
            is_expected = unused_answers and last_line.startswith(unused_answers[0][0])
            keys = unused_answers.pop(0)[1] if is_expected else ""
            os.write(keyboard, (keys if keys in (CTRL_C, CTRL_D) else f"{keys}\n").encode())
        code = process.wait(_SECONDS_TO_WAIT)
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
    assert not unused_answers, _as_text(output)
    return code, _as_text(output)


def _has_output(keyboard, seconds):
    readable, _, _ = select.select([keyboard], [], [], seconds)
    return bool(readable)


def _read(keyboard):
    """Return the next output, or nothing once the program has closed the terminal."""
    assert _has_output(keyboard, _SECONDS_TO_WAIT), "The program hangs."
    try:
        return os.read(keyboard, 65536)
    except OSError:
        return b""


def _as_text(output):
    """Return the lines as they are left on the screen, where moving the cursor back lets a line be drawn over."""
    text = _CURSOR_UP.sub("\r", output.decode(errors="replace"))
    lines = _ESCAPE_SEQUENCE.sub("", text).split("\r\n")
    return "\n".join(line.rpartition("\r")[2] for line in lines)
