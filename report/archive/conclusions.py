"""Verifying a build's advice, gates and history, by deriving them again from its verdicts, config and predecessors.

These need no predictions, so they are checked even in a pruned build.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from report.archive import history, layout
from report.archive.formats import FORMATS, ArchiveFormat
from report.archive.history import EarlierBuild
from report.archive.manifest import Manifest
from report.config.gates import Gates
from report.errors import NewerVersionError
from report.evaluation import gates
from report.evaluation.advice import note_failed_gates
from report.results import Advice, Estimate, GateResult, Record, Results, Study
from report.tasks.registry import task_of


def matches_archived(archived: object, derived: object) -> bool:
    """Return whether a value that was derived again equals the archived one.

    Records are compared only in the keys that the build wrote, since a later version may derive more.
    """
    if isinstance(archived, Record) and not isinstance(archived, Estimate):
        if not isinstance(derived, Record):
            return False
        return all(matches_archived(getattr(archived, key), getattr(derived, key)) for key in archived.model_fields_set)
    if isinstance(archived, list) and isinstance(derived, list):
        return len(archived) == len(derived) and all(map(matches_archived, archived, derived))
    if isinstance(archived, dict) and isinstance(derived, dict):
        if archived.keys() != derived.keys():
            return False
        return all(matches_archived(archived[key], derived[key]) for key in archived)
    return archived == derived


def conclusion_faults(
    results: Results, config: Mapping[str, Any] | None, manifest: Manifest, other_builds: Sequence[EarlierBuild]
) -> Iterator[str]:
    """Yield a fault for each history, advice or gate in `results` that does not follow from what it rests on.

    Whatever rests on an earlier build is checked only if that build is among `other_builds`. The gates are checked only
    if there is a `config`.
    """
    builds_as_seen = [_as_seen_by(build, manifest) for build in other_builds]
    for name in results.studies:
        for fault in _study_faults(results, name, config, manifest, builds_as_seen):
            yield f"{layout.RESULTS}, study {name}: {fault}"


def _as_seen_by(build: EarlierBuild, manifest: Manifest) -> EarlierBuild:
    """Return an earlier build as it looked when the build with `manifest` was made.

    If the two share a format, its results had not been converted to a later one.
    """
    if build.manifest.format == manifest.format:
        return replace(build, results=build.original_results)
    return build


def _study_faults(
    results: Results,
    name: str,
    config: Mapping[str, Any] | None,
    manifest: Manifest,
    other_builds: Sequence[EarlierBuild],
) -> list[str]:
    study = results.studies[name]
    unknown_options = _named_options(study) - study.options.keys()
    if unknown_options:
        return [f"it names {min(unknown_options)!r}, which is not one of its models or baselines."]

    archive_format = FORMATS[manifest.format]
    earlier_builds = _builds_in_history(results, name, other_builds)
    faults = []
    if not _history_matches(results, name, manifest, earlier_builds):
        faults.append("its history does not match the earlier builds that it lists.")
    has_advice = "advice" in study.model_fields_set  # Format 1 has none.
    if has_advice and not matches_archived(study.advice, _derive_advice(results, name, archive_format)):
        faults.append("its advice does not follow from its verdicts, findings and gates.")
    if config is not None:
        faults += _gate_faults(results, name, config, earlier_builds, archive_format)
    return faults


def _named_options(study: Study) -> set[str]:
    """Return the options that a study's verdicts and details are about."""
    judged_options = {verdict.model for verdict in (study.verdict, study.incumbent) if verdict and verdict.model}
    return judged_options | {study.subject}


def _builds_in_history(results: Results, name: str, other_builds: Sequence[EarlierBuild]) -> list[EarlierBuild] | None:
    """Return the earlier builds that a study's history lists, or None if some are not among `other_builds`."""
    archived_history = results.history.get(name)
    listed_ids = [entry.build for entry in archived_history.builds[:-1]] if archived_history else []
    available = [build for build in history.builds_with_study(other_builds, name) if build.folder.name in listed_ids]
    return available if len(available) == len(listed_ids) else None


