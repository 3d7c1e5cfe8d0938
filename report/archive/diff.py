"""What changed between two builds: data, config, software, verdict and figures.

Each build is described by nested dictionaries of *facts*, which are flattened to dotted keys and compared.
"""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from report.archive.integrity import open_build, read_archived_config
from report.archive.manifest import Manifest
from report.results import Estimate, Policy, Results, Study, thresholds_are_money

_Facts = dict[str, Any]
_ABSENT = object()
"""The value of a key that only the other build has."""

# Twelve characters is a common length for abbreviated hashes, as in git.
_SHORT_HASH_LENGTH = 12
# Numbers get the six significant digits of the `g` format, or more where six do not show the difference.
_USUAL_DIGITS = 6
_MAX_DIGITS = 12


def diff_builds(old_build: Path, new_build: Path) -> list[str]:
    """Return the lines to print: a heading for each topic, then `key: old -> new` for all that differs under it."""
    old_id, old_topics = _describe_build(old_build)
    new_id, new_topics = _describe_build(new_build)
    lines = [f"From {old_id} to {new_id}"]
    for topic in old_topics:
        changes = _change_lines(dict(_flatten(old_topics[topic])), dict(_flatten(new_topics[topic])))
        if changes:
            lines += [f"{topic}:", *changes]
        else:
            lines.append(f"{topic}: the same")
    return lines


def _describe_build(build: Path) -> tuple[str, dict[str, _Facts]]:
    """Return a build's full id, and its facts by topic."""
    manifest, results = open_build(build)
    topics = {
        "Data": {name: _data_facts(results, name) for name in results.studies},
        "Config": _config_facts(build, manifest),
        "Software": _software_facts(manifest),
        "Verdict": {name: _verdict_facts(results, name) for name in results.studies},
        "Figures": {name: _option_facts(study) for name, study in results.studies.items()},
    }
    return f"{results.name}/{results.build}", topics


def _format_hash(digest: str) -> str:
    return f"sha256 {digest[:_SHORT_HASH_LENGTH]}"


def _data_facts(results: Results, name: str) -> _Facts:
    study = results.studies[name]
    hashes_by_file: dict[str, list[str]] = {}
    for input_file in results.inputs.get(name, []):  # The files in a Parquet folder may share a name.
        hashes_by_file.setdefault(input_file.name, []).append(_format_hash(input_file.sha256))
    return {
        "inputs": {file: ", ".join(hashes) for file, hashes in hashes_by_file.items()},
        "rows": study.rows.model_dump(),
        "covers": f"{study.covers.first} to {study.covers.last}" if study.covers else None,
    }


def _config_facts(build: Path, manifest: Manifest) -> _Facts:
    """Return the config's keys, or its hash if they cannot be read, and the hashes of the user's code and style."""
    config = read_archived_config(build, manifest) or {"config": _format_hash(manifest.sources.config)}
    file_hashes = manifest.sources.code | manifest.sources.style
    return config | {file: _format_hash(digest) for file, digest in file_hashes.items()}


def _software_facts(manifest: Manifest) -> _Facts:
    machine = manifest.environment
    commit = None
    if machine.git:
        commit = machine.git.commit[:_SHORT_HASH_LENGTH]
        if machine.git.modified:
            commit += " with uncommitted changes"
    return {"model-report": manifest.version, "python": machine.python, "git commit": commit} | machine.packages


def _verdict_facts(results: Results, name: str) -> _Facts:
    """Return a study's advice, verdicts, findings and gates."""
    study = results.studies[name]
    advice_keys = ("action", "option", "against", "saving")
    verdict_keys = ("outcome", "because", "model", "against", "saving", "per_row")
    facts: _Facts = {"advice": {key: getattr(study.advice, key) for key in advice_keys}}
    for label, verdict in (("verdict", study.verdict), ("incumbent", study.incumbent)):
        if verdict:
            facts[label] = {key: getattr(verdict, key) for key in verdict_keys}
    facts["findings"] = {code: finding.status for code, finding in study.findings.items()}
    facts["gates"] = {gate.key: "passed" if gate.passed else "failed" for gate in results.gates if gate.study == name}
    return facts


def _option_facts(study: Study) -> _Facts:
    """Return each option's policy and test metrics. A built-in baseline gets only its cost: the data fix the rest."""
    facts: _Facts = {}
    for name, option in study.options.items():
        if option.source == "builtin":
            facts[name] = {"cost": option.test["cost"]}
        else:
            facts[name] = {"policy": _policy_facts(option.policy), **option.test}
    return facts


def _policy_facts(policy: Policy) -> _Facts:
    """Return a policy's keys. Thresholds on the gain are money, so they are renamed, to be kept apart from scores."""
    if not thresholds_are_money(policy):
        return policy.model_dump(exclude_none=True)
    new_names = {"low": "review_above_gain", "high": "act_above_gain"}
    facts = policy.model_dump(exclude_none=True, exclude={"calibration"})
    return {new_names.get(key, key): value for key, value in facts.items()}


def _flatten(value: Any, dotted_key: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each leaf of nested mappings with its dotted key. Leaves that are None are left out."""
    if isinstance(value, Mapping):
        for key, child in value.items():
            yield from _flatten(child, f"{dotted_key}.{key}" if dotted_key else str(key))
    elif value is not None:
        yield dotted_key, value


def _change_lines(old_facts: _Facts, new_facts: _Facts) -> list[str]:
    """Return a line `key: old -> new` for each key whose value differs."""
    lines = []
    for key in old_facts | new_facts:
        old = old_facts.get(key, _ABSENT)
        new = new_facts.get(key, _ABSENT)
        if _are_equal(old, new):
            continue
        look_alike = _format_value(old, _USUAL_DIGITS) == _format_value(new, _USUAL_DIGITS)
        digits = _MAX_DIGITS if look_alike else _USUAL_DIGITS
        lines.append(f"  {key}: {_format_value(old, digits)} -> {_format_value(new, digits)}")
    return lines


def _are_equal(old: Any, new: Any) -> bool:
    """Return whether two values are equal but for rounding, since another machine may sum in another order."""
    if isinstance(old, Estimate) and isinstance(new, Estimate):
        return all(_are_equal(getattr(old, key), getattr(new, key)) for key in Estimate.model_fields)
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12)
    return bool(old == new)


def _format_value(value: Any, digits: int) -> str:
    """Return a value as one line of text, with `digits` significant digits for a number."""
    if isinstance(value, Estimate):
        return _format_estimate(value, digits)
    if isinstance(value, float):
        if 10**digits <= abs(value) < 1e15:  # The `g` format would give a large amount an exponent.
            return f"{value:.0f}"
        return f"{value:.{digits}g}"
    if value is _ABSENT:
        return "(none)"
    if isinstance(value, str) and value.isprintable():
        return value
    return json.dumps(value, default=str)


def _format_estimate(estimate: Estimate, digits: int) -> str:
    if estimate.value is None:
        return f"undefined ({estimate.reason})"
    text = _format_value(estimate.value, digits)
    if estimate.low is not None:
        text += f" [{_format_value(estimate.low, digits)}, {_format_value(estimate.high, digits)}]"
    return text
