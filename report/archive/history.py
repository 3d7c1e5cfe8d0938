"""Reading a report's earlier builds, and deriving each study's history from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from report.archive import layout
from report.archive.formats import FORMATS
from report.archive.manifest import Manifest, invalid_file_error, read_build_file, read_manifest, sha256
from report.console import Progress
from report.errors import ArchiveError, NewerVersionError
from report.results import (
    History,
    PastBuild,
    PastVerdict,
    Policy,
    Results,
    Study,
    SubjectMetrics,
    ThresholdPolicy,
    Verdict,
)

MAX_BUILDS_IN_HISTORY = 200
"""The most builds in a history, the new one included. It is a judgement, which bounds the size of results.json."""

# A judgement: the cost matrix of up to six classes is short enough to repeat for every build in a history.
_MAX_MATRIX_CELLS = 36

# These keys make up nine tenths of a results.json, and nothing reads them in an earlier build. As records, hundreds of
# builds would take seconds and gigabytes.
_BULKY_STUDY_KEYS = (
    *SubjectMetrics.model_fields.keys() - {"blanket", "experiment", "forecast", "scenarios"},
    "exhibits",
    "importance",
    "partial_dependence",
    "learning_curve",
    "profile",
    "side_choices",
)
_BULKY_OPTION_KEYS = (
    *("roc", "precision_recall", "cost_by_share", "cost_by_threshold", "thresholds", "reliability"),
    *("decision_curve", "cv", "confusion", "at_default", "zones", "lean", "windows", "steps"),
)


@dataclass(frozen=True)
class EarlierBuild:
    """A published build with its results in outline: no charts, no tables and only the latest complete period."""

    folder: Path
    manifest: Manifest
    results: Results
    """The results, converted to the current format."""
    original_results: Results
    """The results in the format in which they were written."""


def read_earlier_builds(folders: Sequence[Path], progress: Progress) -> list[EarlierBuild]:
    """Return the builds in these folders. One that is damaged or too new is reported to `progress` and left out."""
    earlier_builds = []
    for folder in folders:
        try:
            manifest = read_manifest(folder)
            archive_format = FORMATS[manifest.format]
            original_results = _parse_outline(read_results_json(folder, manifest), archive_format.results_type)
            results = archive_format.upgrade_results(original_results)
            earlier_builds.append(EarlierBuild(folder, manifest, results, original_results))
        except NewerVersionError as error:
            progress.note(f"The earlier build {folder} is left out of the history: {error}")
        except ArchiveError as error:
            progress.note(f"The earlier build {folder} is damaged, and is left out of the history: {error}")
    return earlier_builds


def read_results_json(build: Path, manifest: Manifest) -> bytes:
    """Return the content of results.json, after checking it against the manifest's hash."""
    content = read_build_file(build, layout.RESULTS)
    if sha256(content) != manifest.files.get(layout.RESULTS):
        raise ArchiveError(f"{layout.RESULTS} was changed.")
    return content


def _parse_outline(content: bytes, results_type: type[Results]) -> Results:
    """Parse a results.json, without its history and the bulky details of its studies."""
    try:
        raw_results = from_json(content)
        raw_results.pop("history", None)
        for raw_study in raw_results["studies"].values():
            _strip_details(raw_study)
        return results_type.model_validate(raw_results)
    except ValidationError as error:
        raise invalid_file_error(layout.RESULTS, error) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ArchiveError(f"{layout.RESULTS} does not hold valid results.") from None


def _strip_details(raw_study: dict[str, Any]) -> None:
    """Remove a study's bulky keys in place, and every period but the last complete one, or else the last."""
    periods = raw_study.get("periods", [])
    complete_periods = [period for period in periods if period.get("complete", True)]
    raw_study["periods"] = (complete_periods or periods)[-1:]
    for key in _BULKY_STUDY_KEYS:
        raw_study.pop(key, None)
    for raw_option in (*raw_study["models"].values(), *raw_study["baselines"].values()):
        for key in _BULKY_OPTION_KEYS:
            raw_option.pop(key, None)


def builds_with_study(earlier_builds: Sequence[EarlierBuild], study_name: str) -> list[EarlierBuild]:
    """Return the builds that have a study of this name."""
    return [build for build in earlier_builds if study_name in build.results.studies]


def past_studies(earlier_builds: Sequence[EarlierBuild]) -> dict[str, list[Study]]:
    """Return, by study name, the study's results in each build that has it, in the order of the builds."""
    studies_by_name: dict[str, list[Study]] = {}
    for build in earlier_builds:
        for name, study in build.results.studies.items():
            studies_by_name.setdefault(name, []).append(study)
    return studies_by_name


def study_histories(
    results: Results, earlier_builds: Sequence[EarlierBuild], *, config_sha256: str
) -> dict[str, History]:
    """Return the history of each study in `results` that an earlier build also has.

    `earlier_builds` are oldest first, and `config_sha256` is the hash of the config that gave `results`.
    """
    histories = {}
    for name in results.studies:
        study_builds = builds_with_study(earlier_builds, name)
        if study_builds:
            histories[name] = _study_history(results, name, study_builds, config_sha256)
    return histories


