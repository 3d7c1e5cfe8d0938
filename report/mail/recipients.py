"""Deciding who is to get a build, and queueing it for them in the outbox."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from report.archive import layout
from report.config.mail import Mail, MailOccasion, parse_address
from report.console import Progress
from report.mail import log, outbox
from report.mail.log import Delivery
from report.mail.outbox import OutboxEntry
from report.results import Results
from report.runtime import now

SendRequest = Literal["not_yet_sent", "also_unconfirmed", "everyone"]
"""Whom `model-report send` is to mail: by default, with `--unconfirmed` and with `--again`."""


def queue_build(
    report_folder: Path,
    results: Results,
    mail: Mail,
    progress: Progress,
    *,
    when: Collection[MailOccasion],
    request: SendRequest | None = None,
) -> None:
    """Record in the outbox who is to get the build whose `results` these are. Nothing is sent yet.

    A new build is queued before it is published, so that no crash can come between the two. `when` lists the occasions
    for mail, as `mail.when` does. `request` is given only when somebody asks for this very build to be sent.
    """
    with outbox.hold_mail_lock(report_folder, progress):
        recipients = report_recipients(mail)
        deliveries = list(log.read_deliveries(report_folder))
        queued_builds = [entry for entry in outbox.read_entries(report_folder) if (report_folder / entry.name).is_dir()]
        entry = _find_or_create_entry(queued_builds, results)

        if request == "everyone":
            due = recipients
        else:
            due = _due_recipients(recipients, results, _mailing_history(deliveries, queued_builds), when)

        last_attempts = _last_attempts(deliveries, results.build)
        if request is None:
            bounced = {address for address, delivery in last_attempts.items() if delivery.bounced}
            due = [address for address in due if address.lower() not in bounced]
        elif request == "also_unconfirmed":
            entry, unconfirmed = _prepare_unconfirmed_resend(entry, recipients, last_attempts)
            due = due + unconfirmed

        waiting = unique_addresses([*entry.waiting, *due])
        can_be_superseded = request is None and _passes_all_gates(results)
        outbox.save_entry(report_folder, entry.replace(waiting=waiting, lapses=can_be_superseded))


def report_recipients(mail: Mail) -> list[str]:
    """Return the bare addresses of everyone under `to`, `cc` and `bcc`."""
    return unique_addresses((*mail.to, *mail.cc, *mail.bcc))


def unique_addresses(addresses: Iterable[str]) -> list[str]:
    """Return each mailbox once, without its display name. Spellings that differ only in case are the same mailbox.

    >>> unique_addresses(["Ana <Ana@example.com>", "joan@example.com", "ana@example.com"])
    ['ana@example.com', 'joan@example.com']
    """
    bare_addresses = [parse_address(address).addr_spec for address in addresses]
    return list({address.lower(): address for address in bare_addresses}.values())


def _find_or_create_entry(queued_builds: Iterable[OutboxEntry], results: Results) -> OutboxEntry:
    for entry in queued_builds:
        if entry.name == results.build:
            return entry
    return OutboxEntry(name=results.build, since=now(), waiting=[], verdicts=_advice_by_study(results))


def _last_attempts(deliveries: Iterable[Delivery], build_id: str) -> dict[str, Delivery]:
    """Return the latest logged delivery of a build to each recipient, by the address in lower case."""
    return {delivery.recipient.lower(): delivery for delivery in deliveries if delivery.build == build_id}


def _prepare_unconfirmed_resend(
    entry: OutboxEntry, recipients: Sequence[str], last_attempts: dict[str, Delivery]
) -> tuple[OutboxEntry, list[str]]:
    """Return the entry with the Message-ID of its unconfirmed deliveries, and the recipients of those.

    Under the same id, a mail program shows the message only once to those who did get it.
    """
    unconfirmed = {address: delivery for address, delivery in last_attempts.items() if delivery.unconfirmed}
    if unconfirmed:
        first_delivery = next(iter(unconfirmed.values()))
        entry = entry.replace(message_id=first_delivery.message_id)
    return entry, [address for address in recipients if address.lower() in unconfirmed]


@dataclass(frozen=True)
class _Mailing:
    """A build that one recipient has got, may have got, or is about to get."""

    build_id: str
    address: str
    """The recipient's address, in lower case."""
    advice: dict[str, list[str | None]]


def _mailing_history(deliveries: Iterable[Delivery], queued_builds: Iterable[OutboxEntry]) -> list[_Mailing]:
    """Return who has got or is about to get which build, oldest build first."""
    mailings = []
    for delivery in deliveries:
        if delivery.delivered or delivery.unconfirmed:
            mailings.append(_Mailing(delivery.build, delivery.recipient.lower(), delivery.verdicts))
    for entry in queued_builds:
        for address in (*entry.waiting, *entry.sending):
            mailings.append(_Mailing(entry.name, address.lower(), entry.verdicts))
    build_mailings = [mailing for mailing in mailings if mailing.advice]  # A failure notice carries no advice.
    return sorted(build_mailings, key=lambda mailing: layout.sequence_number(mailing.build_id))


def _due_recipients(
    recipients: Sequence[str], results: Results, history: Sequence[_Mailing], when: Collection[MailOccasion]
) -> list[str]:
    """Return the recipients who lack this build and should get it on one of the occasions in `when`.

    A change is measured from the build that each recipient last got, or is about to get.
    """
    have_build = {mailing.address for mailing in history if mailing.build_id == results.build}
    lacking_build = [address for address in recipients if address.lower() not in have_build]
    if "always" in when or ("gate_failed" in when and not _passes_all_gates(results)):
        return lacking_build
    if "verdict_changed" not in when:
        return []
    last_mailings = {mailing.address: mailing for mailing in history}
    return [address for address in lacking_build if _has_changed_since(last_mailings.get(address.lower()), results)]


def _has_changed_since(mailing: _Mailing | None, results: Results) -> bool:
    """Return whether a build has other advice than an earlier mailing, or a new alert. With no mailing, it has."""
    if mailing is None or mailing.advice != _advice_by_study(results):
        return True
    return any(_new_alerts(results, name, since_build=mailing.build_id) for name in results.studies)


def _new_alerts(results: Results, name: str, *, since_build: str) -> set[str]:
    """Return a study's alerts that have not stood in every build from `since_build` on.

    So an alert that went away and came back is new again, although its going sent no mail.
    """
    earlier_builds = results.history[name].builds[:-1] if name in results.history else []
    first_number = layout.sequence_number(since_build)
    earlier_alerts = [
        set(build.advice.attention)
        for build in earlier_builds
        if build.advice and layout.sequence_number(build.build) >= first_number
    ]
    standing_alerts = set.intersection(*earlier_alerts) if earlier_alerts else set()
    return set(results.studies[name].advice.attention) - standing_alerts


def _advice_by_study(results: Results) -> dict[str, list[str | None]]:
    return {name: [study.advice.action, study.advice.option] for name, study in results.studies.items()}


def _passes_all_gates(results: Results) -> bool:
    return all(gate.passed for gate in results.gates)
