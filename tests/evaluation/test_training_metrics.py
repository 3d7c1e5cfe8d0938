"""The metrics on a model's own training rows, which stand beside those of the validation folds."""

import pytest

from tests.support import COSTS, LOGISTIC, scored_table, study_results


@pytest.mark.parametrize("test", [0.25, "cross"])
def test_they_are_weighted_to_the_prevalence_as_the_folds_are(test):
    """One feature and thousands of rows leave nothing to overfit, so training and validation must agree."""
    study = study_results(
        scored_table(4000, rate=0.5),
        prevalence=0.05,
        costs=COSTS,
        features=["x"],
        models={"m": LOGISTIC},
        validation={"test": test, "folds": 3},
    )
    for key in ("cost", "accuracy", "precision"):
        folds = study.models["m"].cv[key]
        assert folds.training == pytest.approx(folds.mean, rel=0.1)
