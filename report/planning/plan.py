"""Planning a study that is not a forecast: reading its cases, splitting them, and listing its fits."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from report.config.rows import RowStudyKeys
from report.data.pieces import JobRunner
from report.dataset.cases import expand_split_to_rows
from report.dataset.periods import find_incomplete_periods
from report.dataset.reading import LoadedTable, read_study_table
from report.dataset.segments import bin_segment
from report.dataset.small_periods import merge_small_periods
from report.errors import InputError
from report.models.cross_validation import Dataset, list_jobs
from report.models.runner import Runner
from report.planning.gather import TableCases, TargetReader, gather_cases
from report.planning.last_value import add_last_value_baseline
from report.planning.learning_curve import count_learning_curve_fits
from report.planning.records import FittedStudy, Plan
from report.planning.running import fit_study
from report.planning.screening import list_candidates, screening_sample_size
from report.planning.splitting import SplitCases, choose_split
from report.predictions import LAST_VALUE, RETUNED, Rows, StudySpec
from report.predictions.cases import CASE_COLUMN, combine_cases, first_row_indices
from report.predictions.predictions import Predictions
from report.predictions.rows import reweight_to_prevalence
from report.results.method import RowCounts
from report.stats.arrays import Array, take_optional


def plan_study(
    read_target: TargetReader, study_config: RowStudyKeys, folder: Path, seed: int, run_parallel: JobRunner
) -> Plan:
    """Return the plan of a study, having done everything short of fitting.

    `folder` is that of the config. `run_parallel` runs the calls that read a long table.
    """
    gathered = _read_cases(read_target, study_config, folder, seed, run_parallel)
    split_cases = choose_split(study_config, _with_one_row_per_case(gathered), seed)
    split_cases = _finish_cases(split_cases, study_config, seed)
    split_cases = _expand_cases_to_rows(split_cases, gathered)
    split_cases = add_last_value_baseline(split_cases, study_config)
    cases = split_cases.cases
    dataset = _make_dataset(split_cases)
    jobs = list_jobs(dataset, cases.recipes, cases.features.by_model)

    def predict_split_by(time_column: str, runner: Runner) -> Predictions:
        other_plan = plan_study(read_target, _with_time_column(study_config, time_column), folder, seed, run_parallel)
        return other_plan.run(runner).predictions

    def run(runner: Runner) -> FittedStudy:
        # Only a saved model, and the scoring of rows without an outcome, read a feature as it was written.
        if not cases.saved_inputs and cases.missing_outcomes.rows_without_outcome is None:
            cases.table.free_texts_of_numbers(cases.features.frame.columns)
        reruns = {column: partial(predict_split_by, column, runner) for column in cases.split_rule.alternative_times}
        return fit_study(study_config, cases, split_cases.method, dataset, jobs, seed, runner, reruns)

    is_screened = study_config.validation.screen and list_candidates(jobs, cases.spec)
    screening_rows = screening_sample_size(dataset, cases.spec) if is_screened else None
    baselines = _list_baselines(study_config, split_cases)
    n_fits = split_cases.n_fits
    if study_config.learning_curve:
        n_fits += count_learning_curve_fits(dataset, cases.recipes.values())
    return Plan(cases, split_cases.method, n_fits, run, baselines, screening_rows=screening_rows)


def _read_cases(
    read_target: TargetReader, study_config: RowStudyKeys, folder: Path, seed: int, run_parallel: JobRunner
) -> TableCases:
    """Read the study's table, or a sample of a long one, and return its cases."""
    loaded = read_study_table(study_config, seed, run_parallel)
    cases = gather_cases(read_target, study_config, folder, seed, loaded)
    if not loaded.first_rows:
        return cases

    # The table was sampled. That hides the signs of a row not being one case, so the first rows are searched as well.
    missing_key = cases.missing_row_key
    if missing_key is None and not study_config.states_row_meaning:
        with suppress(InputError):  # The first rows may lack a class.
            missing_key = gather_cases(
                read_target, study_config, folder, seed, LoadedTable(loaded.first_rows)
            ).missing_row_key
    if missing_key is not None and missing_key.key != "weight":  # `count`, `case` and `events` need every row.
        n_source_rows = sum(source.n_rows or 0 for source in loaded.table.inputs)
        missing_key = replace(missing_key, max_rows=n_source_rows)
    return replace(cases, missing_row_key=missing_key)


