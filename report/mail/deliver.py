"""Sending the messages in a report's outbox, and recording what became of each recipient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from email import message_from_string
from email.message import EmailMessage
from pathlib import Path

from report.archive import integrity, layout, publish
from report.console import Progress
from report.errors import ArchiveError, BounceError, MailError
from report.mail import log, outbox
from report.mail.message import EMAIL_POLICY, compose_report_message
from report.mail.outbox import OutboxEntry
from report.mail.recipients import report_recipients, unique_addresses
from report.mail.server import SendFailure, Server
from report.mail.transmission import Transmission
from report.runtime import now

# A message that has waited longer says in its subject which day it is about. The value is a judgement: a little under
# a day, so that mail which goes out with the next daily run does not pass for that day's.
_MAX_DELAY_WITHOUT_DATE = timedelta(hours=20)


def deliver_outbox(
    report_folder: Path, server: Server, progress: Progress, *, attempts: int | None = None, just_built: bool = False
) -> None:
    """Send every queued message, oldest first.

    `attempts` overrides `mail.attempts`. `just_built` says that a build has just succeeded, which makes the notices of
    earlier failures stale. Raises a `MailError` that names everyone who was not reached. It is a `BounceError` if the
    only problem is mailboxes that do not exist.
    """
    with outbox.hold_mail_lock(report_folder, progress):
        sender = _OutboxSender(report_folder, server, progress, attempts or server.mail.attempts)
        entries = outbox.read_entries(report_folder)
        for index, entry in enumerate(entries):
            superseded = _superseded_recipients(report_folder, entry, entries[index + 1 :], just_built=just_built)
            if superseded:
                progress.note(
                    f"The mail of {entry.name} is superseded by a later one, "
                    f"so it is not sent to {', '.join(superseded)}."
                )
            sender.send(entry.replace(waiting=_without(entry.waiting, superseded)))
        if not entries:
            progress.note("There is no mail to send for this build.")
        outbox.remove_if_empty(report_folder)

    if sender.problems:
        error_class = BounceError if sender.only_bounces else MailError
        raise error_class(*dict.fromkeys(sender.problems))


def _superseded_recipients(
    report_folder: Path, entry: OutboxEntry, later_entries: Sequence[OutboxEntry], *, just_built: bool
) -> list[str]:
    """Return the waiting recipients for whom a message is out of date.

    `later_entries` are those after it in the outbox. Any successful build makes a failure notice out of date.
    """
    if entry.failure and just_built:
        return entry.waiting
    getting_newer_message: set[str] = set()
    for later_entry in later_entries:
        if _supersedes(later_entry, entry, report_folder):
            getting_newer_message.update(address.lower() for address in later_entry.waiting)
    return [address for address in entry.waiting if address.lower() in getting_newer_message]


def _supersedes(later: OutboxEntry, earlier: OutboxEntry, report_folder: Path) -> bool:
    """Return whether both are failure notices, or `later` is a published build and `earlier.lapses` is set."""
    if earlier.failure:
        return bool(later.failure)
    return earlier.lapses and not later.failure and (report_folder / later.name).is_dir()


@dataclass
class _OutboxSender:
    """One pass over the outbox, which sends its entries one by one and collects the problems."""

    report_folder: Path
    server: Server
    progress: Progress
    attempts: int
    problems: list[str] = field(default_factory=list)
    only_bounces: bool = True
    """Whether every problem so far is a mailbox that does not exist."""
    outage: SendFailure | None = None
    """Why the server was given up on, if it was. The remaining messages then wait for the next run."""

    def send(self, entry: OutboxEntry) -> None:
        """Send an entry's message to those of its waiting recipients who are still in the config.

        The entry of a build that is not published is left waiting, or dropped if the build never will be.
        """
        if entry.sending:
            entry = self._recover_from_crash(entry)
        if not entry.failure and not (self.report_folder / entry.name).is_dir():
            # The build may be about to be published. Once its number has gone to another build, it never will be.
            if layout.sequence_number(entry.name) < publish.next_sequence_number(self.report_folder):
                outbox.save_entry(self.report_folder, entry.replace(waiting=[]))
            return

        entry = self._drop_unlisted_recipients(entry)
        outbox.save_entry(self.report_folder, entry)
        if not entry.waiting:
            return
        try:
            versions = self._compose_versions(entry)
        except ArchiveError as error:
            self.only_bounces = False
            self.problems.append(f"The mail of {entry.name} cannot be sent, because its build is damaged: {error}")
            return
        message_id = str(versions[0]["Message-ID"])
        self._transmit(entry.replace(message_id=message_id), versions)

    def _recover_from_crash(self, entry: OutboxEntry) -> OutboxEntry:
        """Return the entry with nobody under `sending`. Those of them with no logged outcome become unconfirmed."""
        logged = {
            delivery.recipient
            for delivery in log.read_deliveries(self.report_folder)
            if delivery.message_id == entry.message_id and (delivery.delivered or delivery.unconfirmed)
        }
        in_doubt = [address for address in entry.sending if address not in logged]
        if in_doubt:
            failure = SendFailure("an earlier run was stopped while it was sending the message.", unconfirmed=True)
            _log_outcome(self.report_folder, entry, in_doubt, failure)
            self.only_bounces = False
            self.problems += _describe_failures(dict.fromkeys(in_doubt, failure), entry)
        recovered = entry.replace(sending=[])
        outbox.save_entry(self.report_folder, recovered)
        return recovered

    def _drop_unlisted_recipients(self, entry: OutboxEntry) -> OutboxEntry:
        """Return the entry without the recipients who have left the config since it was queued."""
        mail = self.server.mail
        recipients = unique_addresses(mail.on_error) if entry.failure else report_recipients(mail)
        listed = {address.lower() for address in recipients}
        return entry.replace(waiting=[address for address in entry.waiting if address.lower() in listed])

    def _compose_versions(self, entry: OutboxEntry) -> list[EmailMessage]:
        """Return the entry's message and, if that has attachments, a version without them for a strict server."""
        if entry.failure:
            return [message_from_string(entry.failure, policy=EMAIL_POLICY)]
        mail = self.server.mail
        build_folder = self.report_folder / entry.name
        _, results = integrity.open_build(build_folder)
        full_message, too_large_files = compose_report_message(build_folder, results, mail)
        for attachment in mail.attach:
            if not (build_folder / attachment).is_file():
                self.progress.note(f"{attachment} is not attached: the build was made without it. Check --format.")
        for name in too_large_files:
            self.progress.note(f"{name} is not attached: the message would be larger than mail.max_megabytes.")
        no_room_for_attachments = mail.model_copy(update={"max_megabytes": 0})
        short_message, _ = compose_report_message(build_folder, results, no_room_for_attachments)

        message_id = entry.message_id or full_message["Message-ID"]
        is_late = now() - results.built > _MAX_DELAY_WITHOUT_DATE
        date_suffix = f" ({results.built:%Y-%m-%d})" if is_late else ""
        for message in (full_message, short_message):
            message.replace_header("Message-ID", message_id)
            message.replace_header("Subject", f"{message['Subject']}{date_suffix}")
        if any(full_message.iter_attachments()):
            return [full_message, short_message]
        return [full_message]

    def _transmit(self, entry: OutboxEntry, versions: list[EmailMessage]) -> None:
        """Hand the message to the server, and leave in the outbox only those who are to be tried again."""
        journal = _SendingJournal(self.report_folder, entry, waiting=list(entry.waiting))
        if self.outage:
            failures = dict.fromkeys(entry.waiting, self.outage)
        else:
            failures = self._run_transmission(entry.waiting, versions, journal)

        for address in journal.waiting:
            _log_outcome(self.report_folder, entry, [address], failures[address])
        to_retry = [address for address in journal.waiting if not failures[address].bounced]
        outbox.save_entry(self.report_folder, entry.replace(waiting=to_retry))

        if not all(failure.bounced for failure in failures.values()):
            self.only_bounces = False
        reached = [address for address in entry.waiting if address not in failures]
        if reached:
            self.progress.note(f"Mailed to {', '.join(reached)}.")
        self.problems += _describe_failures(failures, entry)

    def _run_transmission(
        self, recipients: list[str], versions: list[EmailMessage], journal: "_SendingJournal"
    ) -> dict[str, SendFailure]:
        """Send the message, and return the failure of each recipient who was not reached."""
        # A log that cannot be written should stop the mail before it is sent.
        log.append_deliveries(self.report_folder, [])
        self.progress.step("Mailing")
        transmission = Transmission(
            self.server,
            [bytes(message) for message in versions],
            self.progress,
            before_commit=journal.mark_sending,
            on_outcome=journal.record_outcome,
        )
        transmission.run(recipients, self.attempts)
        if not transmission.reached_server:
            self.outage = transmission.failures[recipients[0]]
        return transmission.failures


