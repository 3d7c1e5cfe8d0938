import subprocess
import sys

import pytest

from tests.project import STUDY_TOML, orders_table, read_json, run_cli

FITTED = STUDY_TOML.replace(
    'column = "score", threshold = 0.2', 'estimator = "sklearn.linear_model.LogisticRegression"'
)


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "report", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_heavy_library():
    modules = imported_by("--help")
    assert "typer" in modules
    assert not modules & {"sklearn", "pandas", "weasyprint", "numpy", "matplotlib"}


def test_scored_columns_need_no_scikit_learn(project):
    modules = imported_by(*project.arguments())
    assert "pyarrow" in modules
    assert "sklearn" not in modules


def test_standard_output_is_the_folder_alone_even_where_a_model_prints(project):
    (project.folder / "chatty.py").write_text(
        "from sklearn.linear_model import LogisticRegression\n"
        "def make():\n    print('hello')\n    return LogisticRegression()\n"
    )
    project.write(FITTED.replace("sklearn.linear_model.LogisticRegression", "chatty.make"))
    done = subprocess.run([sys.executable, "-m", "report", *project.arguments()], capture_output=True, text=True)
    assert done.stdout.splitlines() == [str(project.builds()[0])]
    assert "Adopt" in done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (STUDY_TOML.replace("orders.csv", "order.csv"), ["studies.returns.data", "order.csv"]),
        (STUDY_TOML.replace('"returned"', '"retruned"'), ["target", "'retruned'", "'returned'"]),
        (STUDY_TOML.replace("costs", "cost"), ["studies.returns.cost", "'costs'"]),
        (STUDY_TOML.replace('"score"', '"scores"'), ["models.vendor", "'scores'", "'score'"]),
        (STUDY_TOML + 'where = "returned == 0"', ["target", "returned", "only the class '0'"]),
        (STUDY_TOML + 'where = "risk > 99"', ["where", "no row"]),
        (STUDY_TOML + "where = \"__import__('os')\"", ["where", "The functions are"]),
        (STUDY_TOML + 'positive = "yes"', ["positive", "'yes'"]),
        (STUDY_TOML + 'incumbent = "live"', ["incumbent", "live"]),
        (STUDY_TOML + 'baselines.flag_all = { rule = "risk > 0" }', ["flag_all", "built-in"]),
        (STUDY_TOML + "limits.flagged = { count = 5, per = 'day' }", ["limits.flagged", "volume"]),
        (STUDY_TOML + "limits.flagged = 30", ["limits.flagged", "30"]),
        (STUDY_TOML.replace("5,", "5"), ["shop.toml", "line 6"]),
        (FITTED.replace("LogisticRegression", "Logistic"), ["models.vendor", "Logistic"]),
        (FITTED.replace('Regression"', 'Regression", params = { C = -1 }'), ["models.vendor", "'C'"]),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_build(project, config, words):
    project.write(config)
    done = project.build(code=2)
    assert all(word in done.err for word in words), done.err
    assert not done.out
    assert not [path for path in project.report.glob("*") if path.is_dir()]


def test_all_errors_come_at_once(project):
    project.write('langauge = "en"\ncurrency = "EURO"' + STUDY_TOML + "volume = { count = -1, per = 'day' }")
    assert project.build(code=2).err.count("Error: ") == 3
    project.write(
        STUDY_TOML.replace('"score"', '"nothing"') + 'segments = ["region"]\nbaselines.rule.rule = "size > 1"'
    )
    assert run_cli("check", project.config).err.count("Error: ") == 3


def test_check_shows_how_columns_are_read_and_fits_nothing(project):
    project.export(orders_table().assign(note=[None] * 7 + ["a"] * 393))
    project.write(FITTED.replace('Regression"', 'Regression", params = { C = -1 }'))
    done = run_cli("check", project.config)
    assert done.code == 0, done.err
    lines = {line.split()[0]: line.split()[1:] for line in done.out.splitlines() if line.strip()}
    assert "target" in lines["returned"]
    assert {"text", "feature", "7"} <= set(lines["note"])


def test_render_needs_only_the_build(project, tmp_path):
    build = project.build(formats="html").folder
    project.config.unlink()
    (project.folder / "orders.csv").unlink()
    assert run_cli("render", build, "--output", tmp_path / "again", "--format", "html").code == 0
    link = ' · <a href="../index.html">The reports so far</a>'
    archived = (build / "report.html").read_text("utf-8")
    assert (tmp_path / "again/report.html").read_text("utf-8") == archived.replace(link, "")
    assert read_json(build)["format"] == 3
