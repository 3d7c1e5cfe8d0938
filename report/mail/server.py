"""An SMTP server: reaching it over verified TLS, logging in, and understanding its refusals."""

import base64
import smtplib
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from report.config.mail import Mail, ascii_domain, secret
from report.errors import InputError, Problems

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


@dataclass(frozen=True)
class Refusal:
    reason: str
    temporary: bool = False
    unconfirmed: bool = False
    """The whole message went, and no answer came. The server may well have it."""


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
        """Asked for at each connection, since a build may outlast one. Its output is never shown."""
        command, seconds = self.mail.token_command or (), self.mail.timeout_seconds
        try:
            done = subprocess.run(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _NoTokenError(getattr(error, "strerror", None) or f"no answer in {seconds:g} s") from None
        if done.returncode or len(words := done.stdout.decode(errors="replace").split()) != 1:
            raise _NoTokenError(f"exit code {done.returncode}" if done.returncode else "it must print the token alone")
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
