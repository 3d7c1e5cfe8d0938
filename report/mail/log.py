"""The delivery log: who was mailed which build. It lies beside the builds, since they never change."""

import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from report.archive.publish import flush_to_disk
from report.errors import MailError
from report.results import Record

_FILE_NAME = "deliveries.jsonl"

_OmittedIfFalse = Annotated[bool, Field(exclude_if=operator.not_)]


class Delivery(Record):
    """One line of the log: the outcome of sending one message to one recipient."""

    time: datetime
    build: str
    """The name of the outbox entry, which is the build's id unless the message is about a failure."""
    recipient: str
    delivered: bool
    """Whether the server accepted the message. What becomes of it afterwards, only a bounce can tell."""
    unconfirmed: _OmittedIfFalse = False
    """Whether the whole message was sent and no answer came."""
    bounced: _OmittedIfFalse = False
    """Whether the server said that there is no such mailbox."""
    reason: str | None = None
    """Why the message was not delivered."""
    message_id: str
    verdicts: dict[str, list[str | None]]
    """The advice that the message carried, as `[action, option]` by study."""


def read_deliveries(report_folder: Path) -> Iterator[Delivery]:
    """Yield the logged deliveries, oldest first. A line that a crash cut short is skipped, so counts as not sent."""
    with suppress(FileNotFoundError):
        for line in (report_folder / _FILE_NAME).read_bytes().splitlines():
            with suppress(ValidationError):
                yield Delivery.model_validate_json(line)


def append_deliveries(report_folder: Path, deliveries: list[Delivery]) -> None:
    """Add deliveries to the log, which is created if need be, and flush it to the disk."""
    path = report_folder / _FILE_NAME
    with path.open("ab+") as file:
        if file.tell() > 0:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # A crash cut the last line short, and the next must not join it.
                file.write(b"\n")
        file.writelines(delivery.model_dump_json().encode() + b"\n" for delivery in deliveries)
    flush_to_disk(path)


@contextmanager
def explain_disk_errors(report_folder: Path) -> Iterator[None]:
    """Turn an `OSError` from the log, the outbox or their lock into a `MailError` with a remedy."""
    try:
        yield
    except OSError as error:
        path = report_folder / _FILE_NAME
        raise MailError(
            f"the mail log {path} cannot be written: {error.strerror}. Check the free space and the permissions."
        ) from error
