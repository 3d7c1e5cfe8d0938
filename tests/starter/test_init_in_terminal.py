"""`init` as a user meets it: in a real terminal, answering its questions."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.platforms import needs_posix
from tests.project import read_json, run_cli
from tests.terminal import CTRL_C, CTRL_D, run_in_terminal
from tests.worlds.offers import OfferExperiment

pytestmark = needs_posix("pseudo-terminal")

INIT = ("init", "t.csv", "--target", "y")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def orders(n_rows=600):
    """Return dated orders of repeat customers, with an existing score and a refund that follows the outcome."""
    rng = np.random.default_rng(0)
    amount = rng.lognormal(4, 0.5, n_rows).round(2)
    chance = 1 / (1 + np.exp(9 - 2 * np.log(amount)))
    is_returned = rng.random(n_rows) < chance
    return pd.DataFrame(
        {
            "ordered": pd.date_range("2025-01-01", periods=n_rows),
            "customer_id": [f"C{number}" for number in rng.integers(200, size=n_rows)],
            "amount": amount,
            "[bold]size": rng.normal(size=n_rows).round(2),
            "refund": (is_returned * amount).round(),
            "risk_score": chance.round(3),
            "y": np.where(is_returned, "back", "kept"),
        }
    )


def written_study():
    (study,) = tomllib.loads(Path("report.toml").read_text("utf-8"))["studies"].values()
    return study


def test_the_answers_reach_the_report_and_wrong_ones_are_asked_again():
    table = orders()
    table.to_csv("t.csv", index=False)
    answers = [
        ("Positive", "returned"),
        ("Positive", "back"),
        ("Time", "orderd"),
        ("Time", "none"),
        ("Known only", "y"),
        ("Known only", "refund, 99"),
        ("Known only", "refund"),
        ("Number", "9"),
        ("Number", "2"),
        ("Rule", "refund > 0"),
        ("Rule", "amount >"),
        ("Rule", "amount > 80"),
        ("Cost of a false alarm", "€5"),
        ("Cost of a false alarm", "-5"),
        ("Cost of a false alarm", "5"),
        ("Cost of a miss", ""),
        ("Cost of a miss", "30"),
    ]
    code, screen = run_in_terminal(*INIT, answers=answers)
    assert code == 0, screen
    assert screen.count("\n  ! ") == 10
    assert "Did you mean 'ordered'?" in screen
    assert "[bold]size" in screen

    config = Path("report.toml")
    config.write_text(re.split("forest =|boosting =", config.read_text("utf-8"))[0], "utf-8")
    study = read_json(run_cli("build", config, "--format", "json").folder)["studies"]["y"]
    # With no time, the customers are kept apart.
    assert (study["method"]["folds_by_group"], study["method"]["group"]) == (True, "customer_id")
    assert {"amount", "[bold]size"} <= set(study["method"]["features"])
    assert {"refund", "risk_score"}.isdisjoint(study["method"]["features"])
    keys = written_study()
    assert keys["costs"] == {"false_positive": 5, "false_negative": 30}
    assert keys["baselines"][keys["incumbent"]] == {"rule": "amount > 80"}


def test_enter_throughout_gives_the_config_of_no_input():
    orders().to_csv("t.csv", index=False)
    code, screen = run_in_terminal(*INIT)
    assert code == 0, screen
    for label in (
        "Positive outcome [back]",
        "Time [ordered]",
        "Group [customer_id]",
        "Known only",
        "Threshold",
        "Cost",
    ):
        assert f"\n{label}" in screen

    code, screen = run_in_terminal(*INIT, "--no-input", "--output", "quiet.toml")
    assert code == 0, screen
    assert "]: " not in screen
    assert Path("report.toml").read_bytes() == Path("quiet.toml").read_bytes()
    assert "costs" not in written_study()


def test_a_score_becomes_the_incumbent_and_a_stated_group_keeps_the_test_by_time():
    orders(1200).assign(shop=np.arange(1200) // 12 + 0.5).to_csv("t.csv", index=False)
    answers = [("Group", "shop"), ("Number", "1"), ("Threshold", "30"), ("Threshold", "0.3")]
    code, screen = run_in_terminal(*INIT, "--positive", "back", answers=answers)
    assert code == 0, screen
    assert "Which outcome" not in screen
    assert "would decide all rows alike" in screen
    study = written_study()
    assert study["baselines"][study["incumbent"]] == {"column": "risk_score", "threshold": 0.3}
    assert study["validation"] == {"time": "ordered", "group": "shop"}


def test_the_only_score_stays_the_model_if_its_threshold_is_unknown():
    orders()[["risk_score", "y"]].to_csv("t.csv", index=False)
    code, screen = run_in_terminal(*INIT, answers=[("Number", "1"), ("Threshold", "")])
    assert code == 0, screen
    assert "  ! " not in screen
    assert written_study()["models"] == {"risk_score": {"column": "risk_score"}}


@pytest.mark.parametrize(("key", "exit_code"), [(CTRL_C, 130), (CTRL_D, 2)])
def test_leaving_at_the_last_question_writes_nothing(key, exit_code):
    orders().to_csv("t.csv", index=False)
    code, screen = run_in_terminal(*INIT, answers=[("Cost of a false alarm", "5"), ("Cost of a miss", key)])
    assert code == exit_code
    assert "nothing was written" in screen.lower()
    assert "Traceback" not in screen
    assert [file.name for file in Path().iterdir()] == ["t.csv"]


def test_an_experiment_marks_only_the_costs_that_were_skipped_as_guesses():
    OfferExperiment(rows=900).table(seed=0).to_csv("t.csv", index=False)
    answers = [("Cost of 'a'", "2"), ("Cost of the outcome", "1")]
    code, screen = run_in_terminal(*INIT, "--acted", "offer", answers=answers)
    assert code == 0, screen
    study = written_study()
    assert study["costs"] == {"action": {"a": 2, "b": 0}, "outcome": 1}
    assert list(study["cost_sources"]) == ["action"]
