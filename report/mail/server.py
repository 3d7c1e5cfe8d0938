"""An SMTP server: connecting to it over verified TLS, logging in, and explaining its errors."""

import base64
import re
import smtplib
import ssl
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from report.config.mail import Mail, ascii_domain, read_secret
from report.errors import InputError, Problems
from report.portability import resolve_program

_DEFAULT_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_AUTH_SUCCEEDED = 235
_AUTH_CHALLENGE = 334
# These two are judgements: enough of a reply to diagnose it, and a run of characters too long to be an ordinary word.
_MAX_QUOTED_CHARACTERS = 300
_LOOKS_LIKE_TOKEN = re.compile(r"[\w.~+/=-]{40,}")


@dataclass(frozen=True)
class SendFailure:
    """Why a message did not reach a recipient, or is not known to have."""

    reason: str
    """A sentence for the user, with the remedy where there is one."""
    temporary: bool = False
    """Whether it is worth trying again in this run."""
    unconfirmed: bool = False
    """Whether the whole message was sent and no answer came. The server may well have it."""
    bounced: bool = False
    """Whether there is no such mailbox, so that even a later run would try in vain."""


class _NoTokenError(OSError):
    """`mail.token_command` gave no token. As an `OSError`, it is handled like any other failure to connect."""


@dataclass(frozen=True)
class Server:
    """The SMTP server of a config's `mail` table, with what is needed to log in to it."""

    mail: Mail
    tls_context: ssl.SSLContext
    credential: str | None = field(repr=False)
    """The password or the token from the environment, if the config names one."""
    config_folder: Path
    """The folder in which `mail.token_command` runs."""
    _secrets_sent: set[str] = field(default_factory=set, repr=False)
    """The credential in every form that it was sent in. Some servers repeat the command that they refuse."""

    @property
    def port(self) -> int:
        """The configured port, or the usual one for `mail.security`."""
        return self.mail.port or _DEFAULT_PORTS[self.mail.security]

    @property
    def host_and_port(self) -> str:
        """The server's name in messages."""
        return f"{self.mail.host}:{self.port}"

    @contextmanager
    def connect(self) -> Iterator[smtplib.SMTP]:
        """Yield a connection that is secured and logged in as the config says. Any failure is an `OSError`."""
        mail = self.mail
        host = ascii_domain(mail.host)
        # A token is fetched for each connection, since a build may outlast one.
        credential = self._fetch_token(mail.token_command) if mail.token_command else self.credential
        smtp: smtplib.SMTP
        if mail.security == "tls":
            smtp = smtplib.SMTP_SSL(host, self.port, timeout=mail.timeout_seconds, context=self.tls_context)
        else:
            smtp = smtplib.SMTP(host, self.port, timeout=mail.timeout_seconds)
        with closing(smtp):
            if mail.security == "starttls":
                smtp.starttls(context=self.tls_context)
            smtp.ehlo_or_helo_if_needed()
            if mail.username and credential:
                self._log_in(smtp, mail.username, credential)
            yield smtp
            # QUIT may hang or fail when the message has long been accepted.
            with suppress(OSError):
                smtp.quit()

    def _fetch_token(self, command: Sequence[str]) -> str:
        """Run `mail.token_command`, and return the OAuth 2 token that it prints. No error shows its standard output."""
        timeout = self.mail.timeout_seconds
        try:
            process = subprocess.run(
                resolve_program(command, self.config_folder),
                cwd=self.config_folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _NoTokenError(getattr(error, "strerror", None) or f"no answer in {timeout:g} s") from None
        printed_words = process.stdout.decode(errors="replace").split()
        if process.returncode == 0 and len(printed_words) == 1:
            return printed_words[0]

        reason = f"exit code {process.returncode}" if process.returncode else "it must print the token and nothing else"
        stderr = _collapse_whitespace(process.stderr.decode(errors="replace"))
        stderr = _LOOKS_LIKE_TOKEN.sub("***", stderr)
        for word in printed_words:
            stderr = stderr.replace(word, "***")
        if stderr:
            reason += f": {stderr[-_MAX_QUOTED_CHARACTERS:]}"
        raise _NoTokenError(reason)

    def _log_in(self, smtp: smtplib.SMTP, username: str, credential: str) -> None:
        """Log in with a password or, if the config names none, with a token."""
        plain_response = _base64(f"\0{username}\0{credential}")
        self._secrets_sent.update((plain_response, _base64(credential), credential))
        if not self.mail.password_env:
            token_response = _base64(f"user={username}\1auth=Bearer {credential.strip()}\1\1")
            self._secrets_sent.add(token_response)
            # A refusal comes as a further challenge, which an empty line answers.
            _authenticate(smtp, "XOAUTH2", [token_response, ""])
        elif (username + credential).isascii():
            smtp.login(username, credential)
        # smtplib's own login sends only ASCII, although RFC 4616 allows UTF-8.
        elif "PLAIN" in smtp.esmtp_features.get("auth", "").upper().split():
            _authenticate(smtp, "PLAIN", [plain_response])
        else:
            _authenticate(smtp, "LOGIN", [_base64(username), _base64(credential)])

    def explain_error(self, error: OSError) -> SendFailure:
        """Return what an error from connecting or sending means for the user, and whether to try again."""
        server = self.host_and_port
        if isinstance(error, _NoTokenError):
            return SendFailure(
                f"mail.token_command gave no token ({error}). Run the command by hand to see why.", temporary=True
            )
        if isinstance(error, ssl.SSLCertVerificationError):
            remedy = "Check mail.host, or set mail.ca_file to the certificate of the authority that issued it."
            return SendFailure(f"the certificate of {server} is not trusted ({error.verify_message}). {remedy}")
        if isinstance(error, smtplib.SMTPResponseException):
            return self._explain_reply(error)

        cause = str(error.strerror or error).rstrip(".")
        is_protocol_error = isinstance(error, smtplib.SMTPException | ssl.SSLError)
        is_disconnection = isinstance(error, smtplib.SMTPServerDisconnected | ssl.SSLEOFError)
        if is_protocol_error and not is_disconnection:
            return SendFailure(
                f"{server} does not use the expected protocol ({cause}). Check mail.security and mail.port."
            )
        remedy = "Check mail.host, mail.port and mail.security."
        return SendFailure(f"{server} cannot be reached ({cause}). {remedy}", temporary=True)

    def _explain_reply(self, error: smtplib.SMTPResponseException) -> SendFailure:
        """Return the failure that quotes the server's refusal, with secrets masked. A 4xx code is temporary."""
        reply = error.smtp_error
        text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
        for sent_secret in sorted(self._secrets_sent, key=len, reverse=True):
            text = text.replace(sent_secret, "***")
        quoted = _collapse_whitespace(text)[:_MAX_QUOTED_CHARACTERS].rstrip(".")
        reason = f"{self.host_and_port} answered {error.smtp_code} {quoted}."
        if isinstance(error, smtplib.SMTPAuthenticationError):
            credential_source = self.mail.password_env or self.mail.token_env or "mail.token_command"
            reason = f"the login was refused: {reason} Check mail.username and {credential_source}."
        return SendFailure(reason, temporary=400 <= error.smtp_code < 500)


def configure_server(mail: Mail | None, config_folder: Path, problems: Problems) -> Server:
    """Return the server that a config's `mail` table describes, without connecting to it.

    A password or token that is missing from the environment is added to `problems` and not raised, since the server
    may still accept the failure notice about it.
    """
    if mail is None:
        raise InputError("mail: the config has no [mail] table. Add one, with host, sender and to.")
    credential = None
    with problems.collect():
        credential = mail.read_password("mail") or read_secret("mail.token_env", mail.token_env)
    try:
        tls_context = ssl.create_default_context(cafile=mail.ca_file)
    except OSError as error:
        reason = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        problem = f"mail.ca_file: {mail.ca_file}: {reason}. Give a PEM file, with a path relative to the config."
        raise InputError(*problems.messages, problem) from None
    return Server(mail, tls_context, credential, config_folder)


def _authenticate(smtp: smtplib.SMTP, mechanism: str, responses: Sequence[str]) -> None:
    """Run the AUTH command, and answer the server's challenges with `responses` in turn.

    No response goes on the line of the command itself, for which a token is too long.
    """
    code, reply = smtp.docmd("AUTH", mechanism)
    for response in responses:
        if code != _AUTH_CHALLENGE:
            break
        code, reply = smtp.docmd(response)
    if code != _AUTH_SUCCEEDED:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
