"""Mail that is owed arrives once, whatever happens to the server or to the build."""

import json
import os
import socket
import sys
import threading
from collections import Counter

import numpy as np
import pytest

from tests.archive.mishaps import apart, exit_code, killed_at
from tests.platforms import needs_posix
from tests.project import STUDY_TOML, orders_table, read_json, run_cli
from tests.smtp import BOSS, FINANCE, PASSWORD, free_port, running_mail_server, write_mail_config

TEAM = "team@example.com"
# Every build fails this gate, so none is superseded.
ALERTING = "gates.metrics.auc.min = 0.999"
ESTIMATOR = """
import os, signal, sys
from sklearn.linear_model import LogisticRegression

class Leaving(LogisticRegression):
    def fit(self, X, y):
        {}
"""


def logged(project):
    return [json.loads(line) for line in (project.report / "deliveries.jsonl").read_text("utf-8").splitlines()]


def test_the_alert_of_a_drop_outlives_the_builds_that_recover_from_it(project, mail_server):
    write_mail_config(
        project, mail_server.port, top="gates.metrics.auc.max_drop = 0.05", when="gate_failed", attempts=1
    )
    project.build("--send")
    project.export(orders_table(skill=0))
    mail_server.replies_to_data = ["451 Try later"]
    dropped = project.build("--send", code=4).folder
    assert not mail_server.messages
    project.export(orders_table())
    for _ in range(2):
        project.build("--send")
    (message,) = mail_server.messages
    assert (dropped / "manifest.sha256").read_text().split()[0] in message.get_body(["plain"]).get_content()
    project.assert_verifies()


@pytest.mark.parametrize("mended", [False, True])
def test_only_the_newest_failure_is_told_and_none_once_it_is_mended(project, mail_server, mended):
    write_mail_config(project, free_port(), on_error=[TEAM], attempts=1)
    project.export(orders_table().drop(columns="returned"))
    for _ in range(2):
        project.build("--send", code=2)
    project.export(orders_table() if mended else orders_table().drop(columns="score"))
    write_mail_config(project, mail_server.port, on_error=[TEAM])
    project.build("--send", code=0 if mended else 2)
    assert mail_server.recipients == [[BOSS, FINANCE] if mended else [TEAM]]
    assert mended or "'score'" in mail_server.messages[0].get_body(["plain"]).get_content()
    assert not (project.report / "outbox").exists()


def test_after_an_outage_only_the_alerts_and_the_newest_report_go(project, mail_server):
    gate, builds = "gates.metrics.auc.min = 0.7", []
    write_mail_config(project, free_port(), top=gate, attempts=1)
    for seed, skill in enumerate([2.5, 0, 2.5]):
        project.export(orders_table(seed=seed, skill=skill))
        builds.append(project.build("--send", code=4).folder.name)
    write_mail_config(project, mail_server.port, top=gate)
    builds.append(project.build("--send").folder.name)
    texts = [message.get_body(["plain"]).get_content() for message in mail_server.messages]
    assert [next(name for name in builds if name in text) for text in texts] == [builds[1], builds[3]]


def test_a_mail_that_is_sent_again_keeps_its_id(project, mail_server):
    write_mail_config(project, mail_server.port, timeout_seconds=1)
    mail_server.seconds_to_answer = 60
    build = project.build("--send", code=4).folder
    mail_server.seconds_to_answer = 0
    for flag in ("--unconfirmed", "--again"):
        assert run_cli("send", build, "--config", project.config, flag).code == 0
    first, second, third = (message["Message-ID"] for message in mail_server.messages)
    assert first == second != third


@pytest.mark.parametrize("lines", [3, 10_000])
def test_a_connection_that_is_cut_in_the_middle_leaves_the_mail_owed(project, mail_server, lines):
    """After so many lines of the message, or just before its end."""

    def serve(listener):
        with listener.accept()[0] as link, link.makefile("rb") as heard:
            link.sendall(b"220 Here\r\n")
            while not heard.readline().startswith(b"DATA"):
                link.sendall(b"250 OK\r\n")
            link.sendall(b"354 Go on\r\n")
            for _ in range(lines):
                if heard.readline().endswith(b"==--\r\n"):
                    break

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        plain = {"security": "none", "username": None, "password_env": None, "ca_file": None}
        write_mail_config(project, listener.getsockname()[1], attempts=1, **plain)
        assert "unconfirmed" not in project.build("--send", code=4).err
    write_mail_config(project, mail_server.port)
    run_cli("send", project.builds()[0], "--config", project.config)
    assert mail_server.recipients == [[BOSS, FINANCE]]


def test_a_token_command_that_fails_says_why(project, mail_server):
    command = [sys.executable, "-c", "raise SystemExit('Please log in again')"]
    write_mail_config(project, mail_server.port, password_env=None, token_command=command, attempts=1)
    assert "exit code 1: Please log in again" in project.build("--send", code=4).err


def test_the_news_of_a_failure_quotes_no_cell(project, mail_server):
    write_mail_config(project, mail_server.port, on_error=[TEAM])
    project.export(
        orders_table().astype({"score": str}).replace({"score": {str(orders_table()["score"][7]): "Anna owes 912"}})
    )
    assert "Anna" in project.build("--send", code=2).err
    text = mail_server.messages[0].get_body(["plain"]).get_content()
    assert ("row 9" in text, "Anna" in text) == (True, False)


