"""Files and queries to typed columns, and expressions over those columns."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from report.data.expression import Expression, parse
from report.data.spelling import label_key

if TYPE_CHECKING:
    from report.data.sources import fingerprint, read
    from report.data.table import Input, Table

__all__ = ["Expression", "Input", "Table", "fingerprint", "label_key", "parse", "read"]

# Loaded on first use, so that checking a config's expressions costs no import of pandas or pyarrow.
_HEAVY = {"fingerprint": "sources", "read": "sources", "Input": "table", "Table": "table"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HEAVY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HEAVY[name]}"), name)
