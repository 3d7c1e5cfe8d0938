"""The manual's monthly set-up, run for six months, on a model that decays from the fourth."""

import re

import numpy as np
import pandas as pd
from pypdf import PdfReader

from tests.manual import file_in
from tests.project import Project, read_json, run_cli
from tests.smtp import PASSWORD, running_mail_server
from tests.support import scored_table


def orders_of(month, *, decayed):
    rng, rows = np.random.default_rng(month), scored_table(2000, 100 + month, rate=0.16)
    start = pd.Period(f"2026-{month:02}")
    live = rng.permutation(rows["p"]) if decayed else rows["p"]
    table = {
        "ordered": start.start_time + pd.to_timedelta(rng.integers(0, start.days_in_month, len(rows)), "D"),
        "amount": 5 * rows["amount"],
        "live_score": np.round(live, 3),
        "challenger_score": (0.8 * live + 0.05 * rng.random(len(rows))).round(3),
        "returned": rows["y"],
    }
    return pd.DataFrame(table)


def test_the_gate_holds_and_then_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", PASSWORD)
    (tmp_path / "exports").mkdir()
    months, codes = [], []
    with running_mail_server(tmp_path) as mail_server:
        server = f'host = "127.0.0.1"\nport = {mail_server.port}\nca_file = "ca.pem"'
        config = file_in("docs/guides/monthly.md", "report.toml").replace('name = "monthly"', 'name = "shop"')
        project = Project(tmp_path, re.sub("host = .*", server, config))
        for month in range(1, 7):
            months.append(orders_of(month, decayed=month >= 4))
            project.export(pd.concat(months), f"exports/orders-2026-{month + 1:02}.csv")
            monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(pd.Timestamp(2026, month + 1, 1).timestamp())))
            arguments = project.arguments("--if-changed", "--send", formats="pdf" if month == 6 else "json")
            codes.append((run_cli(*arguments).code, run_cli(*arguments).code))
    assert codes == [(0, 0)] * 4 + [(3, 3)] * 2  # On 1 May, half of April is still pending.
    assert len(mail_server.messages) == len(project.builds()) == 6
    project.assert_verifies()

    studies = [read_json(build)["studies"]["returns"] for build in project.builds()]
    assert [len(study["periods"]) for study in studies] == [1, 2, 3, 4, 5, 6]
    assert all(study["rows"]["pending"] > 0 for study in studies)
    assert {study["findings"]["test_reused"]["status"] for study in studies[1:]} == {"passed"}
    savings = [study["incumbent"]["per_row"]["value"] for study in studies]
    assert savings[2] > savings[3] > savings[4] > savings[5]
    text = " ".join(page.extract_text() for page in PdfReader(project.builds()[-1] / "report.pdf").pages)
    assert "Changes since the last report" in text
    assert "Not met" in text
    assert [study["incumbent"]["decline"] for study in studies[:4]] == [None] * 4
    assert {study["incumbent"]["decline"]["since"] for study in studies[4:]} == {"2026-04-01"}
    assert [message["Subject"].endswith("Keep") for message in mail_server.messages] == [True] * 4 + [False] * 2
    assert "since 1 April 2026" in " ".join(text.split())
