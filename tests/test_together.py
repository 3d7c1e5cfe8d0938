"""Features work together: any valid config builds, verifies, is told and applies."""

import os
import re

import pytest

import report
from tests.configs import Draw
from tests.project import run

# Raise it to search further.
DRAWS = int(os.environ.get("MODEL_REPORT_TEST_DRAWS", 60))


@pytest.mark.parametrize("seed", range(DRAWS))
def test_a_drawn_config_builds_verifies_and_applies(seed, tmp_path):
    keys = Draw(seed).study()
    sampled = seed % 4 == 3 and not {"case", "events", "count"} & set(keys) and "batch" not in keys.get("limits", {})
    data = {"frame": keys["data"], "max_rows": len(keys["data"]) * 2 // 3} if sampled else keys["data"]
    config = report.Config(studies={"s": keys | {"data": data}}, language=("en", "ca", "es")[seed % 3])
    built = report.build(config, output=tmp_path, formats=["xlsx"], cache=False)
    verified = run("verify", tmp_path)
    assert verified.code == 0, verified.out
    study, new = built.results.studies["s"], keys["data"].drop(columns=keys["target"]).tail(50)
    assert not re.search(r"\bNone\b|\bnan\b|[{}]", str(built))
    if keys["kind"] == "forecast":
        return
    for name, option in study.options.items():
        if option.source != "estimator" or name in (study.verdict.model, study.advice.option):
            assert built.apply(new, option=name)["decision"].notna().all()
    if study.advice.option:
        assert built.apply(new).equals(built.apply(new, option=study.advice.option))
    else:
        with pytest.raises(report.InputError, match="--option"):
            built.apply(new)
