"""The exceptions that a build raises on purpose, and the helpers that word them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ReportError(Exception):
    """A fault that has a message for the user. `problems` holds one sentence for each thing that is wrong."""

    exit_code = 1

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class InputError(ReportError):
    """The config or the data cannot be used. Each problem names the key or column, the value found and the remedy."""

    exit_code = 2


class ArchiveError(ReportError):
    """An archived build is not as it was published."""

    exit_code = 3


class TooNew(ArchiveError):
    """A later version made the build, and this one cannot read it. That is no sign of damage."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. Use the version that made the build, or a later one.")
        self.reason = reason


class MailError(ReportError):
    """Mail did not reach everyone. The build is published and whole, and a rerun mails those who are still owed it."""

    exit_code = 4


class Bounced(MailError):
    """It reached all but mailboxes that do not exist. Those are not tried again with this build."""


class Stopped(BaseException):
    """SIGTERM arrived. Like an interrupt, it passes through handlers that blame the user's code."""


class Problems:
    """Gathers input errors, so that the user hears of all of them at once."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, problem: str) -> None:
        self.found.append(problem)

    @contextmanager
    def noted(self, prefix: str = "") -> Iterator[None]:
        """Record an `InputError` raised in the block, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.found.extend(prefix + problem for problem in error.problems)

    def raise_any(self) -> None:
        if self.found:
            raise InputError(*dict.fromkeys(self.found))


@contextmanager
def keyed(key: str, *, joint: str = ": ") -> Iterator[None]:
    """Put the config's key before each input error that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(*(key + joint + problem for problem in error.problems)) from error.__cause__


def listing(names: Iterable[object], *, most: int = 8) -> str:
    """Quote the first few names: `'a', 'b' and 3 more`."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def suggestion(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among the known ones."""
    known = list(known)
    nearest = get_close_matches(name, known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {listing(known, most=30)}."
