"""The manual's cron line and workflow, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.platforms import needs_posix
from tests.project import run_cli
from tests.smtp import BOSS, FINANCE, write_mail_config

pytestmark = needs_posix("sh or cron")

MANUAL = (Path(__file__).parents[2] / "docs/guides/scheduling.md").read_text("utf-8")


def shell(script, folder, *flags):
    path = f"{folder.parent / 'bin'}:{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.run(["sh", *flags, "-c", script], cwd=folder, env=variables, capture_output=True, text=True)


def install(folder):
    folder.mkdir(parents=True)
    (folder / "model-report").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m report "$@" --format json\n')
    (folder / "model-report").chmod(0o755)


def test_cron_keeps_a_password_whole_and_prints_only_a_failure(project, mail_server):
    line = re.search(r"^0 6 \* \* \* (.*)", MANUAL, re.M)[1].replace("/srv/reports", str(project.folder))
    install(project.folder / ".venv/bin")
    project.config = project.folder / "report.toml"
    write_mail_config(project, mail_server.port)
    mail_server.password = "pa$$ & w0rd's"
    (project.folder / "smtp-password").write_text(mail_server.password + "\n")
    assert (shell(line, project.folder).stdout, mail_server.recipients) == ("", [[BOSS, FINANCE]])
    project.write("not toml")
    assert re.search(r"exit 2\n.*Error: ", shell(line, project.folder).stdout, re.S)


def test_the_workflow_mails_only_what_it_has_pushed_and_only_once(project, mail_server):
    steps = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])["jobs"]["build"]["steps"]
    home, project.config = project.folder, project.folder / "report.toml"
    write_mail_config(project, mail_server.port)
    install(home / "bin")
    start = """git init -q --bare origin.git; git clone -q origin.git first; cp report.toml orders.csv ca.pem first
        cd first; echo '*.parquet' > .gitignore; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a
        git push -q"""
    assert shell(start, home, "-e").returncode == 0

    def job(name):
        shell(f"git clone -q origin.git {name}", home)
        return all(shell(step["run"], home / name, "-e").returncode == 0 for step in steps if "name" in step)

    (hook := home / "origin.git/hooks/pre-receive").write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert (job("rejected"), mail_server.messages) == (False, [])
    hook.unlink()
    assert job("monday")
    assert job("tuesday")
    assert mail_server.recipients == [[BOSS, FINANCE]]
    assert len(list((home / "tuesday/archive/report").glob("[0-9]*"))) == 1
    assert run_cli("verify", home / "tuesday/archive").code == 0
