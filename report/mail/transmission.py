"""Handing one message to an SMTP server, with retries. Each recipient ends up accepted, refused or unconfirmed.

An SMTP transaction (RFC 5321) names the sender with MAIL and each recipient with RCPT, and sends the text with DATA. A
line with a single dot ends the text. After that final dot, the message cannot be called back.
"""

import re
import select
import smtplib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from report.config.mail import parse_address
from report.console import Progress
from report.mail.server import SendFailure, Server

_OK = 250
_OK_WILL_FORWARD = 251
_START_MAIL_INPUT = 354
# RFC 5321, 4.5.3.1.10: once some recipients are accepted, both codes mean that there are too many for one message.
_TOO_MANY_RECIPIENTS = (452, 552)
# RFC 1870 and RFC 3463: a reply says that the message is too large by its code, or by the status that opens its text.
_MESSAGE_TOO_LARGE = re.compile(rb"552 |5\d\d 5\.(3\.4|2\.3)\b")
_MAILBOX_FULL_STATUS = b"5.2.2"
# Status 5.7 and a refusal to relay are the server's policy, which can be changed, and say nothing of the mailbox.
_NO_SUCH_MAILBOX = re.compile(rb"55[013] (?!5\.7\.)(?!.*relay)", re.IGNORECASE)

# RFC 5321, 4.5.3.2.6: giving up sooner after the final dot makes duplicates.
_SECONDS_AFTER_FINAL_DOT = 600
# A judgement: a pause that nobody notices, in which an early refusal or a hang-up can still arrive.
_SECONDS_BEFORE_FINAL_DOT = 0.1
# The waits between attempts grow exponentially. Both values are judgements, which trade outlasting an outage against
# holding up the run.
_BACKOFF_FACTOR = 3
_MAX_BACKOFF_SECONDS = 3600


class _Reply(NamedTuple):
    """The server's answer to a command."""

    code: int
    text: bytes

    def matches(self, pattern: re.Pattern[bytes]) -> bool:
        """Return whether the reply's line, `<code> <text>`, starts with the pattern."""
        return bool(pattern.match(b"%d %s" % (self.code, self.text)))

    def as_error(self) -> smtplib.SMTPResponseException:
        """Return the exception that smtplib has for a refusal."""
        return smtplib.SMTPResponseException(self.code, self.text)


class _RecipientBatch(NamedTuple):
    """The recipients of one transaction, without those whom the server refused."""

    accepted: list[str]
    deferred: list[str]
    """The recipients past the server's limit for one message, who need another transaction."""


