"""The standard exhibits of a chapter hold the right figures, and the headline's figure is found in a table."""

import numpy as np
import pytest
from sklearn import metrics

import report
from report.archive.integrity import open_build
from report.language import Translator
from report.render.outline import build_chapter
from report.render.parts import Chart, ReportTable, iter_exhibits, numeric_value
from report.render.tables import format_table
from report.results.scale import scale_study_to_headline
from report.tasks.binary.presenter import BinaryPresenter
from report.tasks.registry import task_of
from tests.archive.test_released import unpacked
from tests.project import read_json
from tests.support import COSTS, LINEAR, LOGISTIC, scored_table

TABLE = scored_table()
VOLUME = {"count": 3000, "per": "day"}
FIXED = {"m": {"column": "p", "threshold": 0.2}}


def evaluate(data=TABLE, **keys):
    return report.evaluate(data, **{"target": "y", "costs": COSTS, "models": FIXED, "formats": "md"} | keys).results


class Chapter:
    """A study's chapter as the PDF has it."""

    def __init__(self, results, study_id="study"):
        self.study = results.studies[study_id]
        self.say = Translator.for_results(results, "en").for_study(self.study, task_of(self.study))
        chapter = build_chapter(study_id, scale_study_to_headline(self.study), results, self.say)
        parts = [part for section in chapter.sections for part in section.printed_parts]
        exhibits = [exhibit for exhibit, _ in iter_exhibits(parts)]
        self.tables = [exhibit for exhibit in exhibits if isinstance(exhibit, ReportTable)]
        self.charts = [exhibit for exhibit in exhibits if isinstance(exhibit, Chart)]

    def table(self, title):
        (table,) = (table for table in self.tables if table.title.startswith(title))
        assert table.max_rows >= len(table.rows)
        return table

    def rows(self, title):
        """Return a table's further cells by its first."""
        return {row.values[0]: row.values[1:] for row in self.table(title).rows}

    def column(self, title, column_title):
        table = self.table(title)
        index = [column.title.replace("\u00a0", " ") for column in table.columns].index(column_title)
        return [numeric_value(row.values[index]) for row in table.rows]


@pytest.fixture(scope="module")
def with_volume():
    return Chapter(evaluate(volume=VOLUME))


def test_a_confusion_matrix_has_the_cost_of_its_counts_whatever_the_volume(with_volume):
    (tn, fp), (fn, tp) = metrics.confusion_matrix(TABLE.y, TABLE.p >= 0.2)
    (panel,) = format_table(with_volume.table("Confusion matrix of “m”"), with_volume.say, width=493).panels
    printed = [(cell.text, cell.second_line) for column in panel.columns[1:] for cell in column.cells]
    assert printed == [(f"{n:,}", f"€{n * cost:,}") for n, cost in ((tn, 0), (fn, 30), (fp, 5), (tp, 0))]


def test_the_rates_of_each_class_are_those_of_scikit_learn(with_volume):
    expected = metrics.classification_report(TABLE.y, TABLE.p >= 0.2, output_dict=True)
    rows = [expected[key] for key in ("0", "1", "macro avg", "weighted avg")]
    title = "Precision, recall and F1"
    for column, key in (("Precision", "precision"), ("Recall", "recall"), ("F1", "f1-score"), ("Support", "support")):
        assert with_volume.column(title, column) == pytest.approx([row[key] for row in rows])
    assert with_volume.column(title, "Specificity")[1] == pytest.approx((TABLE.p[TABLE.y == 0] < 0.2).mean())
    assert with_volume.column("Metrics and cost", "F1")[0] == pytest.approx(expected["1"]["f1-score"])


def test_the_table_of_thresholds_has_counts_and_costs_on_both_scales(with_volume):
    title = "Table of thresholds"
    flags = [TABLE.p >= threshold for threshold in with_volume.column(title, "Threshold")]
    costs = np.array([5 * (flag & (TABLE.y == 0)).sum() + 30 * (~flag & (TABLE.y == 1)).sum() for flag in flags])
    assert with_volume.column(title, "Cases flagged") == [flag.sum() for flag in flags]
    assert with_volume.column(title, "Cost of these 1,200 cases") == pytest.approx(costs)
    assert with_volume.column(title, "Cost a day") == pytest.approx(costs * 3000 / 1200)


