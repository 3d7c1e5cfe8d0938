"""One message to its recipients, until each is accepted, refused for good or left unconfirmed."""

import re
import smtplib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from report.config.mail import mailbox
from report.mail.server import Refusal, Server
from report.progress import Progress

_LONGEST_WAIT = 3600
# RFC 5321, 4.5.3.1.10: after some recipients were taken, both mean that there are too many for one message.
_TOO_MANY = (452, 552)
_TOO_LARGE = 552


@dataclass
class Transmission:
    server: Server
    versions: list[bytes]
    """The message and then, for a server that finds it too large, the summary alone."""
    progress: Progress
    committing: Callable[[list[str]], None]
    """Hears of the recipients just before the line after which the message cannot be called back."""
    settled: Callable[[list[str], Refusal | None], None]
    """Hears at once what became of those."""
    failed: dict[str, Refusal] = field(default_factory=dict)
    reached: bool = False
    """The server got as far as discussing a recipient."""
    _done: set[str] = field(default_factory=set)
    """Delivered, unconfirmed or refused for good."""

    def run(self, recipients: Sequence[str], attempts: int) -> None:
        waiting = list(recipients)
        for attempt in range(1, attempts + 1):
            asked, left = waiting, waiting
            try:
                with self.server.session() as smtp:
                    while left:
                        left = self._transaction(smtp, left)
            except OSError as error:
                self.failed |= {address: self.server.refusal(error) for address in left if address not in self._done}
            waiting = [address for address in asked if address in self.failed and self.failed[address].temporary]
            if not waiting or attempt == attempts:
                return
            seconds = min(self.server.mail.backoff_seconds * 3 ** (attempt - 1), _LONGEST_WAIT)
            self.progress.note(f"Mail is delayed: {self.failed[waiting[0]].reason} Trying again in {seconds:g} s.")
            time.sleep(seconds)

    def _transaction(self, smtp: smtplib.SMTP, recipients: list[str]) -> list[str]:
        """Returns those who need a transaction of their own."""
        size, limit = len(self.versions[0]), smtp.esmtp_features.get("size", "")
        too_large = limit.isdigit() and 0 < int(limit) < size
        if too_large and self._shortened():
            return recipients
        code, reply = smtp.mail(mailbox(self.server.mail.sender).addr_spec, [f"SIZE={size}"] * smtp.has_extn("size"))
        if code == _TOO_LARGE and self._shortened():
            return recipients
        if code != 250:
            raise smtplib.SMTPResponseException(code, reply)
        taken: list[str] = []
        later: list[str] = []
        for place, address in enumerate(recipients):
            code, reply = smtp.rcpt(address)
            self.reached = True
            if code in (250, 251):
                taken.append(address)
            elif code in _TOO_MANY and taken:
                later = recipients[place:]
                break
            else:
                self._refused([address], self.server.refusal(smtplib.SMTPResponseException(code, reply)))
        if not taken:
            return []
        code, reply = self._data(smtp, taken)
        if code == _TOO_LARGE and self._shortened():
            self.settled(taken, Refusal("the message was too large.", temporary=True))
            smtp.rset()
            return taken + later
        refusal = None if code == 250 else self.server.refusal(smtplib.SMTPResponseException(code, reply))
        self._settle(taken, refusal)
        if refusal and later:
            smtp.rset()
        return later

    def _data(self, smtp: smtplib.SMTP, taken: list[str]) -> tuple[int, bytes]:
        """As `smtp.data`, which cannot tell a failure before the last line from one after it."""
        code, reply = smtp.docmd("DATA")
        if code != 354:
            return code, reply
        smtp.send(re.sub(rb"(?m)^\.", b"..", self.versions[0]).removesuffix(b"\r\n") + b"\r\n")
        self.committing(taken)
        try:
            smtp.send(b".\r\n")
            code, reply = smtp.getreply()
            if code < 200:
                raise smtplib.SMTPServerDisconnected
        except OSError:
            self._settle(
                taken, Refusal(f"{self.server.where} got the whole message and did not answer.", unconfirmed=True)
            )
            raise
        return code, reply

    def _shortened(self) -> bool:
        if len(self.versions) == 1:
            return False
        self.progress.note(f"The message is too large for {self.server.where}, so the summary goes alone.")
        del self.versions[0]
        return True

    def _settle(self, addresses: list[str], refusal: Refusal | None) -> None:
        if refusal:
            self._refused(addresses, refusal)
        else:
            self._done.update(addresses)
            self.failed = {address: why for address, why in self.failed.items() if address not in addresses}
        self.settled(addresses, refusal)

    def _refused(self, addresses: list[str], refusal: Refusal) -> None:
        self.failed |= dict.fromkeys(addresses, refusal)
        self._done.update(() if refusal.temporary else addresses)