def _study_history(results: Results, name: str, study_builds: Sequence[EarlierBuild], config_sha256: str) -> History:
    """Return a summary of a study in each build, and what has changed since the last of `study_builds`."""
    study = results.studies[name]
    previous_build = study_builds[-1]
    previous_study = previous_build.results.studies[name]

    changed: list[str] = []
    if _input_hashes(previous_build.results, name) != _input_hashes(results, name):
        changed.append("data")
    if previous_build.manifest.sources.config != config_sha256:
        changed.append("config")
    changed += study.changes_since(previous_study)

    all_results = [*(build.results for build in study_builds), results]
    remaining_findings = study.raised_codes + study.accepted_codes
    return History.model_validate(
        {
            "builds": [summarise_study(build_results, name) for build_results in all_results[-MAX_BUILDS_IN_HISTORY:]],
            "changed": changed,
            "new_findings": [code for code in study.raised_codes if code not in previous_study.raised_codes],
            "cleared_findings": [code for code in previous_study.raised_codes if code not in remaining_findings],
        }
    )


def summarise_study(results: Results, name: str) -> PastBuild:
    """Return what one build said of a study, as an entry of that study's history."""
    study = results.studies[name]
    volume = study.assumptions.volume
    return PastBuild(
        build=results.build,
        built=results.built,
        test_rows=round(study.rows.n_test_cases),
        covers=study.covers,
        verdict=_summarise_verdict(study.verdict),
        incumbent=_summarise_verdict(study.incumbent) if study.incumbent else None,
        advice=study.advice,
        raised=study.raised_codes,
        gates_passed=all(gate.passed for gate in results.gates if gate.study == name),
        unit=_cost_unit(study, results.currency),
        per=volume.per if volume else None,
        stated=_stated_assumptions(study),
        threshold=_score_threshold(study.options[study.subject].policy),
        digests=_change_digests(results, name),
    )


def _summarise_verdict(verdict: Verdict) -> PastVerdict:
    copied = {key: getattr(verdict, key) for key in PastVerdict.model_fields.keys() - {"standing"}}
    return PastVerdict(**copied, standing=verdict.effective_outcome)


def _cost_unit(study: Study, currency: str) -> str:
    """Return what a study's costs are measured in: the currency, or a word for the unit where it has no prices."""
    if study.assumptions.priced:
        return currency
    if study.assumptions.loss:
        return "loss"
    if study.assumptions.weighs_errors:
        return "weighted"
    return "errors" if len(study.classes) > 1 else "units"


def _stated_assumptions(study: Study) -> dict[str, float | str]:
    """Return the costs, rates, limits and volume that a study assumed, by their keys."""
    assumptions = study.assumptions
    matrix_cells = {
        f"{study.classes[true]} → {study.classes[predicted]}": price
        for true, row in enumerate(assumptions.matrix or ())
        for predicted, price in enumerate(row)
    }
    prices = dict(assumptions.costs)
    if len(matrix_cells) <= _MAX_MATRIX_CELLS:
        prices |= matrix_cells

    stated: dict[str, float | str] = {}
    if assumptions.priced:
        stated |= {key: price.amount for key, price in prices.items()}
    if assumptions.harm_ratio and assumptions.weighs_errors:
        stated["harm_ratio"] = assumptions.harm_ratio
    stated["success_rate"] = assumptions.success_rate
    stated["review_accuracy"] = assumptions.review_accuracy
    places = assumptions.batches.places if assumptions.batches else {}
    for limit, share in assumptions.limits.items():
        if limit in places:  # Its share changes with the data.
            stated[f"places.{limit}"] = places[limit]
        else:
            stated[f"limits.{limit}"] = share
    if assumptions.volume and assumptions.volume.stated:
        # The study's volume counts the cases that have a prediction, and the config's counts all rows.
        stated["volume"] = round(assumptions.volume.count * assumptions.rows_per_case / assumptions.share_answered, 6)
    if assumptions.formula:
        stated["formula"] = assumptions.formula
    return stated


def _score_threshold(policy: Policy) -> float | None:
    """Return the score from which a policy acts, or None if it does not act by a threshold on the score."""
    if isinstance(policy, ThresholdPolicy) and policy.on == "score" and isinstance(policy.high, float):
        return policy.high
    return None


def _input_hashes(results: Results, name: str) -> list[str]:
    return sorted(input_file.sha256 for input_file in results.inputs.get(name, []))


def _change_digests(results: Results, name: str) -> dict[Any, str]:
    """Return short hashes of a study's data, scenarios and options, which show when one changes between builds."""
    study = results.studies[name]
    scenarios = {}
    for scenario_name, scenario in study.scenarios.items():
        amounts = {key: price.amount for key, price in scenario.costs.items()}
        scenarios[scenario_name] = (amounts, scenario.limits)
    options = {}
    for option_name, option in study.options.items():
        fixed_params = {key: value for key, value in option.params.items() if key not in option.searched}
        options[option_name] = (option.definition, fixed_params)
    definitions = {"data": _input_hashes(results, name), "scenarios": scenarios, "options": options}
    return {key: sha256(to_json(definition))[:12] for key, definition in definitions.items()}
