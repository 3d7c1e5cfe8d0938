"""Signing the PDFs with pyHanko, and checking the signatures."""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from report.archive import layout
from report.config.mail import Signing
from report.errors import ArchiveError, InputError
from report.runtime import now

SIGNED = ("report.pdf", "summary.pdf")
_USAGES = {"digital_signature", "non_repudiation"}
_INSTALL = "needs pyHanko. Install model-report with its extra `sign`."


@dataclass(frozen=True)
class Key:
    signer: Any
    settings: Signing
    sha256: str
    """Of the certificate."""

    @property
    def doubt(self) -> str | None:
        """Why `verify --trust` would reject what it signs."""
        usage = self.signer.signing_cert.key_usage_value
        if usage is not None and _USAGES & usage.native:
            return None
        return (
            "Warning: signing.file: the certificate has no keyUsage of digitalSignature or nonRepudiation, so "
            "verify --trust will reject its signatures. Have it issued with one."
        )


def installed() -> bool:
    return find_spec("pyhanko") is not None


def load_key(settings: Signing) -> Key:
    if not installed():
        raise InputError(f"signing: it {_INSTALL}")
    from pyhanko.sign.signers import SimpleSigner

    password = settings.password("signing")
    try:
        signer = SimpleSigner.load_pkcs12_data(settings.file.read_bytes(), (), password.encode() if password else None)
    except OSError as error:
        raise InputError(
            f"signing.file: {settings.file}: {error.strerror}. Paths are relative to the config."
        ) from None
    except (ValueError, TypeError, AttributeError):
        raise InputError(
            f"signing.file: {settings.file} cannot be opened. Check that it is a PKCS#12 file with a key and its "
            "certificate, and that password_env names the variable with its password."
        ) from None
    certificate = signer.signing_cert
    if not certificate.not_valid_before <= now() <= certificate.not_valid_after:
        raise InputError(
            f"signing.file: the certificate is valid from {certificate.not_valid_before:%Y-%m-%d} "
            f"to {certificate.not_valid_after:%Y-%m-%d}. Renew it."
        )
    return Key(signer, settings, certificate.sha256.hex())


def sign(folder: Path, key: Key) -> None:
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign.fields import SigFieldSpec, SigSeedSubFilter
    from pyhanko.sign.signers import PdfSignatureMetadata, sign_pdf

    about = PdfSignatureMetadata(
        field_name="Signature",
        reason=key.settings.reason,
        location=key.settings.location,
        subfilter=SigSeedSubFilter.PADES,
    )
    # PDF/UA wants a description on every form field.
    field = SigFieldSpec("Signature", readable_field_name="Signature")
    for name in SIGNED:
        writer = IncrementalPdfFileWriter(io.BytesIO((folder / name).read_bytes()))
        (folder / name).write_bytes(sign_pdf(writer, about, key.signer, new_field_spec=field).getvalue())


def load_roots(files: Sequence[Path]) -> list[Any]:
    """The certificates that `verify --trust` names."""
    if not files:
        return []
    if not installed():
        raise InputError(f"--trust {_INSTALL}")
    from pyhanko.keys import load_certs_from_pemder

    try:
        return [root for root in load_certs_from_pemder(files) if root.subject]  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        reason = getattr(error, "strerror", None) or "it holds no certificate"
        raise InputError(f"--trust: {reason}. Give a file of certificates, as PEM or DER.") from None


def signer_of(build: Path, certificate_sha256: str, roots: Sequence[Any], *, signed: datetime) -> str:
    """Who signed the PDFs and, through report.pdf's attachment, the results. `signed` is when the build was made."""
    if not installed():
        raise InputError(f"{build} is signed, and checking that {_INSTALL}")
    from pyhanko.pdf_utils.reader import PdfFileReader
    from pyhanko.sign.validation import SignatureCoverageLevel, validate_pdf_signature
    from pyhanko.sign.validation.settings import KeyUsageConstraints
    from pyhanko_certvalidator import ValidationContext

    for name in SIGNED:
        try:
            with _unlogged():
                reader = PdfFileReader(io.BytesIO((build / name).read_bytes()))
                # As of the build's date: an auditor comes years after the certificate has run out.
                context = ValidationContext(trust_roots=list(roots), moment=signed, allow_fetching=False)
                usage = KeyUsageConstraints(key_usage=_USAGES)
                (signature,) = reader.embedded_signatures
                status = validate_pdf_signature(signature, context, key_usage_settings=usage, skip_diff=True)
                attached = _attachment(reader) if name == "report.pdf" else None
        except Exception:  # A damaged PDF can make its parser raise anything.
            raise ArchiveError(f"{name} does not carry the one signature that it was published with.") from None
        if not (status.intact and status.valid and status.coverage == SignatureCoverageLevel.ENTIRE_FILE):
            raise ArchiveError(f"{name} was changed after it was signed.")
        signer: str = status.signing_cert.subject.human_friendly
        if status.signing_cert.sha256.hex() != certificate_sha256:
            raise ArchiveError(f"{name} is signed by {signer}, not with the certificate that the manifest names.")
        if roots and not status.trusted:
            raise ArchiveError(f"{name} is signed by {signer}, for whom no certificate under --trust vouches.")
        if attached is not None and attached != (build / layout.RESULTS).read_bytes():
            raise ArchiveError(f"{layout.RESULTS} is not the one that was signed inside {name}.")
    return signer


def _attachment(reader: Any) -> bytes:
    names = reader.root["/Names"]["/EmbeddedFiles"]["/Names"]
    files = (entry.get_object() for entry in list(names)[1::2])
    return bytes(next(file for file in files if file["/UF"] == layout.RESULTS)["/EF"]["/F"].data)


@contextmanager
def _unlogged() -> Iterator[None]:
    """pyHanko logs a traceback for each certificate that it does not trust, which is no fault without `--trust`."""
    logger, sink = logging.getLogger("pyhanko"), logging.NullHandler()
    logger.addHandler(sink)
    try:
        yield
    finally:
        logger.removeHandler(sink)
