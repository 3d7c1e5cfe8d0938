"""A whole process, timed from outside."""

import os
import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

_MIB = 2**20


@dataclass(frozen=True)
class Usage:
    seconds: float
    mebibytes: float


def _own_peak(pid):
    """From Linux's status file: the peak that `wait4` gives starts at the parent's."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def measured(*command):
    """The peak is the process's own, as the kernel counts it, or the greatest sum seen over it and its workers."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    with TemporaryFile() as log:
        started, peak, seen = time.perf_counter(), 0, set()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                # In its first moments, before it starts its own program, a child shows its parent's memory.
                family = [watched, *(c for c in watched.children(recursive=True) if c in seen)]
                seen = set(watched.children(recursive=True))
                peak = max(peak, _own_peak(process.pid), sum(one.memory_info().rss for one in family))
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command} ended with {process.returncode}:\n{log.read().decode()}")
    return Usage(seconds, peak / _MIB)
