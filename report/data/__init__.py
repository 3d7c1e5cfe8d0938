"""Files and queries to typed columns, and expressions over those columns."""

from report.data.expression import Expression, parse
from report.data.sources import fingerprint, read
from report.data.spelling import label_key
from report.data.table import Origin, Table

__all__ = ["Expression", "Origin", "Table", "fingerprint", "label_key", "parse", "read"]
