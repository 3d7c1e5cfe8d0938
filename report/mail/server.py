"""An SMTP server: reaching it over verified TLS, logging in, and handing it one message.

Each recipient ends up accepted, refused for good or unconfirmed.
"""

import base64
import re
import select
import smtplib
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from report.config.mail import Mail, ascii_domain, mailbox, secret
from report.console import Progress
from report.errors import InputError, Problems

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


_LONGEST_WAIT = 3600
# RFC 5321, 4.5.3.1.10: after some recipients were taken, both mean that there are too many for one message.
_TOO_MANY = (452, 552)
# RFC 1870 and RFC 3463: by its code, or by the status that opens its text.
_TOO_LARGE = re.compile(rb"552 |5\d\d 5\.(3\.4|2\.3)\b")
# For a recipient: there is no such mailbox. Status 5.7 is the server's policy, which may be mended.
_NO_MAILBOX = re.compile(rb"55[013] (?!5\.7\.)(?!.*relay)", re.IGNORECASE)
# RFC 5321, 4.5.3.2.6: giving up sooner after the final dot makes duplicates.
_SECONDS_AFTER_THE_DOT = 600
_SECONDS_BEFORE_THE_DOT = 0.1


@dataclass(frozen=True)
class Refusal:
    reason: str
    temporary: bool = False
    unconfirmed: bool = False
    """The whole message went, and no answer came. The server may well have it."""
    bounced: bool = False
    """There is no such mailbox, so trying again is of no use."""


class _NoTokenError(OSError):
    pass


