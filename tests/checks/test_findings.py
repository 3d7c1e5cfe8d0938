import re
from pathlib import Path

import pytest

from report.checks.base import checks_by_code
from report.checks.costs import NoCosts
from report.checks.drift import Drift
from report.language import Translator
from report.tasks.registry import BINARY, all_tasks, finding_codes
from tests.support import COSTS, scored_table, study_results


def test_the_manual_lists_every_finding():
    manual = (Path(__file__).parents[2] / "docs" / "findings.md").read_text("utf-8")
    assert sorted(finding_codes()) == sorted(re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE))


@pytest.mark.parametrize("language", ["en", "ca", "es"])
def test_every_limit_is_stated_with_its_own_numbers(language):
    for check in (check for kind in all_tasks() for check in checks_by_code(kind).values()):
        assert len(re.findall(r"\d+(?:[.,]\d+)?", check.limit.to_text(Translator(language, "EUR")))) >= len(check.limit)


def test_one_limit_feeds_the_check_and_its_sentence(monkeypatch):
    table = scored_table(4000).assign(part=lambda rows: rows.index % 2)
    table.loc[table["part"] == 1, "x"] += 0.5
    keys = {"costs": COSTS, "features": ["x"], "validation": {"test": "part == 1"}, "models": {"m": {"column": "p"}}}
    assert study_results(table, **keys).findings["drift"].status == "warning"
    monkeypatch.setitem(Drift.limit, "psi", 0.9)
    assert study_results(table, **keys).findings["drift"].status == "passed"
    assert "(PSI) of 0.9 or more" in checks_by_code(BINARY)["drift"].limit.to_text(Translator("en", "EUR"))


@pytest.mark.parametrize(("options", "stays"), [([], "old"), (["new"], "old"), (["old"], None)])
def test_any_failed_finding_holds_the_incumbent_only_by_naming_it(monkeypatch, options, stays):
    monkeypatch.setattr(NoCosts, "run", lambda evidence: NoCosts().fail(options))
    keys = {"models": {"new": {"column": "x"}}, "baselines": {"old": {"column": "p", "threshold": 0.15}}}
    study = study_results(scored_table(), costs=COSTS, incumbent="old", **keys)
    assert (study.verdict.because, study.incumbent.outcome) == ("finding_failed", "adopt" if stays else "not_proven")
    assert (study.advice.action, study.advice.option, study.advice.saving.value) == ("mend", stays, None)
