"""The planning of every study, and the checks of a config that need to know which tasks and findings exist.

A study's plan is all that comes before fitting: its table is read, checked and split.
"""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import product

from report import limits
from report.config.gates import PERIOD_SAVING_METRICS, QUANTILE_METRICS, Gates, OptionGates
from report.config.report import ReportKeys, gates_for_study, user_code_folder
from report.config.study import StudyKeys
from report.errors import Problems, suggest_name
from report.extensions.loading import load_extensions
from report.models.runner import Runner
from report.planning.records import Plan
from report.tasks.base import Task
from report.tasks.registry import RATES, STUDY_KINDS, finding_codes


def plan_studies(config: ReportKeys, problems: Problems, runner: Runner) -> dict[str, Plan]:
    """Return the plan of each valid study, by its id. What is wrong with the others is added to `problems`."""
    plan_by_study: dict[str, Plan] = {}
    for name, study_config in config.studies.items():
        runner.progress.step(f"Reading the data of {name}")
        prefix = f"studies.{name}."
        config_problems = [*study_config.find_faults(), *_reserved_id_problems(study_config)]
        problems.messages += [prefix + problem for problem in config_problems]
        with problems.collect(prefix):
            load_extensions(study_config)
        # A study with a bad config is planned too, so that the user hears of the problems in its data at once.
        with problems.collect(prefix):
            plan = STUDY_KINDS[study_config.kind].plan(
                study_config, user_code_folder(config), config.seed, runner.run_parallel
            )
            if not config_problems:
                plan_by_study[name] = plan

    n_fits = sum(plan.n_fits for plan in plan_by_study.values())
    if n_fits > limits.MAX_FITS_PER_CONFIG:
        problems.add(
            f"studies: together they need up to {n_fits:,} fits, and at most {limits.MAX_FITS_PER_CONFIG:,} are "
            "allowed. Use fewer folds, repeats, models or values under search."
        )
    return plan_by_study


def _reserved_id_problems(study_config: StudyKeys) -> Iterator[str]:
    """Yield a problem for each model or baseline that has the id of a built-in baseline."""
    reserved_patterns = [pattern for task in _possible_tasks(study_config) for pattern in task.baselines]
    for option in study_config.options:
        if any(fnmatchcase(option, pattern) for pattern in reserved_patterns):
            yield f"{study_config.option_key(option)}: this id belongs to a built-in baseline. Rename it."


def _possible_tasks(study_config: StudyKeys) -> list[Task]:
    """Return the tasks that the study may turn out to have once its table is read.

    `RATES` judges estimates by a loss in place of costs, so it is possible only where the study has the key `loss`.
    """
    return [task for task in STUDY_KINDS[study_config.kind].tasks if task is not RATES or study_config.scoring_loss]


def gate_and_finding_problems(config: ReportKeys) -> Iterator[str]:
    """Yield a problem for each unknown finding that the config names, and each gate on something its study lacks.

    A gate is a condition that the config sets on a study's results.
    """
    for name, study_config in config.studies.items():
        gates_key, gates = gates_for_study(config, name)
        yield from _unknown_finding_problems(f"studies.{name}.accept", study_config.accept, _known_codes(study_config))
        for problem in _missing_option_problems(gates, name, study_config):
            yield f"{gates_key}.{problem}"
        for problem in _option_gate_problems(gates, name, study_config):
            yield f"{gates_key}.{problem}"
        if gates.incumbent:
            for problem in _option_gate_problems(gates.incumbent, name, study_config):
                yield f"{gates_key}.incumbent.{problem}"


def _missing_option_problems(gates: Gates, name: str, study_config: StudyKeys) -> Iterator[str]:
    """Yield a problem for each gate on an incumbent or a model that the study `name` does not have."""
    if gates.challenger and not (study_config.incumbent and study_config.models):
        missing = "model" if study_config.incumbent else "incumbent"
        yield (
            f"challenger: this gate compares a model with the incumbent, and the study {name!r} has no {missing}. "
            "List the new model under models and the present one under baselines, and name that in the key incumbent."
        )
    yield from _missing_quantile_problems(gates, name, study_config)
    if not study_config.incumbent:
        if gates.incumbent:
            yield f"incumbent: the study {name!r} has no incumbent. Set the study's key incumbent, or remove this gate."
        if "incumbent" in gates.unchanged:
            yield (
                f"unchanged: the study {name!r} has no incumbent. "
                'Remove "incumbent" from the list, or give each study gates of its own.'
            )
    elif not study_config.models:
        for key in ("verdict", "metrics", "latest_period"):
            if getattr(gates, key):
                yield (
                    f"{key}: this gate tests the chosen model, and the study {name!r} has no model. "
                    f"To test its incumbent, write incumbent.{key}."
                )


def _missing_quantile_problems(gates: Gates, name: str, study_config: StudyKeys) -> Iterator[str]:
    """Yield a problem for each gate on a metric of quantiles, where no option that it may test has any."""
    with_quantiles = {option for option, keys in study_config.options.items() if keys.quantiles}
    unmeasurable_gates: dict[str, OptionGates] = {}
    if with_quantiles.isdisjoint(study_config.models):
        unmeasurable_gates[""] = gates
    if gates.incumbent and study_config.incumbent not in with_quantiles:
        unmeasurable_gates["incumbent."] = gates.incumbent
    task_metrics = {metric for task in _possible_tasks(study_config) for metric in task.metric_names}
    task_metrics -= study_config.metrics.keys()
    for prefix, option_gates in unmeasurable_gates.items():
        for key, metric in product(("metrics", "latest_period"), QUANTILE_METRICS):
            if metric in task_metrics and metric in getattr(option_gates, key):
                yield (
                    f"{prefix}{key}.{metric}: in the study {name!r}, the option that this gate tests predicts no "
                    'quantiles. Give it quantiles = { "0.1" = "p10", "0.9" = "p90" }, or remove this gate.'
                )


def _option_gate_problems(gates: OptionGates, name: str, study_config: StudyKeys) -> Iterator[str]:
    """Yield a problem for each of one option's gates that names a period, finding or metric that cannot exist."""
    if gates.latest_period and not study_config.period_keys:
        yield f"latest_period: the study {name!r} has no periods. Set the study's key period, or remove this gate."
    for key, codes in gates.findings:
        yield from _unknown_finding_problems(f"findings.{key}", codes, ["any", *_known_codes(study_config)])

    tasks = STUDY_KINDS[study_config.kind].tasks
    test_metrics = tuple(dict.fromkeys(metric for task in tasks for metric in task.metric_names))
    test_metrics += tuple(study_config.metrics)
    known_metrics_by_key = {"metrics": test_metrics, "latest_period": test_metrics + PERIOD_SAVING_METRICS}
    for key, known_metrics in known_metrics_by_key.items():
        for metric in getattr(gates, key):
            if metric not in known_metrics:
                remedy = suggest_name(metric, known_metrics)
                yield f"{key}.{metric}: the {study_config.kind} study {name!r} has no such metric. {remedy}"
            elif metric in study_config.metrics and getattr(gates, key)[metric].interval:
                yield f"{key}.{metric}.interval: a metric of your own has no interval. Remove this key."


def _known_codes(study_config: StudyKeys) -> list[str]:
    """Return the codes of the findings that a study may have: the built-in ones, and those of its own checks."""
    return [*finding_codes(), *study_config.own_check_codes]


def _unknown_finding_problems(key: str, codes: Iterable[str], known_codes: list[str]) -> Iterator[str]:
    for code in codes:
        if code not in known_codes:
            yield f"{key}: {code!r} is not the code of a finding. {suggest_name(code, known_codes)}"