def test_a_late_answer_is_unconfirmed_and_is_sent_again_only_on_request(project, mail_server):
    write_mail_config(project, mail_server.port, timeout_seconds=1)
    mail_server.seconds_to_answer = 60
    done = project.build("--send", code=4)
    assert "is unconfirmed" in done.err
    assert [(own["delivered"], own["unconfirmed"]) for own in logged(project)] == [(False, True)] * 2
    mail_server.seconds_to_answer = 0
    project.build("--send", "--if-changed")
    assert run_cli("send", done.folder, "--config", project.config).code == 0
    assert len(mail_server.messages) == 1
    for _ in range(2):
        assert run_cli("send", done.folder, "--config", project.config, "--unconfirmed").code == 0
    assert len(mail_server.messages) == 2


@pytest.mark.parametrize(
    ("leaving", "code", "said"), [("sys.exit()", 2, "SystemExit"), ("signal.raise_signal(15)", 143, "SIGTERM")]
)
def test_an_estimator_that_exits_and_a_sigterm_are_failures_that_are_mailed(project, mail_server, leaving, code, said):
    (project.folder / "leaving.py").write_text(ESTIMATOR.format(leaving))
    write_mail_config(
        project, mail_server.port, study=STUDY_TOML + 'models.own.estimator = "leaving.Leaving"', on_error=[TEAM]
    )
    done = apart(project.arguments("--send", "--jobs", "1"), SMTP_PASSWORD=PASSWORD)
    assert (done.code, project.builds()) == (code, [])
    assert mail_server.recipients == [[TEAM]]
    assert said in done.err
    assert said in mail_server.messages[0].get_body(["plain"]).get_content()


def test_an_unset_secret_is_mailed_now_or_is_owed(project, mail_server, monkeypatch):
    study = STUDY_TOML.replace('"orders.csv"', '{ url_env = "UNSET_URL", query = "select 1" }')
    write_mail_config(project, mail_server.port, study=study, on_error=[TEAM])
    project.build("--send", code=2)
    assert "UNSET_URL" in mail_server.messages.pop().get_body(["plain"]).get_content()
    write_mail_config(project, mail_server.port, on_error=[TEAM])
    with monkeypatch.context() as patch:
        patch.delenv("SMTP_PASSWORD")
        project.build("--send", code=2)
    (owed,) = (project.report / "outbox").iterdir()
    assert "SMTP_PASSWORD is not set" in owed.read_text("utf-8")


def _killed(step, folder, arguments):
    os.environ["SMTP_PASSWORD"] = PASSWORD
    sys.dont_write_bytecode = True
    killed_at(step, folder, arguments)


def copies(project, mail_server):
    """How many of each build's mail each recipient has."""
    builds = {(build / "manifest.sha256").read_text().split()[0]: build.name for build in project.builds()}
    bodies = [message.get_body(["plain"]).get_content() for message in mail_server.messages]
    return Counter(
        (name, address)
        for body, addresses in zip(bodies, mail_server.recipients, strict=True)
        for address in addresses
        for checksum, name in builds.items()
        if checksum in body
    )


def assert_each_mail_came_once_or_is_unconfirmed(project, mail_server):
    got = copies(project, mail_server)
    unconfirmed = {(own["build"], own["recipient"]) for own in logged(project) if own.get("unconfirmed")}
    for owed in ((build.name, address) for build in project.builds() for address in (BOSS, FINANCE)):
        assert got[owed] == 1 or (got[owed] == 0 and owed in unconfirmed), owed
    assert not (project.report / "outbox").exists()
    project.assert_verifies()


@needs_posix("SIGKILL")
def test_a_year_of_bad_luck(project):
    rng, endings = np.random.default_rng(3), set()
    with running_mail_server(project.folder) as mail_server:
        for month, trouble in enumerate(rng.permutation(["down", "slow", "busy", "refusing", "killed", "killed"] * 2)):
            project.export(orders_table(seed=month))
            port = free_port() if trouble == "down" else mail_server.port
            write_mail_config(project, port, top=ALERTING, attempts=2, timeout_seconds=1)
            mail_server.seconds_to_answer = 60 * (trouble == "slow")
            mail_server.replies_to_data = ["451 Try later"] * 50 * (trouble == "busy")
            mail_server.refusals = {FINANCE: "554 5.7.1 Not now"} if trouble == "refusing" else {}
            if trouble == "killed":
                endings.add(exit_code(_killed, rng.integers(1, 30), project.output, project.arguments("--send")))
            else:
                project.build("--send", code=4)
        write_mail_config(project, mail_server.port, top=ALERTING)
        mail_server.seconds_to_answer, mail_server.replies_to_data, mail_server.refusals = 0, [], {}
        run_cli(*project.arguments("--send", "--if-changed"))
    assert -9 in endings
    assert len({read_json(build)["build"] for build in project.builds()}) >= 9
    assert_each_mail_came_once_or_is_unconfirmed(project, mail_server)


@needs_posix("SIGKILL")
def test_a_kill_at_any_step_of_sending_doubles_nothing(project, mail_server):
    write_mail_config(project, mail_server.port)
    for step in range(1, 100):
        build = project.build().folder
        ended = exit_code(_killed, step, project.output, ["send", build, "--config", project.config])
        run_cli("send", build, "--config", project.config)
        if ended == 0:
            break
    assert 5 < step < 99
    assert_each_mail_came_once_or_is_unconfirmed(project, mail_server)
