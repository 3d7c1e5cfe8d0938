"""The keys for mailing and signing a build. Secrets stay in the environment: the config only names their variables."""

import os
import re
from email.errors import HeaderParseError
from email.headerregistry import Address
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from report.config.base import Keys, PositiveNumber, ResolvedPath, wrap_in_list
from report.errors import InputError

MailOccasion = Literal["always", "verdict_changed", "gate_failed"]
"""An occasion on which a report is mailed."""
Attachable = Literal["summary.pdf", "report.pdf", "report.html", "tables.xlsx", "results.json"]

_HOST_PATTERN = r"^([\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*)$"
"""A host name or an IPv4 address, or else an IPv6 address."""
# Pydantic's own engine takes 40 ms to compile that. In Python's, `$` would also match before a final line break.
_HOST_REGEX = re.compile(_HOST_PATTERN + r"(?!\n)")
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def ascii_domain(domain: str) -> str:
    """Return a domain name in its ASCII form, by the rules of IDNA 2008.

    Python's own codec follows the rules of 2003, which turn straße into strasse, a domain with another owner.
    """
    if domain.isascii():
        return domain
    import idna

    try:
        return idna.encode(domain, uts46=True).decode()
    except idna.IDNAError as error:
        raise ValueError(f"the domain is not a valid international name ({error}). Correct it") from None


def parse_address(text: str) -> Address:
    """Return the address in `name@example.com` or `Name <name@example.com>`, with its domain in ASCII form."""
    without_display_name = text.rpartition("<")[2]
    local_part = without_display_name.partition("@")[0]
    if "@" in text and not local_part.isascii():
        raise ValueError("the part before the @ is not ASCII, which many servers cannot carry. Give an ASCII alias")
    address = _single_address(text)
    if address is None:
        raise ValueError(
            'write each address in its own quotes, as in ["ana@example.com", "Finance <finance@example.com>"]'
        )
    return Address(address.display_name, address.username, ascii_domain(address.domain))


def _single_address(text: str) -> Address | None:
    """Return the address in the text, or None unless it holds exactly one that is complete and well formed."""
    from email.policy import default

    try:
        header: Any = default.header_factory("To", text)
        addresses: tuple[Address, ...] = header.addresses
        (address,) = addresses
    except (ValueError, IndexError, AttributeError, HeaderParseError):
        return None
    # A full stop in a name, as in J. Puig, is obsolete syntax that every mail program takes.
    if any(type(defect).__name__ != "ObsoleteHeaderDefect" for defect in header.defects):
        return None
    if not address.username or not address.domain or re.search(r"[\r\n]", text):
        return None
    return address


def _check_address(text: str) -> str:
    parse_address(text)
    return text


_Address = Annotated[str, AfterValidator(_check_address)]
_Addresses = Annotated[tuple[_Address, ...], BeforeValidator(wrap_in_list, json_schema_input_type=str | list[str])]


def read_secret(key: str, variable: str | None) -> str | None:
    """Return the value of an environment variable, or None if no variable is named.

    `key` is the config key that names it, for the error that is raised if it is unset or empty.
    """
    if variable is None:
        return None
    if not os.environ.get(variable):
        raise InputError(
            f"{key}: the environment variable {variable} is not set. "
            "Set it; cron and systemd do not pass on your shell's variables."
        )
    return os.environ[variable]


