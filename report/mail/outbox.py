"""A report's outbox: one JSON file for each queued message, which stays until no recipient is waiting for it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from report.archive import layout, publish
from report.console import Progress
from report.mail.log import explain_disk_errors
from report.portability import replace_path
from report.results import Record

_FOLDER_NAME = "outbox"
_LOCK_NAME = ".mail.lock"


class OutboxEntry(Record):
    """A queued message, which is either a build's report or the notice of a build that failed."""

    name: str
    """The build's id or, for a failure notice, an id of its own."""
    since: datetime
    """When the message was queued."""
    waiting: list[str]
    """The recipients who have yet to get it."""
    sending: list[str] = []
    """The recipients to whom it is being sent at this moment. After a crash, nobody knows whether they have it."""
    message_id: str = ""
    """The Message-ID header, which stays the same over all attempts. It is empty before the first."""
    verdicts: dict[str, list[str | None]] = {}
    """The build's advice, as `[action, option]` by study."""
    lapses: bool = False
    """Whether a later build supersedes it. That is so if it failed no gate, and nobody asked for this very build."""
    failure: str | None = None
    """The whole text of a failure notice. It is None for a build, whose message is composed from the archive."""


@contextmanager
def hold_mail_lock(report_folder: Path, progress: Progress) -> Iterator[None]:
    """Keep other runs out of the report's outbox and log during the block, and explain any disk error in it."""
    with explain_disk_errors(report_folder), publish.hold_lock(report_folder, progress, name=_LOCK_NAME):
        yield


def read_entries(report_folder: Path) -> list[OutboxEntry]:
    """Return the queued messages: the builds from oldest to newest, and then the failure notices likewise."""
    entries = []
    for file in (report_folder / _FOLDER_NAME).glob("*.json"):
        with suppress(ValidationError, FileNotFoundError):
            entries.append(OutboxEntry.model_validate_json(file.read_bytes()))
    return sorted(entries, key=_sending_order)


def _sending_order(entry: OutboxEntry) -> tuple[bool, int, datetime, str]:
    is_failure_notice = entry.failure is not None
    return is_failure_notice, layout.sequence_number(entry.name), entry.since, entry.name


def save_entry(report_folder: Path, entry: OutboxEntry) -> None:
    """Write an entry's file atomically, or delete it if the entry has no recipient left."""
    folder = report_folder / _FOLDER_NAME
    file = folder / f"{entry.name}.json"
    if not entry.waiting and not entry.sending:
        file.unlink(missing_ok=True)
        return
    folder.mkdir(parents=True, exist_ok=True)
    draft_file = folder / f"{entry.name}.draft"
    draft_file.write_text(entry.model_dump_json(), "utf-8")
    publish.flush_to_disk(draft_file)
    replace_path(draft_file, file)
    publish.flush_to_disk(folder)


def remove_if_empty(report_folder: Path) -> None:
    """Remove the outbox's folder if it holds nothing."""
    with suppress(OSError):
        (report_folder / _FOLDER_NAME).rmdir()
