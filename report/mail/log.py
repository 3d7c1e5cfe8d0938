"""deliveries.jsonl: who was mailed which build. It lies beside the builds, since they never change."""

import operator
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from report.archive.publish import flush
from report.results import Record

LOG = "deliveries.jsonl"


class Delivery(Record):
    time: datetime
    build: str
    recipient: str
    delivered: bool
    """The server accepted it. What becomes of it afterwards, only a bounce can tell."""
    unconfirmed: Annotated[bool, Field(exclude_if=operator.not_)] = False
    """The whole message went, and no answer came."""
    bounced: Annotated[bool, Field(exclude_if=operator.not_)] = False
    """There is no such mailbox."""
    reason: str | None = None
    message_id: str
    verdicts: dict[str, list[str | None]]
    """By study: the advice's action and option."""


def deliveries(report: Path) -> Iterator[Delivery]:
    """Oldest first. A line that a crash cut short counts as not delivered."""
    with suppress(FileNotFoundError):
        for line in (report / LOG).read_bytes().splitlines():
            with suppress(ValidationError):
                yield Delivery.model_validate_json(line)


def record(report: Path, entries: list[Delivery]) -> None:
    with (report / LOG).open("ab+") as file:
        if file.tell():
            file.seek(-1, 2)
            file.write(b"" if file.read(1) == b"\n" else b"\n")
        file.writelines(entry.model_dump_json().encode() + b"\n" for entry in entries)
    flush(report / LOG)
