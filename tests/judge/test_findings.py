from dataclasses import replace
from typing import get_args

import pytest

from report.judge.findings import findings
from report.judge.findings.evidence import CHECKS, PASSED, fails
from report.kinds import KINDS
from report.render.wording.findings import TEXTS
from report.results.codes import FindingCode
from report.results.findings import Measured
from report.results.verdict import Finding
from tests.support import COSTS, LINEAR, LOGISTIC, scored, study_of


def test_every_code_has_a_check_and_sentences():
    assert set(get_args(FindingCode)) == set(CHECKS) == set(TEXTS)


def test_a_finding_of_an_older_build_has_its_options():
    assert Finding.model_validate_json('{"status": "failed", "measured": {"options": ["old"]}}').options == ["old"]


@pytest.mark.parametrize(("options", "incumbent"), [([], "adopt"), (["new"], "adopt"), (["old"], "not_proven")])
def test_any_failed_finding_holds_the_incumbent_only_by_naming_it(monkeypatch, options, incumbent):
    monkeypatch.setitem(CHECKS, "no_costs", lambda evidence: fails(Measured(), options=options))
    keys = {
        "models": {"new": {"column": "x"}},
        "baselines": {"old": {"column": "p", "threshold": 0.15}},
        "incumbent": "old",
    }
    study = study_of(scored(), costs=COSTS, **keys)
    assert (study.verdict.because, study.incumbent.outcome) == ("finding_failed", incumbent)


@pytest.mark.parametrize("acts", [True, False])
@pytest.mark.parametrize(
    "keys",
    [
        {"models": {"m": LOGISTIC}, "costs": COSTS},
        {"models": {"m": LINEAR}, "kind": "regression", "target": "amount"},
    ],
)
def test_a_kind_with_no_figure_but_cost_passes_through_every_check(monkeypatch, keys, acts):
    seen = []
    monkeypatch.setitem(CHECKS, "no_costs", lambda evidence: seen.append(evidence) or PASSED)
    study = study_of(scored(400), features=["x"], **keys)
    kind = replace(KINDS[study.kind], name="toy", metrics=("cost",), fold_metric="cost", acts=acts, classifies=False)
    monkeypatch.setitem(KINDS, "toy", kind)

    def bare(options):
        gone = {"confusion": None, "reliability": [], "cv": {}}
        return {name: o.model_copy(update={"test": {"cost": o.test["cost"]}, **gone}) for name, o in options.items()}

    changes = {"kind": "toy", "models": bare(study.models), "baselines": bare(study.baselines), "positive_rate": None}
    found = findings(replace(seen[0], study=study.model_copy(update=changes)), {})
    about_the_fit = ("accuracy_misleads", "overfit", "unstable", "score_inverted", "calibration")
    assert {found[code].status for code in about_the_fit} == {"not_applicable"}
    assert found["target_leak"].status == found["drift"].status == "passed"