@pytest.mark.parametrize("keys", [{}, {"prevalence": 0.05}])
def test_cumulative_lift_and_recall_count_from_the_riskiest_score(keys):
    chapter = Chapter(evaluate(**keys))
    outcomes = TABLE.sort_values("p", ascending=False).y.to_numpy()
    rate = keys.get("prevalence", outcomes.mean())
    weights = np.where(outcomes, rate / outcomes.mean(), (1 - rate) / (1 - outcomes.mean()))
    sizes = chapter.column("Cumulative lift", "Cases tested")
    assert len(sizes) == 10
    recalls = [outcomes[:size].sum() / outcomes.sum() for size in sizes]
    lifts = [np.average(outcomes[:size], weights=weights[:size]) / rate for size in sizes]
    assert chapter.column("Cumulative lift", "Cumulative recall") == pytest.approx(recalls)
    assert chapter.column("Cumulative lift", "Cumulative lift") == pytest.approx(lifts)


@pytest.mark.parametrize("archive", ["format-1.tar.gz", "format-1-every-kind.tar.gz", "format-2.tar.xz"])
def test_an_older_build_gets_its_lift_and_finds_its_headline_in_a_table(archive, tmp_path):
    build = unpacked(archive, tmp_path).builds()[-1]
    results = open_build(build)[1]
    for study_id, archived in read_json(build)["studies"].items():
        chapter = Chapter(results, study_id)
        assert_headline_is_in_a_table(chapter)
        if archived["kind"] == "two_classes":
            assert chapter.column("Cumulative lift", "Cumulative recall")[-1] == 1
        if bands := (archived.get("kept") or archived).get("lift"):  # Format 1 recorded the figures itself.
            lifts = [band["recall"] / band["share"] for band in bands]
            assert chapter.column("Cumulative lift", "Cumulative lift") == pytest.approx(lifts, rel=1e-3)


@pytest.mark.parametrize(
    "keys",
    [
        {"limits": {"flagged": 0.1}, "models": {"m": {"column": "p"}}},
        {"costs": {"false_positive": 5, "false_negative": "amount"}, "models": {"m": {"column": "p"}}},
        {"costs": COSTS | {"review": 2}},
    ],
)
def test_there_is_one_cost_curve_beside_the_standard_charts(keys):
    names = [chart.title.partition(":")[0] for chart in Chapter(evaluate(**keys)).charts]
    names[0] = names[0].removesuffix(" without reviews")
    assert names == [
        "Cost curve",
        "Decision curve",
        "ROC curve",
        "Precision-recall curve",
        "Cumulative gains",
        "Calibration curve",
    ]


def test_more_capacity_is_priced_where_there_is_a_limit():
    chapter = Chapter(evaluate(limits={"flagged": 0.1}, models={"m": {"column": "p", "threshold": 0.6}}))
    outcomes = TABLE.sort_values("p", ascending=False).y.to_numpy()
    savings = np.cumsum(np.where(outcomes, 30, -5))
    (extra_saving,) = chapter.column("What more capacity", "Extra saving if doubled")
    assert extra_saving == pytest.approx(savings[:240].max() - savings[:120].max(), rel=0.05)


@pytest.mark.parametrize(
    ("keys", "key", "name"),
    [
        ({"models": {"m": LOGISTIC}}, "auc", "ROC AUC"),
        ({"target": "region", "costs": {"error": 1}, "models": {"m": LOGISTIC}}, "accuracy", "Accuracy"),
        (
            {"target": "x", "kind": "regression", "costs": {"over": 1, "under": 1}, "models": {"m": LINEAR}},
            "mae",
            "MAE",
        ),
    ],
)
def test_each_fold_is_printed_with_the_mean_and_standard_deviation(keys, key, name):
    chapter = Chapter(evaluate(TABLE.drop(columns="p"), **keys))
    for title, metric in ((f"Cross-validation scores: {name}", key), ("Cross-validation: cost", "cost")):
        folds = chapter.study.models["m"].cv[metric].folds
        assert len(folds) == 5
        assert chapter.column(title, "m")[:7] == pytest.approx([*folds, np.mean(folds), np.std(folds)])


