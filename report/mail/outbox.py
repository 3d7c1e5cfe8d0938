"""Mail that is owed: a file for each message, which stays until nobody waits for it."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from report.archive import layout
from report.archive.publish import flush
from report.results import Record

_FOLDER = "outbox"


class Owed(Record):
    name: str
    """The build's id, or one of its own for the news of a failure."""
    since: datetime
    waiting: list[str]
    sending: list[str] = []
    """Those to whom it is going just now. After a crash, nobody knows whether they have it."""
    message_id: str = ""
    verdicts: dict[str, list[str | None]] = {}
    lapses: bool = False
    """A later build makes it needless: it failed no gate, and nobody asked for just this one."""
    failure: str | None = None
    """The whole message, where it is no build's."""


def owed(report: Path) -> list[Owed]:
    """The builds in their order, and then the failures in theirs."""
    found = []
    for file in (report / _FOLDER).glob("*.json"):
        with suppress(ValidationError, FileNotFoundError):
            found.append(Owed.model_validate_json(file.read_bytes()))
    return sorted(found, key=lambda own: (own.failure is not None, layout.sequence(own.name), own.since, own.name))


def keep(report: Path, entry: Owed) -> None:
    folder = report / _FOLDER
    file, draft = folder / f"{entry.name}.json", folder / f"{entry.name}.draft"
    if not entry.waiting and not entry.sending:
        file.unlink(missing_ok=True)
        return
    folder.mkdir(parents=True, exist_ok=True)
    draft.write_text(entry.model_dump_json(), "utf-8")
    flush(draft)
    draft.replace(file)
    flush(folder)


def tidy(report: Path) -> None:
    with suppress(OSError):
        (report / _FOLDER).rmdir()
