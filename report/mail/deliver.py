"""Who is owed a build, and seeing that they get it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from report import clock
from report.archive import layout, publish
from report.config.mail import Mail, When, mailbox
from report.config.report import Config
from report.errors import MailError, ReportError
from report.mail import log
from report.mail.message import failure_message, report_message
from report.mail.smtp import Server, transmit
from report.progress import Progress
from report.results.report import Results


def deliver(
    build: Path, results: Results, server: Server, progress: Progress, *, when: Collection[When], again: bool = False
) -> None:
    """Mail those who are owed this build. Raises `MailError`, naming each one who was not reached."""
    report, mail = build.parent, server.mail
    with _logging(report), publish.locked(report, progress, name=".mail.lock"):
        everyone = _envelope((*mail.to, *mail.cc, *mail.bcc))
        owed = everyone if again else _owed(everyone, results, log.deliveries(report), when)
        if not owed:
            progress.note("No mail is owed for this build.")
            return
        message, left_out = report_message(build, results, mail)
        for absent in (name for name in mail.attach if not (build / name).is_file()):
            progress.note(f"{absent} is not attached: the build was made without it. Check --format.")
        for name in left_out:
            progress.note(f"{name} is not attached: the message would pass mail.max_megabytes.")

        def record(addresses: Sequence[str], reasons: dict[str, str] | None = None) -> None:
            about = {"time": clock.now(), "build": results.build, "message_id": message["Message-ID"]}
            about |= {"verdicts": _verdicts(results), "delivered": reasons is None}
            log.record(report, [log.Delivery(recipient=a, reason=(reasons or {}).get(a), **about) for a in addresses])

        record([])  # A log that cannot be written should stop the mail before it is sent, not after.
        progress.step("Mailing")
        failed = transmit(server, message, owed, progress, record)
        record(list(failed), failed)
    if reached := [address for address in owed if address not in failed]:
        progress.note(f"Mailed to {', '.join(reached)}.")
    if failed:
        raise MailError(*_by_reason(failed))


def write_eml(build: Path, results: Results, mail: Mail, folder: Path) -> Path:
    layout.refuse_inside_build(folder)
    file = folder / f"{results.name}-{results.build}.eml"
    with publish.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bytes(report_message(build, results, mail)[0]))
    return file


@contextmanager
def telling_of_failure(config: Config, server: Server, progress: Progress) -> Iterator[None]:
    """Mail `on_error` if the block raises. The exception goes on, whether or not that mail arrives."""
    try:
        yield
    except Exception as error:
        if server.mail.on_error:
            # Another library's message could hold anything, so only its kind leaves the machine.
            problems = error.problems if isinstance(error, ReportError) else [f"{type(error).__name__}. See the log."]
            message = failure_message(config, server.mail, problems)
            failed = transmit(server, message, _envelope(server.mail.on_error), progress, lambda _: None)
            for line in _by_reason(failed):
                progress.note(line)
        raise


@contextmanager
def _logging(report: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MailError(
            f"mail cannot be logged in {report / log.LOG}: {error.strerror}. Check the free space and the permissions."
        ) from error


def _envelope(addresses: Iterable[str]) -> list[str]:
    """Each mailbox once, however it is spelt."""
    bare = [mailbox(address).addr_spec for address in addresses]
    return list({address.lower(): address for address in bare}.values())


def _verdicts(results: Results) -> dict[str, list[str | None]]:
    return {
        name: [
            study.verdict.standing,
            study.verdict.model if study.verdict.standing == "adopt" else None,
            study.incumbent.standing if study.incumbent else None,
        ]
        for name, study in results.studies.items()
    }


def _owed(everyone: Sequence[str], results: Results, past: Iterable[log.Delivery], when: Collection[When]) -> list[str]:
    """A verdict has changed if it is not the one that the recipient last got, so a lost mail is made good later."""
    delivered = sorted((entry for entry in past if entry.delivered), key=lambda entry: layout.sequence(entry.build))
    have_it = {entry.recipient.lower() for entry in delivered if entry.build == results.build}
    last_heard = {entry.recipient.lower(): entry.verdicts for entry in delivered}
    to_all = "always" in when or ("gate_failed" in when and not all(gate.passed for gate in results.gates))
    return [
        address
        for address in everyone
        if address.lower() not in have_it
        and (to_all or ("verdict_changed" in when and last_heard.get(address.lower()) != _verdicts(results)))
    ]


def _by_reason(failed: dict[str, str]) -> list[str]:
    return [
        f"Mail did not reach {', '.join(address for address in failed if failed[address] == reason)}: {reason}"
        for reason in dict.fromkeys(failed.values())
    ]