def _history_matches(
    results: Results, name: str, manifest: Manifest, earlier_builds: Sequence[EarlierBuild] | None
) -> bool:
    """Return whether a study's history is what the builds say. Without `earlier_builds`, check only its last entry."""
    archived_history = results.history.get(name)
    if archived_history is None:
        return True
    if earlier_builds is None:
        return matches_archived(archived_history.builds[-1:], [history.summarise_study(results, name)])
    derived_history = history.study_histories(results, earlier_builds, config_sha256=manifest.sources.config).get(name)
    if derived_history is None:
        return False
    return matches_archived(archived_history, FORMATS[manifest.format].downgrade_history(derived_history))


def _derive_advice(results: Results, name: str, archive_format: ArchiveFormat) -> Advice | None:
    """Return the advice that a study's verdicts, findings and gates give, or None if they name something absent."""
    study = results.studies[name]
    try:
        advised_study = archive_format.add_advice(study, randomised=task_of(study).is_randomised)
    except NewerVersionError:  # This version lacks the task, which is reported elsewhere and is no fault of the advice.
        return study.advice
    except LookupError:
        return None
    return note_failed_gates(advised_study, _gates_of_study(results, name)).advice


def _gates_of_study(results: Results, name: str) -> list[GateResult]:
    return [gate for gate in results.gates if gate.study == name]


def _gate_faults(
    results: Results,
    name: str,
    config: Mapping[str, Any],
    earlier_builds: Sequence[EarlierBuild] | None,
    archive_format: ArchiveFormat,
) -> Iterator[str]:
    """Yield a fault for each of a study's gates that differs when the config's gates are checked again.

    `earlier_builds` are those in the study's history, or None if they are not all available.
    """
    try:
        gates_config = _read_gates_config(config, name)
    except (LookupError, TypeError, AttributeError, ValidationError):
        yield "it is missing from the archived config, or its gates there are not valid."
        return

    archived_gates = _gates_of_study(results, name)
    earlier_studies = _studies_for_gates(name, archived_gates, earlier_builds)
    derived_gates = gates.check_gates(
        name, gates_config, results.studies[name], earlier_studies or [], archive_format.gate_rules
    )
    archived_by_key = _comparable_gates(archived_gates, has_history=earlier_studies is not None)
    derived_by_key = _comparable_gates(derived_gates, has_history=earlier_studies is not None)

    # A later version may apply a gate that the config does not ask for. This build need not have such a gate.
    configured_keys = [key for key in derived_by_key if _is_written_in(gates_config, key)]
    for key in dict.fromkeys([*archived_by_key, *configured_keys]):
        if not matches_archived(archived_by_key.get(key), derived_by_key.get(key)):
            yield f"the result of the gate {key} does not follow from the archived config and the figures."


def _read_gates_config(config: Mapping[str, Any], name: str) -> Gates:
    """Return a study's gates from the archived config: its own if it has any, or else those of the report."""
    raw_gates = config["studies"][name].get("gates")
    if raw_gates is None:
        raw_gates = config.get("gates") or {}
    return Gates.model_validate(raw_gates)


def _studies_for_gates(
    name: str, archived_gates: Sequence[GateResult], earlier_builds: Sequence[EarlierBuild] | None
) -> list[Study] | None:
    """Return a study's results in the earlier builds, or None if a build that its gates need is unavailable."""
    if earlier_builds is None:
        return None
    furthest_back = max((gate.builds_back or 0 for gate in archived_gates), default=0)
    history_is_full = len(earlier_builds) >= history.MAX_BUILDS_IN_HISTORY - 1
    if history_is_full and furthest_back > len(earlier_builds):
        return None  # That build is older than any that the history lists.
    return [build.results.studies[name] for build in earlier_builds]


def _comparable_gates(study_gates: Sequence[GateResult], *, has_history: bool) -> dict[str, object]:
    """Return, by key, what can be compared of each gate.

    That is the whole gate. But without the earlier builds, a gate on a change can be compared only in what it requires.
    """
    comparable: dict[str, object] = {}
    for gate in study_gates:
        can_be_derived = has_history or not gate.key.endswith(GateResult.CHANGE_KEY_SUFFIXES)
        comparable[gate.key] = gate if can_be_derived else gate.required
    return comparable


def _is_written_in(gates_config: Gates, dotted_key: str) -> bool:
    """Return whether the user wrote a gate such as `metrics.auc.min`, as against its being a default."""
    node: Any = gates_config
    for key in dotted_key.split("."):
        if isinstance(node, BaseModel):
            node = {field_name: getattr(node, field_name) for field_name in node.model_fields_set}
        if key not in node:
            return False
        node = node[key]
    return True
