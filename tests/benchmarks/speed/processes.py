"""A whole process, timed from outside."""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile

import psutil

_MIB = 2**20


@dataclass(frozen=True)
class Usage:
    seconds: float
    mebibytes: float


def measured(*command):
    """The peak is the process's own, as the kernel counts it, or the greatest sum seen over it and its workers."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    with TemporaryFile() as log:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        watched = psutil.Process(process.pid)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [watched, *watched.children(recursive=True)]))
            time.sleep(0.05)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(ended[1])
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command} ended with {process.returncode}:\n{log.read().decode()}")
    return Usage(seconds, max(peak, 1024 * ended[2].ru_maxrss) / _MIB)
