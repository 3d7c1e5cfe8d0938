import pytest

import report
from report.config.gates import Gates
from report.evaluation.gates import check_gates
from report.results.base import Estimate
from tests.project import STUDY_TOML, Project, forge_result, orders_table, read_json, run_cli


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """The same model on a table that it ranks well, and on one that it ranks at random."""
    project, found = Project(tmp_path_factory.mktemp("gates")), {}
    for name, skill in (("good", 2.5), ("bad", 0)):
        project.export(orders_table(skill=skill))
        built = report.build(project.config, output=project.folder / name, formats="json")
        found[name] = built.results.studies["returns"]
    return found


def passes(keys, study, before=None):
    (gate,) = check_gates("returns", Gates.model_validate(keys), study, [before] if before else [])
    return gate.passed


def with_auc(study, **figure):
    vendor = study.models["vendor"]
    changed = vendor.model_copy(update={"test": vendor.test | {"auc": Estimate(**figure)}})
    return study.model_copy(update={"models": {"vendor": changed}})


@pytest.mark.parametrize(
    "keys",
    [
        {"verdict": "adopt"},
        {"saving": {"min": 0}},
        {"saving_per_row": {"min": 0.5, "interval": True}},
        {"metrics": {"auc": {"min": 0.8}}},
        {"metrics": {"fp": {"max": 90}}},
        {"metrics": {"cost_per_row": {"max": 3}}},
        {"findings": {"forbid": "calibration"}},
    ],
    ids=str,
)
def test_a_gate_holds_for_the_good_model_and_fails_for_the_bad(studies, keys):
    assert passes(keys, studies["good"])
    assert not passes(keys, studies["bad"])


@pytest.mark.parametrize(
    "keys",
    [
        {"metrics": {"cost_per_row": {"max_rise": 0.5}}},
        {"findings": {"forbid_new": "any"}},
        {"unchanged": ["verdict", "model"]},
        {"unchanged": "advice"},
    ],
    ids=str,
)
def test_a_gate_on_a_change_fails_only_in_the_build_that_changed(studies, keys):
    good, bad = studies["good"], studies["bad"]
    assert [passes(keys, bad, before) for before in (None, good, bad)] == [True, False, True]


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"min": 0.78}, True),
        ({"max": 0.78}, True),
        ({"min": 0.781}, False),
        ({"min": 0.75, "interval": True}, False),
        ({"min": 0.70, "interval": True}, True),
        ({"max": 0.80, "interval": True}, False),
        ({"max_drop": 0.02}, True),
        ({"max_drop": 0.019}, False),
        ({"max_rise": 0}, True),
    ],
    ids=str,
)
def test_bounds_include_their_ends(studies, bounds, expected):
    now, before = with_auc(studies["good"], value=0.78, low=0.70, high=0.86), with_auc(studies["good"], value=0.80)
    assert passes({"metrics": {"auc": bounds}}, now, before) is expected


@pytest.mark.parametrize("bounds", [{"min": 0}, {"max": 1}, {"max_drop": 1}])
def test_an_undefined_figure_fails_its_gate(studies, bounds):
    assert not passes({"metrics": {"auc": bounds}}, with_auc(studies["good"], value=None, reason="one_class"))


def test_a_figure_without_an_interval_fails_a_gate_on_its_interval(studies):
    assert not passes({"metrics": {"auc": {"min": 0, "interval": True}}}, with_auc(studies["good"], value=0.9))


def test_a_failed_gate_publishes_says_why_and_exits_3(project):
    project.write("gates.metrics.auc.min = 0.99\n" + STUDY_TOML)
    done = project.build(code=3)
    results = read_json(done.folder)
    auc = results["studies"]["returns"]["models"]["vendor"]["test"]["auc"]["value"]
    assert f"Gate failed in returns: metrics.auc.min = 0.99, found {auc:.6g}." in done.err
    assert results["gates"] == [
        {
            "study": "returns",
            "key": "metrics.auc.min",
            "required": 0.99,
            "found": auc,
            "passed": False,
            "interval": False,
        }
    ]
    assert "A condition set for this report is not met." in (project.report / "index.html").read_text("utf-8")
    project.assert_verifies()


def test_a_studys_own_gates_replace_the_reports(project):
    second = STUDY_TOML.replace("studies.returns", "studies.second")
    project.write('gates.verdict = "keep_baseline"\n' + STUDY_TOML + "gates = {}\n" + second)
    assert [gate["study"] for gate in read_json(project.build(code=3).folder)["gates"]] == ["second"]
    project.assert_verifies()


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (
            "metrics.acu.min = 0.5",
            "gates.metrics.acu: the classification study 'returns' has no such metric. Did you mean",
        ),
        ("metrics.auc = { min = 0.9, max = 0.1 }", "nothing could pass"),
        ("metrics.auc = {}", "Give min, max, max_drop or max_rise"),
        ("latest_period.auc.min = 0.5", "has no periods"),
        ('incumbent = "adopt"', "has no incumbent"),
        ('findings.forbid = "drif"', "Did you mean 'drift'?"),
        ('verdict = "yes"', "'adopt'"),
    ],
)
def test_a_gate_that_could_never_mean_anything_is_refused_before_the_work(project, gate, message):
    project.write(f"gates.{gate}\n{STUDY_TOML}")
    done = project.build(code=2)
    assert message in done.err
    assert "Evaluating" not in done.err


def test_a_build_that_failed_a_gate_does_not_become_the_reference(project):
    project.write("gates.metrics.auc = { max_drop = 0.02 }\n" + STUDY_TOML)
    first = project.build(formats="md")
    assert "compared nothing" in first.err
    assert "so they were not checked" in (first.folder / "summary.md").read_text("utf-8")
    project.export(orders_table(skill=1))
    project.build(code=3)
    again = project.build(code=3)
    assert read_json(again.folder)["gates"][0]["builds_back"] == 2
    assert "since the conditions were last met" in again.err
    project.export(orders_table())
    assert "compared nothing" not in project.build().err
    project.assert_verifies()
    forge_result(project.builds()[-1], "gates.0.found", lambda drop: drop - 0.01)
    assert "the gate metrics.auc.max_drop does not follow" in run_cli("verify", project.output).out


def test_with_no_build_that_passed_nothing_is_compared(project):
    project.write("gates.metrics.auc = { min = 0.99, max_drop = 0.02 }\n" + STUDY_TOML)
    project.build(code=3)
    assert "metrics.auc.max_drop in returns compared nothing" in project.build(code=3).err
    project.assert_verifies()


def test_a_reference_that_lacks_the_figure_does_not_fail_the_gate_for_ever(studies):
    without_auc = with_auc(studies["good"], value=None, reason="one_class")
    assert passes({"metrics": {"auc": {"max_drop": 0.02}}}, studies["good"], without_auc)
