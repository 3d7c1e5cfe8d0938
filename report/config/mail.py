"""How a build is signed and mailed. Secrets stay in the environment: the config only names their variables."""

import os
import re
from email.errors import HeaderParseError
from email.headerregistry import Address
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from report.config.base import File, Keys, Positive, listed
from report.errors import InputError

When = Literal["always", "verdict_changed", "gate_failed"]
Attachable = Literal["summary.pdf", "report.pdf", "report.html", "tables.xlsx", "results.json"]


def ascii_domain(domain: str) -> str:
    """By IDNA 2008. Python's own codec follows the rules of 2003, which turn straße into another owner's strasse."""
    if domain.isascii():
        return domain
    import idna

    try:
        return idna.encode(domain, uts46=True).decode()
    except idna.IDNAError as error:
        raise ValueError(f"the domain is not a valid international name ({error}). Correct it") from None


def mailbox(text: str) -> Address:
    """`name@example.com` or `Name <name@example.com>`, with an international domain in its ASCII form."""
    from email.policy import default

    try:
        header: Any = default.header_factory("To", text)
        (found,) = header.addresses
        # A full stop in a name, as in J. Puig, is obsolete syntax that every mail program takes.
        sound = all(type(defect).__name__ == "ObsoleteHeaderDefect" for defect in header.defects)
        sound = sound and found.username and found.domain and not re.search(r"[\r\n]", text)
    except (ValueError, IndexError, AttributeError, HeaderParseError):
        sound = False
    if not text.rpartition("<")[2].partition("@")[0].isascii() and "@" in text:
        raise ValueError("the part before the @ is not ASCII, which many servers cannot carry. Give an ASCII alias")
    if sound:
        return Address(found.display_name, found.username, ascii_domain(found.domain))
    raise ValueError('write one address in each text, as in ["ana@example.com", "Finance <finance@example.com>"]')


def _address(text: str) -> str:
    mailbox(text)
    return text


_Address = Annotated[str, AfterValidator(_address)]
_Addresses = Annotated[tuple[_Address, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]


class _WithPassword(Keys):
    password_env: str | None = None
    """The name of the environment variable that holds the password."""

    # On the table and not on the key, so that the message does not show the value: it may be the password itself.
    @model_validator(mode="before")
    @classmethod
    def _names_a_variable(cls, keys: Any) -> Any:
        for key in ("password_env", "token_env"):
            name = keys.get(key) if isinstance(keys, dict) else None
            if name is not None and not (isinstance(name, str) and re.fullmatch(r"[A-Z_][A-Z0-9_]*", name)):
                raise ValueError(f'{key} is not the name of a variable. Write one in capitals, as in "SMTP_PASSWORD"')
        return keys

    def password(self, section: str) -> str | None:
        return secret(f"{section}.password_env", self.password_env)


def secret(key: str, variable: str | None) -> str | None:
    if variable is not None and not os.environ.get(variable):
        raise InputError(
            f"{key}: the environment variable {variable} is not set. "
            "Set it; cron and systemd do not pass on your shell's variables."
        )
    return os.environ[variable] if variable else None


class Mail(_WithPassword):
    host: Annotated[str, Field(pattern=r"^([\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*)$")]
    port: Annotated[StrictInt, Field(ge=1, le=65535)] | None = None
    """587 with starttls, 465 with tls and 25 with none."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    ca_file: File | None = None
    """The certificates to trust in place of the system's, as PEM."""
    username: str | None = None
    token_env: str | None = None
    """In place of a password: the environment variable that holds an OAuth 2 access token."""
    token_command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Or the program that prints one, with its arguments."""
    sender: _Address
    reply_to: _Address | None = None
    to: _Addresses = ()
    cc: _Addresses = ()
    bcc: _Addresses = ()
    on_error: _Addresses = ()
    """Who hears of a build that could not be made."""
    when: Annotated[
        tuple[When, ...], Field(min_length=1), BeforeValidator(listed, json_schema_input_type=When | list[When])
    ] = ("always",)
    attach: Annotated[
        tuple[Attachable, ...], BeforeValidator(listed, json_schema_input_type=Attachable | list[Attachable])
    ] = ("summary.pdf", "report.pdf")
    max_megabytes: Positive = 10
    """Of the whole message, as sent. Attachments that do not fit are left out, and the message says so."""
    attempts: Annotated[StrictInt, Field(ge=1, le=10)] = 4
    backoff_seconds: Annotated[float, Field(ge=0, le=3600, strict=True)] = 5
    """The wait before the second attempt. Each later one is three times as long."""
    timeout_seconds: Annotated[Positive, Field(le=3600)] = 60

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.to or self.cc or self.bcc):
            raise ValueError("there is no recipient. Add to, cc or bcc")
        secrets = [key for key in (self.password_env, self.token_env, self.token_command) if key is not None]
        if len(secrets) != (self.username is not None):
            raise ValueError("username goes together with one of password_env, token_env and token_command")
        ascii_domain(self.host)
        if self.security == "none" and self.ca_file:
            raise ValueError('ca_file has no meaning with security = "none". Remove one of them')
        if self.security == "none" and self.username and self.host not in ("localhost", "127.0.0.1", "::1"):
            raise ValueError('security = "none" would send the password in the clear. Write "starttls" or "tls"')
        return self


class Signing(_WithPassword):
    file: File
    """A PKCS#12 file with the key and its certificate."""
    reason: str | None = None
    location: str | None = None
