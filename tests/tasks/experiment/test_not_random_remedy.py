"""The remedy for a column that differs between the arms can be followed as it is printed."""

import pytest

import report
from tests import invariants
from tests.support import LINEAR
from tests.worlds.offers import OfferExperiment

TABLE = OfferExperiment(arms=2, rows=1500).table(seed=0)
TABLE["opened"] = (TABLE["offer"] == "a") & (TABLE.index % 2 == 0)
KEYS = {"kind": "experiment", "data": TABLE, "target": "y", "acted": "offer == 'a'", "models": {"m": LINEAR}}
KEYS |= {"costs": {"action": 1, "outcome": -40}, "validation": {"folds": 2}}


@pytest.mark.parametrize(
    ("features", "remedy"),
    [({}, 'exclude = ["opened"]'), ({"features": ["age", "opened"]}, "remove it from the list of features")],
)
def test_the_remedy_suits_the_way_that_the_features_were_chosen(features, remedy, tmp_path):
    keys = KEYS | features
    built = report.build(report.Config(studies={"s": keys}), output=tmp_path, formats="md", cache=False)
    assert remedy in str(built)
    invariants.remedies_are_accepted(built, keys)