@dataclass(frozen=True)
class Server:
    mail: Mail
    tls: ssl.SSLContext
    secret: str | None = field(repr=False)
    folder: Path
    """Where `token_command` runs."""
    _hidden: set[str] = field(default_factory=set, repr=False)
    """Some servers repeat the command that they refuse."""

    @property
    def where(self) -> str:
        return f"{self.mail.host}:{self.port}"

    @property
    def port(self) -> int:
        return self.mail.port or _PORTS[self.mail.security]

    @contextmanager
    def session(self) -> Iterator[smtplib.SMTP]:
        """Raises `OSError`, as smtplib and ssl do. QUIT may hang or fail when the message has long been accepted."""
        mail, host = self.mail, ascii_domain(self.mail.host)
        credential = self._token() if mail.token_command else self.secret
        if mail.security == "tls":
            smtp: smtplib.SMTP = smtplib.SMTP_SSL(host, self.port, timeout=mail.timeout_seconds, context=self.tls)
        else:
            smtp = smtplib.SMTP(host, self.port, timeout=mail.timeout_seconds)
        with closing(smtp):
            if mail.security == "starttls":
                smtp.starttls(context=self.tls)
            smtp.ehlo_or_helo_if_needed()
            if mail.username and credential:
                self._log_in(smtp, mail.username, credential)
            yield smtp
            with suppress(OSError):
                smtp.quit()

    def _token(self) -> str:
        """Asked for at each connection, since a build may outlast one. Its standard output is never shown."""
        command, seconds = self.mail.token_command or (), self.mail.timeout_seconds
        try:
            done = subprocess.run(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _NoTokenError(getattr(error, "strerror", None) or f"no answer in {seconds:g} s") from None
        if done.returncode or len(words := done.stdout.decode(errors="replace").split()) != 1:
            said = re.sub(r"[\w.~+/=-]{40,}", "***", " ".join(done.stderr.decode(errors="replace").split()))
            for word in filter(None, done.stdout.decode(errors="replace").split()):
                said = said.replace(word, "***")
            why = f"exit code {done.returncode}" if done.returncode else "it must print the token alone"
            raise _NoTokenError(f"{why}: {said[-300:]}" if said else why)
        return words[0]

    def _log_in(self, smtp: smtplib.SMTP, username: str, credential: str) -> None:
        plain = [_base64(f"\0{username}\0{credential}")]
        self._hidden.update((*plain, _base64(credential), credential))
        if not self.mail.password_env:
            # A refusal comes as a challenge, which an empty line answers.
            method, lines = "XOAUTH2", [_base64(f"user={username}\1auth=Bearer {credential.strip()}\1\1"), ""]
            self._hidden.add(lines[0])
        elif (username + credential).isascii():
            smtp.login(username, credential)
            return
        elif "PLAIN" in smtp.esmtp_features.get("auth", "").upper().split():
            # smtplib sends only ASCII; RFC 4616 has UTF-8.
            method, lines = "PLAIN", plain
        else:
            method, lines = "LOGIN", [_base64(username), _base64(credential)]
        # A token is too long for the line of the command, so each goes as the answer to a challenge.
        code, reply = smtp.docmd("AUTH", method)
        for line in lines:
            code, reply = smtp.docmd(line) if code == 334 else (code, reply)
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, reply)

    def refusal(self, error: OSError) -> Refusal:
        mail, where = self.mail, self.where
        if isinstance(error, _NoTokenError):
            return Refusal(f"mail.token_command gave no token ({error}). Run it by hand.", temporary=True)
        if isinstance(error, ssl.SSLCertVerificationError):
            remedy = "Check mail.host, or give its authority's certificate as mail.ca_file."
            return Refusal(f"the certificate of {where} is not trusted ({error.verify_message}). {remedy}")
        if isinstance(error, smtplib.SMTPResponseException):
            reply = error.smtp_error
            text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
            for hidden in sorted(self._hidden, key=len, reverse=True):
                text = text.replace(hidden, "***")
            said = f"{where} answered {error.smtp_code} {' '.join(text.split())[:300].rstrip('.')}."
            if isinstance(error, smtplib.SMTPAuthenticationError):
                source = mail.password_env or mail.token_env or "mail.token_command"
                said = f"the login was refused: {said} Check mail.username and {source}."
            return Refusal(said, 400 <= error.smtp_code < 500)
        reason = str(error.strerror or error).rstrip(".")
        dropped = isinstance(error, smtplib.SMTPServerDisconnected | ssl.SSLEOFError)
        if isinstance(error, smtplib.SMTPException | ssl.SSLError) and not dropped:
            return Refusal(f"{where} does not speak as expected ({reason}). Check mail.security and mail.port.")
        return Refusal(f"{where} cannot be reached ({reason}). Check mail.host, mail.port and mail.security.", True)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def server_of(mail: Mail | None, folder: Path, problems: Problems) -> Server:
    """A secret that is not set is added to `problems`, since the server may still take the news of it."""
    if mail is None:
        raise InputError("mail: the config has no [mail] table. Add one, with host, sender and to.")
    credential = None
    with problems.noted():
        credential = mail.password("mail") or secret("mail.token_env", mail.token_env)
    try:
        return Server(mail, ssl.create_default_context(cafile=mail.ca_file), credential, folder)
    except OSError as error:
        reason = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        fault = f"mail.ca_file: {mail.ca_file}: {reason}. Give a PEM file, with a path relative to the config."
        raise InputError(*problems.found, fault) from None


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
        if _TOO_LARGE.match(b"%d %s" % (code, reply)) and self._shortened():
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
            elif _TOO_LARGE.match(answer := b"%d %s" % (code, reply)) and b"5.2.2" not in reply and self._shortened():
                smtp.rset()
                return recipients
            else:
                why = self.server.refusal(smtplib.SMTPResponseException(code, reply))
                temporary, bounced = why.temporary or code in _TOO_MANY, bool(_NO_MAILBOX.match(answer))
                self._refused([address], replace(why, temporary=temporary, bounced=bounced))
        if not taken:
            return []
        code, reply = self._data(smtp, taken)
        if _TOO_LARGE.match(b"%d %s" % (code, reply)) and self._shortened():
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
        assert smtp.sock
        if select.select([smtp.sock], [], [], _SECONDS_BEFORE_THE_DOT)[0]:  # It has hung up, or refuses already.
            raise smtplib.SMTPResponseException(*smtp.getreply())
        self.committing(taken)
        mail = self.server.mail
        try:
            smtp.send(b".\r\n")
            smtp.sock.settimeout(
                mail.timeout_seconds if "timeout_seconds" in mail.model_fields_set else _SECONDS_AFTER_THE_DOT
            )
            code, reply = smtp.getreply()
            if code < 200:
                raise smtplib.SMTPServerDisconnected
        except OSError as error:
            # A connection is reset when its other end closes with data unread, so the message was not whole.
            cut = isinstance(error.__context__, ConnectionResetError | BrokenPipeError)
            silence = Refusal(f"{self.server.where} got the whole message and did not answer.", unconfirmed=True)
            self._settle(taken, self.server.refusal(error) if cut else silence)
            raise
        smtp.sock.settimeout(mail.timeout_seconds)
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
