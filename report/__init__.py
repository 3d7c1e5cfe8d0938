"""Find out whether a model is worth deploying, at what threshold, and how sure that answer is.

Start with `evaluate`, which judges models on one table, or with `build`, which runs a whole `Config` as the command
line does. Both return a `Build`. Only the names in `__all__` are public, and docs/reference/python.md describes them.
"""

import importlib as _importlib
import typing as _typing

from report.errors import InputError, MailError, ReportError

if _typing.TYPE_CHECKING:
    from report.api import build, evaluate
    from report.build_result import Build
    from report.extensions.problem import Problem
    from report.load import Config
else:
    # These are imported on first use, so that the command line and the worker processes start without them.
    _MODULE_BY_NAME = {
        "build": "report.api",
        "evaluate": "report.api",
        "Config": "report.load",
        "Build": "report.build_result",
        "Problem": "report.extensions.problem",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(_MODULE_BY_NAME[name]), name)


__all__ = ["Build", "Config", "InputError", "MailError", "Problem", "ReportError", "build", "evaluate"]


def __dir__() -> list[str]:
    return [*__all__]
