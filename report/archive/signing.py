"""Signing a build's PDFs with pyHanko, and checking the signatures. pyHanko is optional, so it is imported on use."""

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

_SIGNED_FILES = ("report.pdf", "summary.pdf")
# A certificate needs one of these X.509 key usages to be trusted for signing.
_SIGNING_USAGES = {"digital_signature", "non_repudiation"}
_NEEDS_PYHANKO = "needs pyHanko. Install model-report with its extra `sign`."


@dataclass(frozen=True)
class SigningKey:
    """A private key and its certificate, ready to sign with."""

    signer: Any
    """pyHanko's `SimpleSigner`."""
    settings: Signing
    sha256: str
    """The hash of the certificate."""

    @property
    def usage_warning(self) -> str | None:
        """A warning if the certificate is not meant for signing, so that `verify --trust` would reject it."""
        key_usage = self.signer.signing_cert.key_usage_value
        if key_usage is not None and _SIGNING_USAGES & key_usage.native:
            return None
        return (
            "Warning: signing.file: the certificate has no keyUsage of digitalSignature or nonRepudiation, "
            "so verify --trust will reject its signatures. Ask for a certificate that has one of the two."
        )


def is_pyhanko_installed() -> bool:
    """Return whether pyHanko can be imported."""
    return find_spec("pyhanko") is not None


def load_key(settings: Signing) -> SigningKey:
    """Load the config's PKCS#12 file. Raise `InputError` if that fails, or if its certificate is out of date."""
    if not is_pyhanko_installed():
        raise InputError(f"signing: signing the PDFs {_NEEDS_PYHANKO}")
    from pyhanko.sign.signers import SimpleSigner

    password = settings.read_password("signing")
    try:
        signer = SimpleSigner.load_pkcs12_data(settings.file.read_bytes(), (), password.encode() if password else None)
    except OSError as error:
        raise InputError(
            f"signing.file: {settings.file}: {error.strerror}. Paths are relative to the config."
        ) from None
    except (ValueError, TypeError, AttributeError):
        raise InputError(
            f"signing.file: {settings.file} cannot be opened. Check that it is a PKCS#12 file with a key and its "
            "certificate, and that password_env names the variable that holds its password."
        ) from None
    certificate = signer.signing_cert
    if not certificate.not_valid_before <= now() <= certificate.not_valid_after:
        raise InputError(
            f"signing.file: the certificate is valid only from {certificate.not_valid_before:%Y-%m-%d} to "
            f"{certificate.not_valid_after:%Y-%m-%d}. Renew it."
        )
    return SigningKey(signer, settings, certificate.sha256.hex())


def sign_pdfs(folder: Path, key: SigningKey) -> None:
    """Add a PAdES signature to each of the PDFs in a draft's folder, in place."""
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign.fields import SigFieldSpec, SigSeedSubFilter
    from pyhanko.sign.signers import PdfSignatureMetadata, sign_pdf

    metadata = PdfSignatureMetadata(
        field_name="Signature",
        reason=key.settings.reason,
        location=key.settings.location,
        subfilter=SigSeedSubFilter.PADES,
    )
    # PDF/UA wants a description on every form field.
    form_field = SigFieldSpec("Signature", readable_field_name="Signature")
    for name in _SIGNED_FILES:
        pdf = folder / name
        writer = IncrementalPdfFileWriter(io.BytesIO(pdf.read_bytes()))
        signed_pdf = sign_pdf(writer, metadata, key.signer, new_field_spec=form_field)
        pdf.write_bytes(signed_pdf.getvalue())


def load_trust_roots(files: Sequence[Path]) -> list[Any]:
    """Return the certificates in the files that `verify --trust` names."""
    if not files:
        return []
    if not is_pyhanko_installed():
        raise InputError(f"--trust {_NEEDS_PYHANKO}")
    from pyhanko.keys import load_certs_from_pemder

    try:
        # Certificates are parsed lazily, so reading the subject is what exposes a file that holds none.
        return [root for root in load_certs_from_pemder(files) if root.subject]  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        reason = getattr(error, "strerror", None) or "it holds no certificate"
        raise InputError(f"--trust: {reason}. Give a file of certificates in PEM or DER format.") from None


