"""One message to an SMTP server, over verified TLS, until each recipient is accepted or refused for good."""

import base64
import smtplib
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage

from report.config.mail import Mail, mailbox
from report.errors import InputError, Problems
from report.progress import Progress

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_LONGEST_WAIT = 3600


@dataclass(frozen=True)
class Server:
    mail: Mail
    tls: ssl.SSLContext
    password: str | None = field(repr=False)

    @property
    def port(self) -> int:
        return self.mail.port or _PORTS[self.mail.security]


@dataclass(frozen=True)
class Refusal:
    reason: str
    temporary: bool


def server_of(mail: Mail | None) -> Server:
    """Raises for what is amiss on this side, before any work is done."""
    if mail is None:
        raise InputError("mail: the config has no [mail] table. Add one, with host, sender and to.")
    problems, password = Problems(), None
    with problems.noted():
        password = mail.password("mail")
    try:
        tls = ssl.create_default_context(cafile=mail.ca_file)
    except OSError as error:
        reason = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        problems.add(f"mail.ca_file: {mail.ca_file}: {reason}. Give a PEM file, with a path relative to the config.")
    problems.raise_any()
    return Server(mail, tls, password)


def transmit(
    server: Server,
    message: EmailMessage,
    recipients: Sequence[str],
    progress: Progress,
    accepted: Callable[[list[str]], None],
) -> dict[str, str]:
    """Returns why each recipient was not reached. `accepted` hears of the others the moment the server has them."""
    mail, content = server.mail, bytes(message)
    waiting, failed = list(recipients), dict[str, Refusal]()
    for attempt in range(1, mail.attempts + 1):
        with _attempt(server, content, waiting) as refused:
            if taken := [address for address in waiting if address not in refused]:
                accepted(taken)
        failed = {address: why for address, why in (failed | refused).items() if address not in taken}
        waiting = [address for address, why in refused.items() if why.temporary]
        if not waiting or attempt == mail.attempts:
            break
        seconds = min(mail.backoff_seconds * 3 ** (attempt - 1), _LONGEST_WAIT)
        progress.note(f"Mail is delayed: {refused[waiting[0]].reason} Trying again in {seconds:g} s.")
        time.sleep(seconds)
    return {address: why.reason for address, why in failed.items()}


@contextmanager
def _attempt(server: Server, content: bytes, recipients: Sequence[str]) -> Iterator[dict[str, Refusal]]:
    """The block runs before QUIT, which may hang or fail when the message has long been accepted."""
    try:
        smtp = _connected(server)
    except OSError as error:
        yield dict.fromkeys(recipients, _refusal(server, error))
        return
    with closing(smtp):
        yield _offered(smtp, server, content, recipients)
        with suppress(OSError):
            smtp.quit()


def _connected(server: Server) -> smtplib.SMTP:
    mail = server.mail
    if mail.security == "tls":
        return smtplib.SMTP_SSL(mail.host, server.port, timeout=mail.timeout_seconds, context=server.tls)
    return smtplib.SMTP(mail.host, server.port, timeout=mail.timeout_seconds)


def _offered(smtp: smtplib.SMTP, server: Server, content: bytes, recipients: Sequence[str]) -> dict[str, Refusal]:
    mail = server.mail
    try:
        if mail.security == "starttls":
            smtp.starttls(context=server.tls)
        if mail.username and server.password:
            _log_in(smtp, mail.username, server.password)
        replies = smtp.sendmail(mailbox(mail.sender).addr_spec, recipients, content)
    except smtplib.SMTPRecipientsRefused as error:
        # No message went out. After a 421 the exception lists only the recipients that had been tried.
        replies = dict.fromkeys(recipients, (421, b"the server closed the connection")) | error.recipients
    except OSError as error:  # Every exception of smtplib and ssl is one.
        return dict.fromkeys(recipients, _refusal(server, error))
    return {address: _refusal(server, smtplib.SMTPResponseException(*reply)) for address, reply in replies.items()}


def _log_in(smtp: smtplib.SMTP, username: str, password: str) -> None:
    if (username + password).isascii():
        smtp.login(username, password)
        return
    # smtplib sends only ASCII, where RFC 4616 has UTF-8.
    smtp.ehlo_or_helo_if_needed()
    code, reply = smtp.docmd("AUTH", f"PLAIN {_plain(username, password)}")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _plain(username: str, password: str) -> str:
    return _base64(f"\0{username}\0{password}")


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def _refusal(server: Server, error: OSError) -> Refusal:
    mail = server.mail
    where = f"{mail.host}:{server.port}"
    if isinstance(error, ssl.SSLCertVerificationError):
        remedy = "Check mail.host, or give its authority's certificate as mail.ca_file."
        return Refusal(f"the certificate of {where} is not trusted ({error.verify_message}). {remedy}", False)
    if isinstance(error, smtplib.SMTPResponseException):
        reply = error.smtp_error
        text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
        if server.password:  # Some servers repeat the command that they refuse.
            for secret in (_plain(mail.username or "", server.password), _base64(server.password), server.password):
                text = text.replace(secret, "***")
        said = f"{where} answered {error.smtp_code} {' '.join(text.split())[:300].rstrip('.')}."
        if isinstance(error, smtplib.SMTPAuthenticationError):
            said = f"the login was refused: {said} Check mail.username and {mail.password_env}."
        return Refusal(said, 400 <= error.smtp_code < 500)
    reason = str(error.strerror or error).rstrip(".")
    dropped = isinstance(error, smtplib.SMTPServerDisconnected | ssl.SSLEOFError)
    if isinstance(error, smtplib.SMTPException | ssl.SSLError) and not dropped:
        return Refusal(f"{where} does not speak as expected ({reason}). Check mail.security and mail.port.", False)
    return Refusal(f"{where} cannot be reached ({reason}). Check mail.host, mail.port and mail.security.", True)