def assert_headline_is_in_a_table(chapter):
    advice = chapter.study.advice
    if advice.saving.value is None:
        return
    tables = [table for table in chapter.tables if table.title.endswith(("the other options", "to the headline"))]
    bold_figures = [numeric_value(cell) for table in tables for row in table.rows if row.strong for cell in row.values]
    assert pytest.approx(advice.saving.value) in bold_figures


RUNNING_COST = {"running_cost": {"amount": 900, "per": "day"}}
RULE = {"incumbent": "rule", "baselines": {"rule": {"rule": "amount > 60"}}}


@pytest.mark.parametrize(
    ("action", "keys"),
    [
        ("adopt", RULE),
        ("adopt", RULE | {"volume": VOLUME, "models": {"m": FIXED["m"] | RUNNING_COST}}),
        ("use_baseline", {"models": {"m": {"column": "noise", "threshold": 0.9}}}),
        ("use_baseline", {"volume": VOLUME, "models": {"m": {"column": "noise", "threshold": 0.9} | RUNNING_COST}}),
        (
            "retune",
            {
                "incumbent": "live",
                "baselines": {"live": {"column": "p", "threshold": 0.8}},
                "models": {"m": {"column": "noise"}},
            },
        ),
    ],
)
def test_the_headline_is_in_a_table_with_its_sign(action, keys):
    chapter = Chapter(evaluate(**keys))
    assert chapter.study.advice.action == action
    assert_headline_is_in_a_table(chapter)
    if "volume" in keys:
        steps = chapter.column("From the test to the headline", "3,000 cases a day")
        costs = [chapter.study.options[name].cost_at_volume for name in ("m", chapter.study.headline_baseline)]
        assert sorted(steps[:2]) == pytest.approx(sorted(costs))
        assert steps[0] - steps[1] - steps[3] == pytest.approx(chapter.study.advice.saving.value)


def test_savings_are_after_running_costs_and_the_baselines_are_ranked_with_them():
    baselines = {"bought": {"column": "p", "threshold": 0.3, "running_cost": {"amount": 9000, "per": "day"}}}
    chapter = Chapter(evaluate(volume=VOLUME, baselines=baselines))
    assert chapter.study.verdict.against == "flag_all"
    assert list(chapter.rows("Metrics and cost"))[:2] == ["m", chapter.say.label("flag_all")]
    options = chapter.study.options
    saving, *_ = chapter.rows("What “m” saves")["bought"]
    assert saving.value == pytest.approx(options["bought"].cost_at_volume + 9000 - options["m"].cost_at_volume)
    assert saving.low < saving.value < saving.high


def test_options_that_the_test_cannot_tell_apart_are_not_called_tied():
    baselines = {"near": {"column": "p", "threshold": 0.19}, "twin": FIXED["m"]}
    chapter = Chapter(evaluate(baselines=baselines))
    conclusions = {rival: cells[-1] for rival, cells in chapter.rows("What “m” saves").items()}
    assert conclusions["near"] == "Too little data to tell"
    assert conclusions["twin"] == "The same decisions"
    assert conclusions[chapter.say.label("flag_none")] == "Proven saving"


def test_a_built_in_baseline_is_explained_under_its_name(monkeypatch):
    monkeypatch.setattr(BinaryPresenter, "baseline_explanations", {"flag_all": "whatever its score"})
    chapter = Chapter(evaluate())
    (panel,) = format_table(chapter.table("Metrics and cost"), chapter.say, width=493).panels
    subtitles = {cell.text: cell.second_line for cell in panel.columns[0].cells}
    assert subtitles[chapter.say.label("flag_all")] == "whatever its score"
    assert subtitles["m"] == ""


def test_an_income_has_one_sign_in_every_exhibit():
    chapter = Chapter(evaluate(costs={"false_positive": 5, "false_negative": 0, "true_positive": -45}))
    income = -chapter.study.models["m"].test["cost"].value
    assert income > 0
    cells = [cell for row in chapter.rows("Confusion matrix of “m”").values() for cell in row]
    assert sum(cell.cost for cell in cells) == pytest.approx(income)
    assert max(chapter.charts[0].drawing.series[0].y) >= income
