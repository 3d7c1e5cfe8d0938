import shutil
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import pkcs12
from pypdf import PdfReader

from tests.project import STUDY_TOML, Project, file_contents, forge_result, rewrite_hashes, run_cli

PASSWORD = "the key's passphrase"
SIGNING = 'signing = { file = "key.p12", password_env = "KEY_PASSWORD", reason = "Monthly report" }\n'
# The certificate has long run out, as it will have when the auditor comes.
SIGNED_ON = datetime(2020, 6, 1, tzinfo=UTC)


def with_key(folder):
    project, authority = Project(folder, SIGNING + STUDY_TOML), trustme.CA()
    valid = {"not_before": SIGNED_ON - timedelta(30), "not_after": SIGNED_ON + timedelta(30)}
    issued = authority.issue_cert("reports@example.com", common_name="Example reports", **valid)
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    certificate = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes())
    encryption = serialization.BestAvailableEncryption(PASSWORD.encode())
    (folder / "key.p12").write_bytes(pkcs12.serialize_key_and_certificates(b"key", key, certificate, None, encryption))
    authority.cert_pem.write_to_path(folder / "authority.pem")
    return project


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    project = with_key(tmp_path_factory.mktemp("signed"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KEY_PASSWORD", PASSWORD)
        patch.setenv("SOURCE_DATE_EPOCH", str(int(SIGNED_ON.timestamp())))
        project.build(formats="pdf")
    return project


@pytest.fixture
def build(signed, tmp_path):
    return shutil.copytree(signed.builds()[0], tmp_path / "build")


def test_both_pdfs_are_signed_and_the_key_stays_out_of_the_archive(signed, build):
    for name in ("report.pdf", "summary.pdf"):
        assert PdfReader(build / name).get_fields()["Signature"]["/V"]["/Reason"] == "Monthly report"
    key = (signed.folder / "key.p12").read_bytes()
    assert not any(PASSWORD.encode() in content or key in content for content in file_contents(signed.output).values())


def test_verify_names_the_signer_and_says_whether_it_was_vouched_for(signed, build):
    done = run_cli("verify", build)
    assert (done.code, done.err) == (0, "")
    assert "Example reports" in done.out
    assert "was not checked" in done.out
    done = run_cli("verify", build, "--trust", signed.folder / "authority.pem")
    assert done.code == 0, done.out
    assert "(trusted)" in done.out


def test_without_pyhanko_a_signed_build_is_not_verified_but_is_pruned(build, monkeypatch):
    monkeypatch.setattr("report.archive.signing.is_pyhanko_installed", lambda: False)
    assert run_cli("verify", build).code == 2
    done = run_cli("prune", build, "--older-than", "1d")
    assert (done.code, "its signature was not checked" in done.out) == (0, True)
    assert not (build / "predictions").exists()


def test_another_authority_does_not_vouch(build, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    done = run_cli("verify", build, "--trust", tmp_path / "other.pem")
    assert done.code == 3
    assert "no certificate given with --trust vouches" in done.out


def test_trust_needs_a_signature_and_a_certificate(signed, project):
    built = project.build().folder
    done = run_cli("verify", built, "--trust", signed.folder / "authority.pem")
    assert (done.code, "the build is not signed" in done.out) == (3, True)
    assert run_cli("verify", built, "--trust", project.config).code == 2


@pytest.mark.parametrize("name", ["report.pdf", "summary.pdf"])
@pytest.mark.parametrize("change", [lambda pdf: pdf.replace(b"Monthly", b"Monthlx"), lambda pdf: pdf + b"% more\n"])
def test_a_pdf_changed_after_signing_fails_though_the_hashes_were_mended(build, name, change):
    (build / name).write_bytes(change((build / name).read_bytes()))
    rewrite_hashes(build)
    done = run_cli("verify", build)
    assert done.code == 3
    assert name in done.out


def test_the_signature_covers_what_cannot_be_recomputed(build):
    forge_result(build, "audit.owner", lambda _: "Someone else")
    done = run_cli("verify", build)
    assert done.code == 3
    assert "results.json differs from the signed copy" in done.out


@pytest.mark.parametrize(
    ("password", "message"),
    [("", "KEY_PASSWORD is not set"), ("a wrong guess", "cannot be opened"), (PASSWORD, "to 2020-07-01. Renew it")],
)
def test_a_key_that_cannot_sign_stops_the_build_before_the_work(tmp_path, monkeypatch, password, message):
    monkeypatch.setenv("KEY_PASSWORD", password)
    done = with_key(tmp_path).build(formats="pdf", code=2)
    assert message in done.err
    assert "Reading" not in done.err
    assert not password or password not in done.err


def test_a_certificate_that_verify_would_reject_is_warned_of(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY_PASSWORD", PASSWORD)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(SIGNED_ON.timestamp())))
    project = with_key(tmp_path)
    assert "keyUsage" not in run_cli("check", project.config).err
    key, issued, _ = pkcs12.load_key_and_certificates((tmp_path / "key.p12").read_bytes(), PASSWORD.encode())
    dates = issued.not_valid_before_utc, issued.not_valid_after_utc
    bare = x509.CertificateBuilder(issued.subject, issued.subject, key.public_key(), 1, *dates).sign(key, SHA256())
    encryption = serialization.BestAvailableEncryption(PASSWORD.encode())
    (tmp_path / "key.p12").write_bytes(pkcs12.serialize_key_and_certificates(b"key", key, bare, None, encryption))
    assert "has no keyUsage" in run_cli("check", project.config).err