class _PasswordKeys(Keys):
    """A table of the config that takes a password from the environment."""

    password_env: str | None = None
    """The name of the environment variable that holds the password."""

    # This validates the table and not the key, so that the message does not show the value: it may be the password.
    @model_validator(mode="before")
    @classmethod
    def _check_variable_names(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        for key in ("password_env", "token_env"):
            name = keys.get(key)
            if name is not None and not (isinstance(name, str) and re.fullmatch(r"[A-Z_][A-Z0-9_]*", name)):
                raise ValueError(
                    f"{key} must be the name of an environment variable, and not the secret itself. "
                    'Write the name in capitals, as in "SMTP_PASSWORD"'
                )
        return keys

    def read_password(self, section: str) -> str | None:
        """Return the password from the environment, if one is named. `section` is this table's key, for errors."""
        return read_secret(f"{section}.password_env", self.password_env)


class Mail(_PasswordKeys):
    """The SMTP server, and who is mailed what. Give at least one of `to`, `cc` and `bcc`."""

    host: Annotated[str, Field(pattern=_HOST_REGEX, json_schema_extra={"pattern": _HOST_PATTERN})]
    """The name or IP address of the SMTP server."""
    port: Annotated[StrictInt, Field(ge=1, le=65535)] | None = None
    """The server's port. By default it is 587 with starttls, 465 with tls and 25 with none."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted. The server's certificate is always verified."""
    ca_file: ResolvedPath | None = None
    """A PEM file with the certificates to trust in place of the system's."""
    username: str | None = None
    """The name to log in with. It needs one of `password_env`, `token_env` and `token_command`. By default there is no
    login."""
    token_env: str | None = None
    """The name of the environment variable that holds an OAuth 2 access token, in place of a password."""
    token_command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """A program that prints an OAuth 2 access token, followed by its arguments. It runs in the config's folder, without
    a shell."""
    sender: _Address
    """The address that the mail comes from, such as `Reports <reports@example.com>`."""
    reply_to: _Address | None = None
    """The address that replies go to. By default they go to the sender."""
    to: _Addresses = ()
    """The addresses that get the report."""
    cc: _Addresses = ()
    """The addresses that get a copy."""
    bcc: _Addresses = ()
    """The addresses that get a copy without the others seeing it."""
    on_error: _Addresses = ()
    """The addresses that are told when a build fails or is stopped. By default nobody is."""
    when: Annotated[
        tuple[MailOccasion, ...],
        Field(min_length=1),
        BeforeValidator(wrap_in_list, json_schema_input_type=MailOccasion | list[MailOccasion]),
    ] = ("always",)
    """When the report is mailed: for every build, when the advice has changed or a new alert has appeared, or when a
    gate has failed."""
    attach: Annotated[
        tuple[Attachable, ...], BeforeValidator(wrap_in_list, json_schema_input_type=Attachable | list[Attachable])
    ] = ("summary.pdf", "report.pdf")
    """The files to attach."""
    # The next four defaults are judgements: a size that most servers take, and enough patience to outlast a brief
    # outage without holding up a scheduled job for long.
    max_megabytes: PositiveNumber = 10
    """The largest size of the message as sent. Attachments that do not fit are left out, and the message says so."""
    attempts: Annotated[StrictInt, Field(ge=1, le=10)] = 4
    """How many times to try, where the failure is temporary."""
    backoff_seconds: Annotated[float, Field(ge=0, le=3600, strict=True)] = 5
    """The wait before the second attempt. Each later wait is three times as long as the last."""
    timeout_seconds: Annotated[PositiveNumber, Field(le=3600)] = 60
    """How long to wait for each reply of the server. Unless you set this, the reply after the message itself may take
    600 seconds."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if not (self.to or self.cc or self.bcc):
            raise ValueError("there is no recipient. Add to, cc or bcc")
        self._check_login()
        ascii_domain(self.host)  # This raises if the host is not a valid international name.
        if self.security == "none":
            self._check_unencrypted()
        return self

    def _check_login(self) -> None:
        n_secrets = sum(source is not None for source in (self.password_env, self.token_env, self.token_command))
        n_needed = 0 if self.username is None else 1
        if n_secrets != n_needed:
            raise ValueError(
                "a login needs username and exactly one of password_env, token_env and token_command. "
                "Give both, or neither"
            )

    def _check_unencrypted(self) -> None:
        if self.ca_file:
            raise ValueError('ca_file has no meaning with security = "none". Remove one of them')
        if self.username and self.host not in _LOOPBACK_HOSTS:
            raise ValueError('security = "none" would send the password unencrypted. Write "starttls" or "tls"')


class Signing(_PasswordKeys):
    """The digital signature of both PDFs. It needs the extra `sign`."""

    file: ResolvedPath
    """A PKCS#12 file with the key and its certificate."""
    reason: str | None = None
    """The reason for signing, which the signature states."""
    location: str | None = None
    """The place of signing, which the signature states."""