@dataclass
class Transmission:
    """The sending of one message. Call `run`, and then read `failures`."""

    server: Server
    versions: list[bytes]
    """The message and then, for a server that finds it too large, a shorter version. The first is the one to send."""
    progress: Progress
    before_commit: Callable[[list[str]], None] = lambda addresses: None
    """Called with the accepted recipients just before the final dot."""
    on_outcome: Callable[[list[str], SendFailure | None], None] = lambda addresses, failure: None
    """Called with the accepted recipients as soon as their outcome is known: a failure, or None for success."""
    failures: dict[str, SendFailure] = field(default_factory=dict)
    """The latest failure of each recipient who has not been reached."""
    reached_server: bool = False
    """Whether the server ever got as far as answering about a recipient."""
    _finished: set[str] = field(default_factory=set)
    """The recipients who are delivered, unconfirmed or refused for good."""

    def run(self, recipients: Sequence[str], attempts: int) -> None:
        """Send the message, and retry the recipients whose failure is temporary, in at most `attempts` connections."""
        waiting = list(recipients)
        for attempt in range(1, attempts + 1):
            self._connect_and_send(waiting)
            waiting = [address for address in waiting if address in self.failures and self.failures[address].temporary]
            if not waiting or attempt == attempts:
                return
            backoff = self.server.mail.backoff_seconds * _BACKOFF_FACTOR ** (attempt - 1)
            seconds = min(backoff, _MAX_BACKOFF_SECONDS)
            self.progress.note(f"Mail is delayed: {self.failures[waiting[0]].reason} Trying again in {seconds:g} s.")
            time.sleep(seconds)

    def _connect_and_send(self, recipients: list[str]) -> None:
        """Make one attempt: one connection, with as many transactions as the recipients need."""
        remaining = recipients
        try:
            with self.server.connect() as smtp:
                while remaining:
                    remaining = self._run_transaction(smtp, remaining)
        except OSError as error:
            for address in remaining:
                if address not in self._finished:
                    self.failures[address] = self.server.explain_error(error)

    def _run_transaction(self, smtp: smtplib.SMTP, recipients: list[str]) -> list[str]:
        """Send the message once, and return the recipients who need another transaction.

        They are those past the server's limit on recipients, or everyone if the shorter version is to be sent instead.
        """
        if not self._start_transaction(smtp):
            return recipients
        batch = self._name_recipients(smtp, recipients)
        if batch is None:
            smtp.rset()
            return recipients
        if not batch.accepted:
            return []

        reply = self._send_text(smtp, batch.accepted)
        if reply.matches(_MESSAGE_TOO_LARGE) and self._switch_to_shorter_version():
            self.on_outcome(batch.accepted, SendFailure("the message was too large.", temporary=True))
            smtp.rset()
            return batch.accepted + batch.deferred
        failure = None if reply.code == _OK else self.server.explain_error(reply.as_error())
        self._record_outcome(batch.accepted, failure)
        if failure and batch.deferred:
            smtp.rset()
        return batch.deferred

    def _start_transaction(self, smtp: smtplib.SMTP) -> bool:
        """Send MAIL. Return False if the message is too large, and the shorter version has taken its place."""
        size = len(self.versions[0])
        size_limit = smtp.esmtp_features.get("size", "")
        is_over_limit = size_limit.isdigit() and 0 < int(size_limit) < size
        if is_over_limit and self._switch_to_shorter_version():
            return False

        sender = parse_address(self.server.mail.sender).addr_spec
        options = [f"SIZE={size}"] if smtp.has_extn("size") else []
        reply = _Reply(*smtp.mail(sender, options))
        if reply.matches(_MESSAGE_TOO_LARGE) and self._switch_to_shorter_version():
            return False
        if reply.code != _OK:
            raise reply.as_error()
        return True

    def _name_recipients(self, smtp: smtplib.SMTP, recipients: list[str]) -> _RecipientBatch | None:
        """Send RCPT for each recipient, record those who are refused, and return the others.

        Return None if the message is too large, and the shorter version has taken its place.
        """
        accepted: list[str] = []
        for index, address in enumerate(recipients):
            reply = _Reply(*smtp.rcpt(address))
            self.reached_server = True
            if reply.code in (_OK, _OK_WILL_FORWARD):
                accepted.append(address)
                continue
            if reply.code in _TOO_MANY_RECIPIENTS and accepted:
                return _RecipientBatch(accepted, deferred=recipients[index:])
            is_too_large = reply.matches(_MESSAGE_TOO_LARGE) and _MAILBOX_FULL_STATUS not in reply.text
            if is_too_large and self._switch_to_shorter_version():
                return None
            failure = self.server.explain_error(reply.as_error())
            temporary = failure.temporary or reply.code in _TOO_MANY_RECIPIENTS
            bounced = reply.matches(_NO_SUCH_MAILBOX)
            self._record_failure([address], replace(failure, temporary=temporary, bounced=bounced))
        return _RecipientBatch(accepted, deferred=[])

    def _send_text(self, smtp: smtplib.SMTP, recipients: list[str]) -> _Reply:
        """Send DATA and the message's text, and return the server's last reply.

        This replaces `smtp.data`, which cannot tell a failure before the final dot from one after it.
        """
        reply = _Reply(*smtp.docmd("DATA"))
        if reply.code != _START_MAIL_INPUT:
            return reply
        # A dot that starts a line is doubled, so that it cannot be taken for the final dot.
        text = re.sub(rb"(?m)^\.", b"..", self.versions[0])
        smtp.send(text.removesuffix(b"\r\n") + b"\r\n")

        assert smtp.sock
        readable, _, _ = select.select([smtp.sock], [], [], _SECONDS_BEFORE_FINAL_DOT)
        if readable:  # The server has hung up, or is refusing already.
            raise _Reply(*smtp.getreply()).as_error()
        self.before_commit(recipients)
        return self._send_final_dot(smtp, recipients)

    def _send_final_dot(self, smtp: smtplib.SMTP, recipients: list[str]) -> _Reply:
        """End the text, and return the server's reply. If none comes, record the outcome and raise the `OSError`."""
        assert smtp.sock
        mail = self.server.mail
        is_timeout_configured = "timeout_seconds" in mail.model_fields_set
        try:
            smtp.send(b".\r\n")
            smtp.sock.settimeout(mail.timeout_seconds if is_timeout_configured else _SECONDS_AFTER_FINAL_DOT)
            reply = _Reply(*smtp.getreply())
            if reply.code < 200:  # smtplib gives -1 for a reply that it cannot read.
                raise smtplib.SMTPServerDisconnected
        except OSError as error:
            if isinstance(error.__context__, ConnectionResetError | BrokenPipeError):
                # smtplib wraps the socket's error in its own, hence `__context__`.
                # A connection is reset when its other end closes with data unread, so the message was not whole.
                failure = self.server.explain_error(error)
            else:
                reason = f"{self.server.host_and_port} received the whole message, but did not confirm it."
                failure = SendFailure(reason, unconfirmed=True)
            self._record_outcome(recipients, failure)
            raise
        smtp.sock.settimeout(mail.timeout_seconds)
        return reply

    def _switch_to_shorter_version(self) -> bool:
        """Make the shorter version the one to send, and return True. Return False if there is none."""
        if len(self.versions) == 1:
            return False
        self.progress.note(
            f"The message is too large for {self.server.host_and_port}, so it is sent without attachments."
        )
        del self.versions[0]
        return True

    def _record_outcome(self, addresses: list[str], failure: SendFailure | None) -> None:
        """Record how a transaction ended for its accepted recipients, and tell `on_outcome`."""
        if failure:
            self._record_failure(addresses, failure)
        else:
            self._finished.update(addresses)
            for address in addresses:
                self.failures.pop(address, None)
        self.on_outcome(addresses, failure)

    def _record_failure(self, addresses: list[str], failure: SendFailure) -> None:
        self.failures |= dict.fromkeys(addresses, failure)
        if not failure.temporary:
            self._finished.update(addresses)
