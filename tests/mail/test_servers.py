"""Logins, limits and addresses as companies' servers have them."""

import sys

import pytest

from tests.project import file_contents
from tests.smtp import BOSS, FINANCE, TOKEN, running_mail_server, write_mail_config


@pytest.mark.parametrize("source", [{"token_env": "SMTP_TOKEN"}, {"token_command": [sys.executable, "token.txt"]}])
def test_an_oauth_token_logs_in_and_a_wrong_one_is_written_nowhere(project, mail_server, monkeypatch, source):
    write_mail_config(project, mail_server.port, password_env=None, **source)
    for token, code in (("expired-secret", 4), (TOKEN, 0)):
        monkeypatch.setenv("SMTP_TOKEN", token)
        (project.folder / "token.txt").write_text(f"print({token!r})")
        done = project.build("--send", "--if-changed", code=code)
        assert ("the login was refused" in done.err) == bool(code)
        assert not any(token.encode() in own for own in (done.err.encode(), *file_contents(project.output).values()))
    assert mail_server.recipients == [[BOSS, FINANCE]]


def test_a_token_command_that_fails_is_named(project, mail_server):
    write_mail_config(
        project, mail_server.port, password_env=None, token_command=[sys.executable, "-c", "exit(7)"], attempts=1
    )
    assert "token_command gave no token (exit code 7)" in project.build("--send", code=4).err


@pytest.mark.parametrize("code", [452, 552])
def test_too_many_recipients_go_in_several_transactions_of_one_attempt(project, mail_server, code):
    everyone = [f"manager{number}@example.com" for number in range(11)]
    write_mail_config(project, mail_server.port, to=everyone, attempts=1)
    mail_server.max_recipients, mail_server.too_many_reply = 2, f"{code} Too many recipients"
    project.build("--send")
    assert mail_server.recipients == [everyone[at : at + 2] for at in range(0, 11, 2)]


@pytest.mark.parametrize("announced", [True, False])
def test_past_the_servers_size_limit_the_summary_goes_alone(project, announced):
    with running_mail_server(project.folder, data_size_limit=100_000 if announced else None) as mail_server:
        mail_server.max_bytes = 100_000
        write_mail_config(project, mail_server.port, attach="report.html", attempts=1)
        assert "sent without attachments" in project.build("--send", formats="html").err
    (message,) = mail_server.messages
    assert not list(message.iter_attachments())
    assert all(said in message.get_body(["plain"]).get_content() for said in ("Adopt –", "“vendor”", "report.html"))


def test_a_domain_follows_idna_2008(project, mail_server):
    write_mail_config(project, mail_server.port, to=["Direcció <boss@straße.example>"])
    project.build("--send")
    assert mail_server.recipients == [["boss@xn--strae-oqa.example"]]


def test_a_mailbox_outside_ascii_is_refused_with_that_cause(project, mail_server):
    write_mail_config(project, mail_server.port, to=["direcció@example.com"])
    assert "the part before the @ is not ASCII" in project.build("--send", code=2).err


def test_a_password_outside_ascii_logs_in(project, mail_server, monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", password := "contraseña €5")
    mail_server.password = password
    write_mail_config(project, mail_server.port)
    project.build("--send")
    assert mail_server.recipients == [[BOSS, FINANCE]]
