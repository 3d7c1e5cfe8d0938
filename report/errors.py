"""The exceptions that the package raises on purpose, and the helpers that collect and word their messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ReportError(Exception):
    """The base class of every error that has a message for the user.

    Parameters
    ----------
    *problems : str
        One sentence for each thing that is wrong.

    Attributes
    ----------
    problems : tuple of str
        Those sentences. `str(error)` has one on each line.
    exit_code : int
        The code with which the command line exits on this error.

    See Also
    --------
    InputError : The config or the data cannot be used.
    MailError : Mail did not reach everyone.

    Examples
    --------
    >>> import report
    >>> try:
    ...     report.Config(curency="USD")
    ... except report.ReportError as error:
    ...     error.problems
    ('studies: this key is required. Add it.', "curency: unknown key. Did you mean 'currency'?")
    """

    exit_code = 1

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class InputError(ReportError):
    """The config, the data or an argument cannot be used.

    Attributes
    ----------
    problems : tuple of str
        One sentence for each problem, which names the key or column, the value found and the remedy.
    exit_code : int
        The command line's exit code, which is 2.

    Examples
    --------
    >>> import report
    >>> report.build("report.toml", jobs=0)
    Traceback (most recent call last):
    report.errors.InputError: jobs is 0. Pass 1 or more, or None to use every core where that is quicker.
    """

    exit_code = 2


class ArchiveError(ReportError):
    """An archived build is not as it was published."""

    exit_code = 3


class NewerVersionError(ArchiveError):
    """A later version made the build, and this one cannot read it. That is no sign of damage."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. Use the version that made the build, or a later one.")
        self.reason = reason


class MailError(ReportError):
    """Mail did not reach everyone, although the build is published and whole.

    The mail stays in the report's outbox, and the next run with `send=True` tries again. The exceptions are a mailbox
    that does not exist, and a delivery that the server never confirmed. See docs/reference/gates-and-mail.md.

    Attributes
    ----------
    problems : tuple of str
        One sentence for each cause, which names the recipients that it concerns.
    exit_code : int
        The command line's exit code, which is 4.
    """

    exit_code = 4


class BounceError(MailError):
    """Mail reached everyone but the mailboxes that do not exist. They are not tried again with this build."""


class Terminated(BaseException):
    """SIGTERM arrived. Like `KeyboardInterrupt`, this passes through the handlers that blame the user's code."""


class Problems:
    """A collector of input errors, so that the user hears of all of them at once."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, problem: str) -> None:
        """Record one problem."""
        self.messages.append(problem)

    @contextmanager
    def collect(self, prefix: str = "") -> Iterator[None]:
        """Record the problems of an `InputError` that the block raises, each after `prefix`, and carry on."""
        try:
            yield
        except InputError as error:
            self.messages.extend(prefix + problem for problem in error.problems)

    def raise_if_any(self) -> None:
        """Raise one `InputError` with every distinct problem so far, if there is any."""
        if self.messages:
            raise InputError(*dict.fromkeys(self.messages))


@contextmanager
def prefix_errors(key: str, *, separator: str = ": ") -> Iterator[None]:
    """Put a config key, and a separator, before each problem of an `InputError` that the block raises."""
    try:
        yield
    except InputError as error:
        problems = [key + separator + problem for problem in error.problems]
        raise InputError(*problems) from error.__cause__


def quote_names(names: Iterable[object], *, max_names: int = 8) -> str:
    """Return the first few names in quotes, and a count of the rest, as in `'a', 'b' and 3 more`."""
    quoted = [repr(str(name)) for name in names]
    text = ", ".join(quoted[:max_names])
    if len(quoted) > max_names:
        text += f" and {len(quoted) - max_names:,} more"
    return text


def suggest_name(name: str, known_names: Iterable[str]) -> str:
    """Return the remedy for an unknown name: the nearest known one or, if none is near, a list of them."""
    candidates = list(known_names)
    nearest = get_close_matches(name, candidates, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return list_choices(candidates)


def list_choices(names: Iterable[str]) -> str:
    """Return a remedy that lists the names and favours none.

    Use it for classes and arms, where the nearest name is often the opposite: "treated" is nearest to "untreated".
    """
    return f"Choose from {quote_names(names, max_names=30)}."