def _with_time_column(study_config: RowStudyKeys, time_column: str) -> RowStudyKeys:
    """Return the config with `validation.time` set to this column."""
    validation = study_config.validation.model_copy(update={"time": time_column})
    return study_config.model_copy(update={"validation": validation})


def _with_one_row_per_case(cases: TableCases) -> TableCases:
    """Return the cases with the rows of each combined into one, so that a split cannot take a case apart."""
    if CASE_COLUMN not in cases.rows.extra_columns:
        return cases
    first_rows = first_row_indices(cases.rows[CASE_COLUMN])
    return replace(
        cases,
        rows=combine_cases(cases.rows, cases.spec),
        features=replace(cases.features, frame=cases.features.frame.iloc[first_rows]),
        segments={name: values.iloc[first_rows] for name, values in cases.segments.items()},
        is_test=take_optional(cases.is_test, first_rows),
        split_times=take_optional(cases.split_times, first_rows),
    )


def _finish_cases(split_cases: SplitCases, study_config: RowStudyKeys, seed: int) -> SplitCases:
    """Return the cases with all that had to wait for the split.

    That is the segment bins, the covariate adjustment, the periods, the built-in baselines and the counts of each side.
    """
    cases = split_cases.cases
    test = split_cases.test_positions()
    binned_segments = {name: bin_segment(values, test) for name, values in cases.segments.items()}
    segment_codes = {name: codes for name, (codes, _) in binned_segments.items()}
    segment_bins = {name: bins for name, (_, bins) in binned_segments.items()}

    rows = replace(_adjust_for_covariates(split_cases, study_config, seed), segments=segment_codes)
    spec = cases.spec.replace(segments=segment_bins, repeats=study_config.validation.repeats)
    if study_config.period and rows.time is not None:
        spec = spec.replace(
            incomplete=find_incomplete_periods(rows.time[test], study_config.period.every, spec.pending)
        )
    rows, spec = merge_small_periods(rows, spec, test)
    spec = _fit_baselines_for_time_split(split_cases, rows, spec)
    spec = _with_default_costs(split_cases, rows, spec)
    counts = _count_sides(cases.counts, rows, split_cases.development_positions(), test)
    return replace(split_cases, cases=replace(cases, rows=rows, spec=spec, counts=counts))


def _adjust_for_covariates(split_cases: SplitCases, study_config: RowStudyKeys, seed: int) -> Rows:
    """Return the rows with what the evaluation itself learns from the features, as that of an experiment does.

    Only the features that the config lists are used: only the user can vouch that a column was known before the action.
    """
    cases = split_cases.cases
    listed_headers = list(dict.fromkeys(cases.table.resolve(name) for name in study_config.features or ()))
    return cases.target.with_covariate_adjustment(
        cases.rows, cases.features.monitored_frame[listed_headers], split_cases.splits, seed
    )


def _fit_baselines_for_time_split(split_cases: SplitCases, rows: Rows, spec: StudySpec) -> StudySpec:
    """Return the spec with the built-in baselines fitted on all development rows, if the oldest are in no fold.

    In a split by time those rows only train, and so never reach the predictions, from which baselines otherwise learn.
    """
    first_split = split_cases.splits[0]
    # `folds` has an array for each repeat, in which a row that only trains has the fold -1.
    if not first_split.folds or first_split.folds[0].min() >= 0:
        return spec
    outcomes = Rows(rows.truth, weight=rows.weight, extra_columns=rows.extra_columns)
    return split_cases.cases.target.fit_baselines(spec, outcomes.take(first_split.development))