def verify_signatures(build: Path, certificate_sha256: str, trust_roots: Sequence[Any], *, signed_at: datetime) -> str:
    """Check the signatures of a build's PDFs, and return the name of the signer. Raise `ArchiveError` if one fails.

    The signature also covers results.json, which is attached to report.pdf. Without `trust_roots`, anyone may have
    issued the certificate. It is checked as of `signed_at`, since an auditor comes years after it has expired.
    """
    if not is_pyhanko_installed():
        raise InputError(f"{build} is signed, and checking the signature {_NEEDS_PYHANKO}")
    from pyhanko.sign.validation import SignatureCoverageLevel

    for name in _SIGNED_FILES:
        status, attached_results = _validate_pdf(build / name, trust_roots, signed_at)
        if not (status.intact and status.valid and status.coverage == SignatureCoverageLevel.ENTIRE_FILE):
            raise ArchiveError(f"{name} was changed after it was signed.")
        signer_name: str = status.signing_cert.subject.human_friendly
        if status.signing_cert.sha256.hex() != certificate_sha256:
            raise ArchiveError(f"{name} is signed by {signer_name}, not with the certificate that the manifest names.")
        if trust_roots and not status.trusted:
            raise ArchiveError(
                f"{name} is signed by {signer_name}, and no certificate given with --trust vouches for that signer."
            )
        if attached_results is not None and attached_results != (build / layout.RESULTS).read_bytes():
            raise ArchiveError(f"{layout.RESULTS} differs from the signed copy that is attached to {name}.")
    return signer_name


def _validate_pdf(pdf: Path, trust_roots: Sequence[Any], signed_at: datetime) -> tuple[Any, bytes | None]:
    """Return pyHanko's status of a PDF's only signature and, for report.pdf, the results.json that is attached."""
    from pyhanko.pdf_utils.reader import PdfFileReader
    from pyhanko.sign.validation import validate_pdf_signature
    from pyhanko.sign.validation.settings import KeyUsageConstraints
    from pyhanko_certvalidator import ValidationContext

    try:
        with _silence_pyhanko():
            reader = PdfFileReader(io.BytesIO(pdf.read_bytes()))
            context = ValidationContext(trust_roots=list(trust_roots), moment=signed_at, allow_fetching=False)
            key_usage = KeyUsageConstraints(key_usage=_SIGNING_USAGES)
            (signature,) = reader.embedded_signatures
            status = validate_pdf_signature(signature, context, key_usage_settings=key_usage, skip_diff=True)
            attached_results = _read_attached_results(reader) if pdf.name == "report.pdf" else None
    except Exception:  # A damaged PDF can make its parser raise anything.
        raise ArchiveError(
            f"{pdf.name} should carry exactly one signature, and that signature is missing or cannot be read."
        ) from None
    return status, attached_results


def _read_attached_results(reader: Any) -> bytes:
    """Return the content of the results.json that is embedded in a PDF."""
    # The array alternates between a name and the specification of its file.
    names_and_files = list(reader.root["/Names"]["/EmbeddedFiles"]["/Names"])
    attachments = (reference.get_object() for reference in names_and_files[1::2])
    results_attachment = next(attachment for attachment in attachments if attachment["/UF"] == layout.RESULTS)
    return bytes(results_attachment["/EF"]["/F"].data)


@contextmanager
def _silence_pyhanko() -> Iterator[None]:
    """Hide the traceback that pyHanko logs for an untrusted certificate, which is no fault without `--trust`."""
    logger = logging.getLogger("pyhanko")
    handler = logging.NullHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
