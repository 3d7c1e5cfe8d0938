"""The `models` table of a first config: a few estimators to fit, and the columns that hold existing models' output.

The estimators and their hyperparameters are judgements, from trials on real tables. They aim to cost no more than one
default gradient boosting model would, in as little time as possible.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from report.starter.choices import Choices
from report.starter.draft_costs import INCUMBENT_ID, TARIFF_ID
from report.starter.rates import RateColumns
from report.starter.toml_text import comment, slugify, toml_inline_table, toml_string
from report.tasks.registry import all_tasks

_ESTIMATOR_IDS = ("logistic", "linear", "forest", "boosting", "quantile_boosting")
# Boosting has too few rows to split on in a table of a few hundred, where a forest often wins. On larger tables a
# forest seldom does, and takes longer than the other models together.
_MAX_ROWS_FOR_FOREST = 500
# Boosting stops early on a stratified tenth of a large table, which needs every class on both sides. A class of this
# size has two rows in that tenth.
_MIN_CLASS_ROWS_FOR_EARLY_STOPPING = 20
# By default it does so only above 10,000 training rows. With this many rows in every class, a tenth is enough to tell
# when to stop, which halves the time of a fit.
_AMPLE_CLASS_ROWS_FOR_EARLY_STOPPING = 1000


class _ColumnModel(NamedTuple):
    """An entry for a model whose output is in the table."""

    preferred_id: str
    keys: dict[str, str]
    """The entry's keys, with their values in TOML."""
    comment: str = ""


def model_lines(choices: Choices) -> Iterator[str]:
    """Yield the lines of the `models` table. If estimators are fitted, the columns are offered as comments."""
    survey = choices.survey
    used_ids = {INCUMBENT_ID, TARIFF_ID, *(name for task in all_tasks() for name in task.baselines)}
    if choices.fits_models:
        used_ids.update(_ESTIMATOR_IDS)
        yield from comment("These models are fitted and compared. Any scikit-learn estimator can be added.")
        yield from _rate_estimator_lines(survey.rates) if survey.rates else _estimator_lines(choices)

    column_models = list(_column_models(choices))
    if column_models:
        yield from comment(
            "These columns look like the output of existing models.",
            "To test one as well, remove its #." if choices.fits_models else "",
            "The test is fair only if the model was not trained on these rows.",
        )
    for model in column_models:
        model_id = _unused_id(model.preferred_id, used_ids)
        used_ids.add(model_id)
        line = f"{model_id} = {toml_inline_table(model.keys)}"
        if model.comment:
            line += f"  # {model.comment}"
        yield f"# {line}" if choices.fits_models else line
    for name, doubt in survey.scores.doubtful.items():
        yield from comment(f"{toml_string(name)} is left out: it {doubt}.")


def _unused_id(preferred_id: str, used_ids: set[str]) -> str:
    """Return the id, with `column_` put before it until it clashes with no other model or built-in baseline."""
    model_id = preferred_id
    while model_id in used_ids or model_id.startswith("always_"):
        model_id = f"column_{model_id}"
    return model_id


def _column_models(choices: Choices) -> Iterator[_ColumnModel]:
    survey = choices.survey
    scores = survey.scores
    for name in (*scores.single, *scores.possible):
        if name in (*choices.incumbent_columns, *choices.late_columns):
            continue
        keys = {"column": toml_string(name)}
        remark = ""
        if name in scores.reversed_scorecards:
            keys["reversed"] = "true"
            remark = "This is a scorecard, on which low points mean a positive."
        elif name in survey.probability_lists:
            remark = "Each cell lists a probability for each class. model-report check shows the order assumed."
        yield _ColumnModel(slugify(name, default="column"), keys, remark)

    for prefix, column_by_class in scores.by_class.items():
        # A prefix such as `p` makes a poor id, so it is used only to tell several models apart.
        model_id = slugify(prefix, default="probabilities") if len(scores.by_class) > 1 else "probabilities"
        columns = {toml_string(label): toml_string(name) for label, name in column_by_class.items()}
        yield _ColumnModel(model_id, {"column": toml_inline_table(columns)})


def _estimator_lines(choices: Choices) -> Iterator[str]:
    """Yield a linear model and gradient boosting, and for a small table a random forest."""
    survey = choices.survey
    forest_params: dict[str, object] = {"n_estimators": 50, "min_samples_leaf": 5}
    if survey.class_counts:
        yield _estimator_line("logistic", "linear_model.LogisticRegression", {"max_iter": 1000})
        suffix = "Classifier"
    else:
        yield _estimator_line("linear", "linear_model.Ridge", {})
        suffix = "Regressor"
        forest_params["max_features"] = 0.5
    if survey.n_rows <= _MAX_ROWS_FOR_FOREST:
        yield _estimator_line("forest", f"ensemble.RandomForest{suffix}", forest_params)
    yield _estimator_line("boosting", f"ensemble.HistGradientBoosting{suffix}", _boosting_params(choices))

    # An experiment compares means. A forecast feeds its own predictions back as lags, where a bias would pile up.
    if choices.kind == "regression":
        yield from comment(
            "The models above predict the average. This one predicts the quantile that is cheapest under the costs,",
            "which is under / (over + under), or the median while there are no costs.",
        )
        quantile_params = {"loss": '"quantile"', "quantile": toml_inline_table({"from": '"costs"'})}
        yield _estimator_line("quantile_boosting", "ensemble.HistGradientBoostingRegressor", quantile_params)


def _boosting_params(choices: Choices) -> dict[str, object]:
    """Return the parameters of the boosting model that predicts a probability or an average."""
    is_classification = choices.kind == "classification"
    params: dict[str, object] = {"max_leaf_nodes": 16} if is_classification else {"max_depth": 4}
    if class_counts := choices.survey.class_counts:
        n_rarest = min(class_counts.values())
        if n_rarest < _MIN_CLASS_ROWS_FOR_EARLY_STOPPING:
            params["early_stopping"] = "false"
        elif is_classification and n_rarest >= _AMPLE_CLASS_ROWS_FOR_EARLY_STOPPING:
            params["early_stopping"] = "true"
    return params


def _rate_estimator_lines(rates: RateColumns) -> Iterator[str]:
    """Yield a generalised linear model and gradient boosting, both of which predict positive rates."""
    linear_params = {
        "power": 1 if rates.is_count else 1.5,  # A Tweedie power of 1 is the Poisson distribution.
        "link": '"log"',
        "alpha": 0.001,
        "solver": '"newton-cholesky"',
    }
    boosting_params = {
        "loss": '"poisson"',
        "max_depth": 3,
        "learning_rate": 0.05,
        "min_samples_leaf": 200,
        "max_iter": 60,
    }
    yield _estimator_line("linear", "linear_model.TweedieRegressor", linear_params)
    yield _estimator_line("boosting", "ensemble.HistGradientBoostingRegressor", boosting_params)


def _estimator_line(model_id: str, class_path: str, params: Mapping[str, object]) -> str:
    """Return the entry for a class under `sklearn`. The values of `params` are written as they are."""
    keys = {"estimator": f'"sklearn.{class_path}"'}
    if params:
        keys["params"] = toml_inline_table(params)
    return f"{model_id} = {toml_inline_table(keys)}"
