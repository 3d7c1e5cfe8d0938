"""A config in, each study's results out: plan, fit, choose and judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from report.config.report import Config, home
from report.errors import Problems, keyed
from report.fit.local_code import importable
from report.fit.runner import Runner
from report.fit.shuffle import shuffled
from report.judge.kinds.forecast import every_series
from report.judge.study import judge, setting_of
from report.judge.trial import Trial
from report.plan.evaluation import Evaluation
from report.plan.plans import plans
from report.predictions.table import Predictions
from report.progress import Progress
from report.results.reading import Reading
from report.results.report import Input
from report.results.study import Study


@dataclass(frozen=True)
class Evaluated:
    name: str
    study: Study
    predictions: Predictions
    inputs: list[Input]
    reading: Reading | None
    models: dict[str, bytes]
    """With `keep_model`, by option."""
    depends: dict[str, str]
    series: dict[str, list[Any]] | None
    """A forecast's table of every series, by column."""


def evaluate(
    config: Config, runner: Runner, past: Mapping[str, Sequence[Study]], progress: Progress
) -> Iterator[Evaluated]:
    """Every study's data is read and checked before the first fit. `past` holds earlier results, oldest first."""
    with importable(home(config)):
        problems = Problems()
        planned = plans(config, problems, progress)
        problems.raise_any()
        for name in list(planned):
            progress.step(f"Evaluating {name}")
            with keyed(f"studies.{name}", joint="."):
                # Popped, so that the table is freed as soon as its predictions exist.
                yield _judged(config, name, planned.pop(name).run(runner), past.get(name, ()))


def _judged(config: Config, name: str, evaluation: Evaluation, past: Sequence[Study]) -> Evaluated:
    trial = Trial.of(evaluation.predictions, setting_of(config.studies[name], evaluation, past))
    permuted = shuffled(evaluation.fold_fits.get(trial.subject, ()), config.seed)
    study = judge(config, config.studies[name], evaluation, trial, permuted, past)
    keep, used = evaluation.whole_model, (study.subject, trial.terms.incumbent)
    models = {option: keep(option) for option in evaluation.recipes if keep and option in used}
    depends = {key: digest for recipe in evaluation.recipes.values() for key, digest in recipe.depends.items()}
    series = every_series(trial.of_incumbent if study.kept else trial) if study.forecast else None
    return Evaluated(
        name, study, evaluation.predictions, evaluation.inputs, evaluation.reading, models, depends, series
    )
