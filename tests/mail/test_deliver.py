import json
from email import message_from_bytes, policy

import pytest

from tests.project import file_contents, orders_table, read_json, run_cli
from tests.smtp import BOSS, FINANCE, PASSWORD, free_port, running_mail_server, write_mail_config


def test_the_summary_is_the_body_and_the_pdfs_are_attached(project, mail_server):
    write_mail_config(project, mail_server.port, to=[BOSS], cc=[FINANCE], bcc=["audit@example.com"])
    build = project.build("--send", formats="pdf").folder
    (message,) = mail_server.messages
    assert mail_server.recipients == [[BOSS, FINANCE, "audit@example.com"]]
    assert "audit@" not in message.as_string()
    assert "Adopt" in message["Subject"]
    for kind in ("plain", "html"):
        body = message.get_body([kind]).get_content()
        assert "“vendor”" in body
        assert (build / "manifest.sha256").read_text().split()[0] in body
    attached = [part.get_content() for part in message.iter_attachments()]
    assert attached == [(build / name).read_bytes() for name in ("summary.pdf", "report.pdf")]


def test_tls_from_the_first_byte(project):
    with running_mail_server(project.folder, security="tls") as mail_server:
        write_mail_config(project, mail_server.port, security="tls")
        project.build("--send")
    assert mail_server.recipients == [[BOSS, FINANCE]]


def test_a_server_that_is_down_leaves_the_build_whole_and_the_mail_owed(project, mail_server):
    write_mail_config(project, free_port(), attempts=2)
    done = project.build("--send", code=4)
    assert "cannot be reached" in done.err
    assert done.err.count("Mail is delayed") == 1
    project.assert_verifies()
    write_mail_config(project, mail_server.port)
    assert run_cli("send", done.folder, "--config", project.config).code == 0
    assert mail_server.recipients == [[BOSS, FINANCE]]


def test_a_temporary_failure_is_retried_with_longer_waits(project, mail_server):
    write_mail_config(project, mail_server.port, backoff_seconds=0.001)
    mail_server.replies_to_data = ["451 Try later"] * 2
    said = project.build("--send").err
    assert said.index("in 0.001 s") < said.index("in 0.003 s")
    assert mail_server.recipients == [[BOSS, FINANCE]]


@pytest.mark.parametrize(("refusal", "by_itself"), [("550 No such mailbox", False), ("550 5.7.1 Not allowed", True)])
def test_a_refused_recipient_is_named_and_is_the_only_one_mailed_later(project, mail_server, refusal, by_itself):
    write_mail_config(project, mail_server.port)
    mail_server.refusals = {FINANCE: refusal}
    done = project.build("--send", code=4)
    assert f"Mail did not reach {FINANCE}:" in done.err
    assert refusal in done.err
    published, mail_server.refusals = file_contents(done.folder), {}
    project.build("--send", "--if-changed")
    assert "no mail to send" in project.build("--send", "--if-changed").err
    assert mail_server.recipients == [[BOSS], *[[FINANCE]] * by_itself]
    assert run_cli("send", done.folder, "--config", project.config).code == 0
    assert mail_server.recipients == [[BOSS], [FINANCE]]
    assert file_contents(done.folder) == published


def test_a_mailbox_that_does_not_exist_hides_no_failed_gate(project, mail_server):
    write_mail_config(project, mail_server.port, top="gates.metrics.auc.min = 0.999")
    mail_server.refusals = {FINANCE: "550 5.1.1 Unknown"}
    assert FINANCE in project.build("--send", code=3).err


def test_a_rejected_password_is_not_retried_and_is_written_nowhere(project, mail_server):
    write_mail_config(project, mail_server.port, top=f"# The password is {PASSWORD}")
    mail_server.password = "another"
    done = project.build("--send", code=4, formats="html")
    assert "the login was refused" in done.err
    assert "delayed" not in done.err
    assert not mail_server.messages
    for content in [done.err.encode(), done.out.encode(), *file_contents(project.output).values()]:
        assert PASSWORD.encode() not in content