def _with_default_costs(split_cases: SplitCases, rows: Rows, spec: StudySpec) -> StudySpec:
    """Return the spec with what stands in for costs, if it has none. Test rows count only if there are no others."""
    if spec.priced:
        return spec
    outcomes = Rows(rows.truth, weight=rows.weight)
    development = split_cases.development_positions()
    return split_cases.cases.target.with_default_costs(
        spec, outcomes.take(development) if len(development) else outcomes
    )


def _count_sides(counts: RowCounts, rows: Rows, development: Array, test: Array) -> RowCounts:
    """Return the counts with the numbers of development cases, of test cases, and of those on neither side."""
    if counts.counted and rows.weight is not None:  # With `count`, a row may stand for several cases.
        n_total = round(rows.weight.sum())
        n_development = round(rows.weight[development].sum())
        n_test = round(rows.weight[test].sum())
    else:
        n_total = len(rows)
        n_development = len(development)
        n_test = len(test)
    if not counts.sampled:
        # With `count`, the weights already make up for the censored cases.
        counts = counts.replace(total=n_total if counts.counted else n_total + counts.censored)
    return counts.replace(development=n_development, test=n_test, set_aside=max(n_total - n_development - n_test, 0))


def _expand_cases_to_rows(split_cases: SplitCases, gathered: TableCases) -> SplitCases:
    """Undo `_with_one_row_per_case`: return the rows of `gathered`, each on the side and in the fold of its case.

    The models learn from the rows, and their outputs are combined into cases afterwards.
    """
    original_rows = gathered.rows
    if CASE_COLUMN not in original_rows.extra_columns:
        return split_cases
    case_of_row = original_rows[CASE_COLUMN]
    rows = replace(
        split_cases.cases.rows.take(case_of_row),
        truth=original_rows.truth,
        outputs=original_rows.outputs,
        extra_columns=original_rows.extra_columns,
    )
    constraints = split_cases.constraints.take(case_of_row)
    if constraints.groups is None:  # The folds of a search must keep a case's rows together too.
        constraints = replace(constraints, groups=case_of_row)
    return replace(
        split_cases,
        cases=replace(split_cases.cases, rows=rows, features=gathered.features, split_times=gathered.split_times),
        constraints=constraints,
        splits=[expand_split_to_rows(case_split, case_of_row) for case_split in split_cases.splits],
    )


def _make_dataset(split_cases: SplitCases) -> Dataset:
    """Return the features, the target, the weights and the splits that the models are fitted on."""
    cases = split_cases.cases
    training_target, weights = cases.target.training_target(reweight_to_prevalence(cases.rows, cases.spec.prevalence))
    return Dataset(
        frame=cases.features.frame,
        truth=training_target,
        constraints=replace(split_cases.constraints, weights=weights),
        splits=tuple(split_cases.splits),
        saved_frames={name: model_input.frame for name, model_input in cases.saved_inputs.items()},
        treatments=cases.spec.task.treatments(cases.rows),
    )


def _list_baselines(study_config: RowStudyKeys, split_cases: SplitCases) -> list[str]:
    """Return the ids of the config's baselines, the retuned incumbent and the built-in baselines that apply.

    The *retuned* incumbent has the incumbent's output, with a policy that is chosen afresh on the development rows.
    """
    spec = split_cases.cases.spec
    baselines = list(study_config.baselines)
    if spec.incumbent in spec.scoring_options and len(split_cases.splits[0].development) > 0:
        baselines.append(RETUNED)
    if split_cases.method.entity:
        baselines.append(LAST_VALUE)
    # Limits rule out the baselines that act on every row or review it, though these can still be a fallback.
    ruled_out = set()
    if spec.limits.get("flagged", 1) < 1:
        ruled_out.add("flag_all")
    if min(spec.limits.values(), default=1) < 1:
        ruled_out.add("review_all")
    return baselines + [name for name in split_cases.cases.target.built_in_baselines(spec) if name not in ruled_out]