@dataclass
class _SendingJournal:
    """The record on disk of one message while it is sent, so that a crash neither loses it nor sends it twice."""

    report_folder: Path
    entry: OutboxEntry
    waiting: list[str]
    """The recipients whose delivery is so far neither accepted nor unconfirmed."""

    def mark_sending(self, addresses: list[str]) -> None:
        """Record that the message is about to go to `addresses` beyond recall."""
        entry = self.entry.replace(waiting=_without(self.waiting, addresses), sending=addresses)
        with log.explain_disk_errors(self.report_folder):
            outbox.save_entry(self.report_folder, entry)

    def record_outcome(self, addresses: list[str], failure: SendFailure | None) -> None:
        """Log `addresses` as done if they have the message, or may have it. Otherwise they go back to waiting."""
        with log.explain_disk_errors(self.report_folder):
            if failure is None or failure.unconfirmed:
                _log_outcome(self.report_folder, self.entry, addresses, failure)
                self.waiting = _without(self.waiting, addresses)
            outbox.save_entry(self.report_folder, self.entry.replace(waiting=self.waiting))


def _log_outcome(report_folder: Path, entry: OutboxEntry, addresses: list[str], failure: SendFailure | None) -> None:
    """Add a line to the delivery log for each address. A `failure` of None means that the server accepted them."""
    reason = None
    if failure:
        reason = f"unconfirmed: {failure.reason}" if failure.unconfirmed else failure.reason
    time = now()
    deliveries = [
        log.Delivery(
            time=time,
            build=entry.name,
            recipient=address,
            delivered=failure is None,
            unconfirmed=failure is not None and failure.unconfirmed,
            bounced=failure is not None and failure.bounced,
            reason=reason,
            message_id=entry.message_id,
            verdicts=entry.verdicts,
        )
        for address in addresses
    ]
    log.append_deliveries(report_folder, deliveries)


def _describe_failures(failure_by_address: Mapping[str, SendFailure], entry: OutboxEntry) -> list[str]:
    """Return one sentence for each distinct failure, which names the recipients that it befell."""
    sentences = []
    for failure in dict.fromkeys(failure_by_address.values()):
        addresses = ", ".join(address for address in failure_by_address if failure_by_address[address] == failure)
        if failure.unconfirmed:
            remedy = "It will not be sent again unless you run model-report send with --unconfirmed."
            sentences.append(f"The mail of {entry.name} to {addresses} is unconfirmed: {failure.reason} {remedy}")
        else:
            sentences.append(f"Mail did not reach {addresses}: {failure.reason}")
    return sentences


def _without(addresses: list[str], excluded: list[str]) -> list[str]:
    return [address for address in addresses if address not in excluded]
