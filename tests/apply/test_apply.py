"""`apply` decides new rows by the very policy that the report judged."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import softmax

import report
from tests.project import Project, orders_table, run_cli
from tests.support import COSTS, LINEAR, LOGISTIC, scored_table

STAKES = {"action": 4, "success_rate": 1, "false_negative": "amount"}
BATCH = {"batch": {"column": "week"}}
COLUMN = {"m": {"column": "p"}}
POLICIES = {
    "tuned": {},
    "fixed": {"models": {"m": {"column": "p", "threshold": 0.3}}},
    "band": {"costs": COSTS | {"review": 2}, "limits": {"reviewed": 0.2}},
    "rule": {"models": {"m": {"rule": "x > 1"}}},
    "gain": {"costs": STAKES, "decide": "gain"},
    "gain, review": {
        "costs": STAKES | {"review": 1, "false_positive": 9},
        "decide": "gain",
        "limits": {"reviewed": 0.1},
    },
    "batches": {"limits": {"flagged": 0.1} | BATCH},
    "gain, batches": {
        "costs": STAKES | {"review": 1, "false_positive": 9},
        "decide": "gain",
        "limits": {"flagged": 0.2, "reviewed": 0.05} | BATCH,
    },
    "ties, batches": {"models": {"m": {"rule": "x > 0"}}, "limits": {"flagged": 0.1} | BATCH},
    "fallback": {"models": {"m": {"column": "gappy", "fallback": "old"}}, "baselines": {"old": {"rule": "x > 1"}}},
    "fallback, gain": {"models": {"m": {"column": "gappy", "fallback": "by_stake"}}, "costs": STAKES, "decide": "gain"},
    "fitted": {"models": {"m": LOGISTIC}, "features": ["x", "region"], "keep_model": True},
}


def rows_of(seed):
    table = scored_table(900, seed)
    return table.assign(week=table.index // 47, gappy=table["p"].mask(table["noise"] < 0.2), test=table.index >= 470)


def built(table, folder, **keys):
    study = {"kind": "classification", "data": table, "target": "y", "validation": {"test": "test"}} | keys
    return report.build(report.Config(name="r", studies={"s": study}), output=folder, formats=["json"], cache=False)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("policy", POLICIES)
def test_the_test_rows_get_the_reports_counts_within_each_batchs_limit(policy, seed, tmp_path):
    table, keys = rows_of(seed), {"costs": COSTS, "models": COLUMN} | POLICIES[policy]
    build, new = built(table, tmp_path, **keys), table[table["test"]].drop(columns="y")
    for name, option in build.results.studies["s"].options.items():
        decided = build.apply(new, option=name)["decision"]
        limits, shares = keys.get("limits", {}), {key: zone.share for key, zone in option.zones.items()}
        used = {"flagged": 1 - shares["pass"], "reviewed": shares.get("review", 0)}
        if not option.expected and all(used[key] <= limits.get(key, 1) for key in used):
            assert {key: (decided == key).sum() for key in option.zones} == {k: z.rows for k, z in option.zones.items()}
        for key, taken in {"flagged": decided != "pass", "reviewed": decided == "review"}.items():
            assert (taken.groupby(new["week"] * ("batch" in limits)).mean() <= limits.get(key, 1)).all()


def test_several_classes_with_review(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    table = pd.DataFrame(softmax(1.5 * rng.normal(size=(900, 3)) + 2.25 * np.eye(3)[y], axis=1), columns=list("abc"))
    table = table.assign(y=np.array(list("abc"))[y], test=table.index >= 450)
    build = built(table, tmp_path, costs={"error": 10, "review": 3}, models={"m": {"column": {k: k for k in "abc"}}})
    decided = build.apply(table[450:])["decision"]
    counts = pd.crosstab(table["y"], decided)[[*"abc", "review"]]
    assert counts.to_numpy().tolist() == build.results.studies["s"].models["m"].confusion.counts


def test_a_number_gets_its_margin(tmp_path):
    table = rows_of(0).assign(y=lambda rows: 3 * rows["x"] + 5 * rows["noise"])
    keys = {"costs": {"over": 1, "under": 4}, "features": ["x"], "keep_model": True}
    build = built(table, tmp_path, kind="regression", models={"m": LINEAR}, **keys)
    decided, option = build.apply(table[470:]), build.results.studies["s"].models["m"]
    assert np.allclose(decided["decision"] - decided["score"], option.policy.margin)
    assert (decided["score"] - table["y"][470:]).abs().mean() == pytest.approx(option.test["mae"].value)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.build()
    return project


def applying(project, table, output, *options):
    project.export(table, "new.csv")
    return run_cli(
        "apply", project.report / "latest", project.folder / "new.csv", "--output", project.folder / output, *options
    )


def test_identifiers_stay_as_written_and_text_stays_text(project):
    new = pd.DataFrame({"id": ["007", "1.50", "NA"], "note": ["=1+1", "a,b", "-5"], "score": [0.1, 0.2, 0.9]})
    for output in ("out.csv", "out.xlsx", "out.parquet"):
        assert applying(project, new, output, "--keep", "id", "--keep", "note").code == 0
    text = pd.read_csv(project.folder / "out.csv", dtype=str, keep_default_na=False)
    assert text.to_numpy().tolist() == [
        ["007", "'=1+1", "0.1", "pass"],
        ["1.50", "a,b", "0.2", "act"],
        ["NA", "-5", "0.9", "act"],
    ]
    cells = list(openpyxl.load_workbook(project.folder / "out.xlsx").active.iter_rows(min_row=2))
    assert [(cell.value, cell.data_type) for cell in cells[0][:2]] == [("007", "s"), ("=1+1", "s")]
    assert pd.read_parquet(project.folder / "out.parquet")["id"].tolist() == ["007", "1.50", "NA"]


@pytest.mark.parametrize(
    ("table", "output", "message"),
    [
        (pd.DataFrame({"scroe": [0.1]}), "out.csv", "scroe"),
        (pd.DataFrame({"id": [1, 2], "score": [0.1, None]}), "out.csv", "no score in row 3"),
        (pd.DataFrame({"score": [35]}), "out.csv", "from 0 to 1"),
        (pd.DataFrame({"score": [0.1]}), "new.csv", "the data file itself"),
    ],
)
def test_a_refusal_leaves_the_last_list_alone(project, table, output, message):
    (project.folder / "out.csv").write_text("yesterday")
    done = applying(project, table, output)
    assert (done.code, (project.folder / "out.csv").read_text()) == (2, "yesterday")
    assert message in " ".join(done.err.split())


def test_a_fitted_model_needs_keep_model_and_trust(project):
    fitted = project.config.read_text().replace(
        'column = "score", threshold = 0.2', f'estimator = "{LOGISTIC["estimator"]}"'
    )
    project.write(fitted)
    project.build()
    assert "keep_model" in applying(project, orders_table(), "out.csv", "--trust").err
    project.write(fitted + "keep_model = true\n")
    (model,) = project.build().folder.glob("models/**/*.*")
    assert "--trust" in applying(project, orders_table(), "out.csv").err
    assert applying(project, orders_table(), "out.csv", "--trust").code == 0
    project.assert_verifies()
    model.chmod(0o644)
    model.write_bytes(model.read_bytes() + b" ")
    assert "was changed" in applying(project, orders_table(), "out.csv", "--trust").err


def test_a_daily_count_of_alarms_is_shared_among_sites():
    rng = np.random.default_rng(0)
    machine, day = np.divmod(np.arange(100 * 35), 35)
    fails = np.repeat(rng.random(100 * 5) < 0.1, 7)
    table = pd.DataFrame(
        {
            "machine": machine,
            "site": machine % 2,
            "day": np.datetime64("2026-01-01") + day,
            "fails": fails,
            "risk": 0.5 * fails + 0.5 * rng.random(len(fails)),
        }
    )
    built = report.evaluate(
        table,
        target="fails",
        events={"by": "machine", "time": "day", "every": "7d"},
        costs={"false_positive": 1, "false_negative": 30},
        volume={"count": 100, "per": "day"},
        limits={"flagged": {"count": 10, "per": "day"}, "batch": {"column": "site"}},
        models={"m": {"column": "risk", "threshold": 0.5}},
    )
    today = table[day == 34].assign(risk=rng.uniform(0.9, 0.99, 100))
    alarms = built.apply(today, option="m", force=True)["decision"] == "act"
    assert alarms.groupby(today["site"]).sum().tolist() == [5, 5]
