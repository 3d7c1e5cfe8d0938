"""Features work together: any config that `check` accepts builds, verifies, renders and applies, consistently."""

import os

import pytest

import report
from tests import invariants
from tests.configs import EXTENSIONS, RandomConfigs
from tests.project import run_cli

# Raise it to search further.
DRAWS = int(os.environ.get("MODEL_REPORT_TEST_DRAWS", 60))


def drawn_study(seed):
    """Return a study's keys, and whether they were drawn so that `check` must accept them."""
    draw = RandomConfigs(seed)
    keys = draw.study()
    if seed % 5 == 1:
        return draw.with_private_row(keys), True
    if seed % 5 == 2:
        return draw.with_a_fault(keys), False
    if seed % 5 == 3:
        return draw.with_a_conflicting_key(keys), False
    return keys, True


def sampled(keys):
    """Return the study with its table cut to a sample, where its keys allow that."""
    if {"case", "events", "count"} & set(keys) or "batch" in keys.get("limits", {}):
        return keys
    return keys | {"data": {"frame": keys["data"], "max_rows": len(keys["data"]) * 2 // 3}}


@pytest.mark.parametrize("seed", range(DRAWS))
def test_a_drawn_config_keeps_every_invariant(seed, tmp_path):
    keys, must_be_accepted = drawn_study(seed)
    table = keys["data"]
    if seed % 4 == 3:
        keys = sampled(keys)
    if seed % 2:
        keys = keys | EXTENSIONS
    if refusals := invariants.refusals(keys):
        assert not must_be_accepted, refusals
        return

    config = report.Config(studies={"s": keys}, language=("en", "ca", "es")[seed % 3])
    formats = ["html", "xlsx", "md", "pdf"] if seed % 20 == 0 else ["html", "xlsx", "md"]
    built = report.build(config, output=tmp_path, formats=formats, cache=False)
    verified = run_cli("verify", tmp_path)
    assert verified.code == 0, verified.out

    study = built.results.studies["s"]
    invariants.sentences_are_filled_in(built)
    invariants.every_row_is_accounted_for(study, keys, table)
    invariants.order_of_rows_changes_nothing(study, keys, table)
    invariants.table_agrees_with_headline(built)
    invariants.index_agrees_with_overview(built)
    invariants.advice_is_proven(study)
    invariants.remedies_are_accepted(built, keys)
    invariants.predictions_add_up_and_lead_to_their_rows(built, keys, table)
    if keys["kind"] != "forecast":
        invariants.every_option_applies(built, keys, table)
        invariants.apply_gives_the_reported_cost(built, keys, table)
        invariants.private_row_is_not_shown(built)
