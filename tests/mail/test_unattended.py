"""Mail that is owed arrives once, whatever happens to the server or to the build."""

import json
import os
import sys
from collections import Counter

import numpy as np
import pytest

from tests.archive.mishaps import apart, exit_code, killed_at
from tests.post import BOSS, FINANCE, PASSWORD, configure, free_port, serving
from tests.project import STUDY, orders, read, run

TEAM = "team@example.com"
ESTIMATOR = """
import os, signal, sys
from sklearn.linear_model import LogisticRegression

class Leaving(LogisticRegression):
    def fit(self, X, y):
        {}
"""


def logged(project):
    return [json.loads(line) for line in (project.report / "deliveries.jsonl").read_text().splitlines()]


def test_the_alert_of_a_drop_outlives_the_build_that_takes_it_as_its_baseline(project, post):
    configure(project, post.port, top="gates.metrics.auc.max_drop = 0.05", when="gate_failed", attempts=1)
    project.build("--send")
    project.export(orders(skill=0))
    post.replies_to_data = ["451 Try later"]
    dropped = project.build("--send", code=4).folder
    assert not post.messages
    for _ in range(2):
        project.build("--send")
    (message,) = post.messages
    assert (dropped / "manifest.sha256").read_text().split()[0] in message.get_body(["plain"]).get_content()
    project.verifies()


def test_the_news_of_a_failure_waits_for_the_server(project, post):
    configure(project, free_port(), on_error=[TEAM], attempts=1)
    project.export(orders().drop(columns="returned"))
    project.build("--send", code=2)
    project.export(orders())
    configure(project, post.port, on_error=[TEAM])
    project.build("--send")
    project.build("--send", "--if-changed")
    assert post.recipients == [[BOSS, FINANCE], [TEAM]]
    assert "'returned'" in post.messages[1].get_body(["plain"]).get_content()


def test_a_late_answer_is_unconfirmed_and_is_sent_again_only_on_request(project, post):
    configure(project, post.port, timeout_seconds=1)
    post.seconds_to_answer = 60
    done = project.build("--send", code=4)
    assert "is unconfirmed" in done.err
    assert [(own["delivered"], own["unconfirmed"]) for own in logged(project)] == [(False, True)] * 2
    post.seconds_to_answer = 0
    project.build("--send", "--if-changed")
    assert run("send", done.folder, "--config", project.config).code == 0
    assert len(post.messages) == 1
    for _ in range(2):
        assert run("send", done.folder, "--config", project.config, "--unconfirmed").code == 0
    assert len(post.messages) == 2


@pytest.mark.parametrize(
    ("leaving", "code", "said"), [("sys.exit()", 2, "SystemExit"), ("signal.raise_signal(15)", 143, "SIGTERM")]
)
def test_an_estimator_that_exits_and_a_sigterm_are_failures_that_are_mailed(project, post, leaving, code, said):
    (project.folder / "leaving.py").write_text(ESTIMATOR.format(leaving))
    configure(project, post.port, study=STUDY + 'models.own.estimator = "leaving.Leaving"', on_error=[TEAM])
    done = apart(project.arguments("--send", "--jobs", "1"), SMTP_PASSWORD=PASSWORD)
    assert (done.code, project.builds()) == (code, [])
    assert post.recipients == [[TEAM]]
    assert said in done.err
    assert said in post.messages[0].get_body(["plain"]).get_content()


def test_an_unset_secret_is_mailed_now_or_once_the_login_works(project, post, monkeypatch):
    study = STUDY.replace('"orders.csv"', '{ url_env = "UNSET_URL", query = "select 1" }')
    configure(project, post.port, study=study, on_error=[TEAM])
    project.build("--send", code=2)
    assert "UNSET_URL" in post.messages.pop().get_body(["plain"]).get_content()
    configure(project, post.port, on_error=[TEAM])
    with monkeypatch.context() as patch:
        patch.delenv("SMTP_PASSWORD")
        project.build("--send", code=2)
    project.build("--send")
    assert "SMTP_PASSWORD is not set" in post.messages[-1].get_body(["plain"]).get_content()


def _killed(step, folder, arguments):
    os.environ["SMTP_PASSWORD"] = PASSWORD
    sys.dont_write_bytecode = True
    killed_at(step, folder, arguments)


def copies(project, post):
    """How many of each build's mail each recipient has."""
    builds = {(build / "manifest.sha256").read_text().split()[0]: build.name for build in project.builds()}
    bodies = [message.get_body(["plain"]).get_content() for message in post.messages]
    return Counter(
        (name, address)
        for body, addresses in zip(bodies, post.recipients, strict=True)
        for address in addresses
        for checksum, name in builds.items()
        if checksum in body
    )


def assert_each_mail_came_once_or_is_unconfirmed(project, post):
    got = copies(project, post)
    unconfirmed = {(own["build"], own["recipient"]) for own in logged(project) if own.get("unconfirmed")}
    for owed in ((build.name, address) for build in project.builds() for address in (BOSS, FINANCE)):
        assert got[owed] == 1 or (got[owed] == 0 and owed in unconfirmed), owed
    assert not (project.report / "outbox").exists()
    project.verifies()


def test_a_year_of_bad_luck(project):
    rng, endings = np.random.default_rng(3), set()
    with serving(project.folder) as post:
        for month, trouble in enumerate(rng.permutation(["down", "slow", "busy", "refusing", "killed", "killed"] * 2)):
            project.export(orders(seed=month))
            configure(project, free_port() if trouble == "down" else post.port, attempts=2, timeout_seconds=1)
            post.seconds_to_answer = 60 * (trouble == "slow")
            post.replies_to_data = ["451 Try later"] * 50 * (trouble == "busy")
            post.refusals = {FINANCE: "550 No such mailbox"} if trouble == "refusing" else {}
            if trouble == "killed":
                endings.add(exit_code(_killed, rng.integers(1, 30), project.output, project.arguments("--send")))
            else:
                project.build("--send", code=4)
        configure(project, post.port)
        post.seconds_to_answer, post.replies_to_data, post.refusals = 0, [], {}
        run(*project.arguments("--send", "--if-changed"))
    assert -9 in endings
    assert len({read(build)["build"] for build in project.builds()}) >= 9
    assert_each_mail_came_once_or_is_unconfirmed(project, post)


def test_a_kill_at_any_step_of_sending_doubles_nothing(project, post):
    configure(project, post.port)
    for step in range(1, 100):
        build = project.build().folder
        ended = exit_code(_killed, step, project.output, ["send", build, "--config", project.config])
        run("send", build, "--config", project.config)
        if ended == 0:
            break
    assert 5 < step < 99
    assert_each_mail_came_once_or_is_unconfirmed(project, post)
