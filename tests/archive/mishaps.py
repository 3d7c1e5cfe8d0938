"""Builds in processes of their own, which are killed, run out of space or run at once."""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

from tests.project import run_cli

_LOADED = ("cli", "pipeline", "studies", "predictions.store", "render.index", "render.outline", "render.workbook")
if sys.platform == "linux":
    # Forked from one process that has the libraries loaded, each is spared their import.
    _PROCESSES = multiprocessing.get_context("forkserver")
    _PROCESSES.set_forkserver_preload(["pytest", *(f"report.{name}" for name in _LOADED)])
else:  # Windows cannot fork, and the system libraries of macOS are not safe to use after it.
    _PROCESSES = multiprocessing.get_context("spawn")


def exit_code(work, *arguments):
    process = _PROCESSES.Process(target=work, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def in_processes(work, *arguments):
    """`work` once for each of the arguments, all at once."""
    with ProcessPoolExecutor(len(arguments), _PROCESSES) as pool:
        return list(pool.map(work, arguments))


def killed_at(step, folder, arguments):
    """`kill -9` just before the command's nth change to anything in `folder`."""
    changes = count(1)

    def watch(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or event in ("os.mkdir", "os.rename", "os.symlink", "os.remove", "shutil.rmtree"):
            paths = details[:2] if event == "os.symlink" else details[:1]
            if any(str(path).startswith(str(folder)) for path in paths) and next(changes) == step:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    sys.exit(run_cli(*arguments).code)


def short_of_space(size_and_arguments):
    """The kernel fails every write that would take a file past that size, as it does on a full disk."""
    import resource  # Windows has no such module.

    size, arguments = size_and_arguments
    sys.dont_write_bytecode = True
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    return run_cli(*arguments)


def _apart(setting):
    arguments, path, memory, variables = setting
    sys.dont_write_bytecode = True
    sys.path[:0] = map(str, path)
    os.environ.update(variables)
    if memory:
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + memory, used + memory))
    return run_cli(*arguments)


def apart(arguments, *, path=(), memory=None, **variables):
    """The command as a scheduler runs it, in a new process, which may take that many more bytes of `memory`."""
    return in_processes(_apart, (arguments, path, memory, variables))[0]


def together(barrier, arguments):
    barrier.wait()
    sys.exit(run_cli(*arguments).code)


def at_once(*commands):
    """The exit codes of commands that start at the same moment."""
    barrier = _PROCESSES.Barrier(len(commands))
    processes = [_PROCESSES.Process(target=together, args=(barrier, arguments)) for arguments in commands]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]