@pytest.mark.parametrize(("name", "ca_file"), [("127.0.0.1", None), ("other.example.com", "ca.pem")])
def test_a_certificate_of_an_unknown_authority_or_another_host_gets_nothing(project, name, ca_file):
    with running_mail_server(project.folder, name=name) as mail_server:
        write_mail_config(project, mail_server.port, ca_file=ca_file)
        assert "is not trusted" in project.build("--send", code=4).err
    assert not mail_server.messages


@pytest.mark.parametrize("title", ["Sales\r\nBcc: spy@example.com", "Sales =?utf-8?q?=0ABcc:_spy@example.com?="])
def test_a_line_break_in_the_title_makes_no_header(project, mail_server, title):
    write_mail_config(project, mail_server.port, top=f"title = {json.dumps(title)}")
    project.build("--send")
    (message,) = mail_server.messages
    assert message["Bcc"] is None
    assert message["Subject"].startswith("Sales ")
    assert "\n" not in message["Subject"]


def test_only_a_changed_verdict_is_mailed(project, mail_server):
    write_mail_config(project, mail_server.port, when="verdict_changed")
    mailed = []
    for seed, skill in enumerate([2.5, 2.5, 0]):
        project.export(orders_table(seed=seed, skill=skill))
        project.build("--send")
        mailed.append(len(mail_server.messages))
    assert mailed == [1, 1, 2]


def test_an_alert_is_mailed_when_it_appears_or_returns_although_the_advice_stays(project, mail_server):
    write_mail_config(project, mail_server.port, when="verdict_changed", top="gates.metrics.recall.min = 0.75")
    sound = orders_table(2000)
    # A quarter of the returns now get a low score. The model still pays, and misses the gate.
    worse = sound.assign(score=sound["score"].mask((sound["returned"] == 1) & (sound.index % 4 == 0), 0.1))
    worse = worse.iloc[1:]  # New scores for the very same rows would also raise `test_reused`.
    mailed = []
    for table in (sound, worse, worse, sound, worse):
        project.export(table)
        build = project.build("--send", code=3 if table is worse else 0)
        advice = read_json(build.folder)["studies"]["returns"]["advice"]
        assert (advice["action"], advice["attention"]) == ("adopt", ["gate"] if table is worse else [])
        mailed.append(len(mail_server.messages))
    assert mailed == [1, 2, 2, 2, 3]


def test_only_a_failed_gate_is_mailed(project, mail_server):
    write_mail_config(project, mail_server.port, top='gates.verdict = "adopt"', when="gate_failed")
    project.build("--send")
    assert not mail_server.messages
    project.export(orders_table(skill=0))
    project.build("--send", code=3)
    assert len(mail_server.messages) == 1


def test_a_build_that_fails_is_told_to_its_own_address(project, mail_server):
    write_mail_config(project, mail_server.port, on_error="team@example.com")
    (project.folder / "orders.csv").unlink()
    project.build("--send", code=2)
    assert mail_server.recipients == [["team@example.com"]]
    assert "orders.csv" in mail_server.messages[0].get_content()


def test_a_missing_password_stops_the_build_before_any_work(project, mail_server, monkeypatch):
    write_mail_config(project, mail_server.port)
    monkeypatch.delenv("SMTP_PASSWORD")
    assert "SMTP_PASSWORD is not set" in project.build("--send", code=2).err
    assert not project.output.exists()


def test_a_dry_run_writes_the_message_without_what_is_too_large(project, mail_server):
    write_mail_config(project, mail_server.port, attach=["report.html", "results.json"], max_megabytes=0.15)
    build = project.build(formats="html").folder
    file = run_cli("send", build, "--config", project.config, "--dry-run", "--output", project.folder).folder
    message = message_from_bytes(file.read_bytes(), policy=policy.default)
    assert file.stat().st_size <= 150_000
    assert [part.get_filename().rsplit("-", 1)[1] for part in message.iter_attachments()] == ["results.json"]
    assert "kept in the archive: report.html" in message.get_body(["plain"]).get_content()
    assert not mail_server.messages
