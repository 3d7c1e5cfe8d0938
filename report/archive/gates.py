"""The config's gates, held against a study's results and those of the last build."""

from collections.abc import Iterator
from typing import Any

from report.archive.history import changes, raised
from report.config.gates import PERIOD_FIGURES, Bounds, Gates, OptionGates
from report.config.report import Config, gates_of
from report.config.study import StudyKeys
from report.errors import suggestion
from report.kinds import kinds_for
from report.results.base import Figure, Figures
from report.results.report import Gate
from report.results.study import Study

_Value = float | str | list[str]
# The key, what it requires, what was found, and whether that passes.
_Check = tuple[str, _Value, _Value | None, bool]
_UNDEFINED = Figure(value=None)


def faults(config: Config) -> Iterator[str]:
    """Gates that name a figure which their study cannot have."""
    for name, study in config.studies.items():
        key, gates = gates_of(config, name)
        remedy = "Remove it, or give each study gates of its own."
        if gates.incumbent and not study.incumbent:
            yield f"{key}.incumbent: the study {name!r} has no incumbent. Name one under incumbent, or remove this."
        if "incumbent" in gates.unchanged and not study.incumbent:
            yield f"{key}.unchanged: the study {name!r} has no incumbent. {remedy}"
        if study.incumbent and not study.models:
            for part in (part for part in OptionGates.model_fields if getattr(gates, part)):
                yield f"{key}.{part}: it is about the chosen model, and {name!r} has none. Write incumbent.{part}."
        for prefix, option in ((key, gates), (f"{key}.incumbent", gates.incumbent)):
            yield from (f"{prefix}.{fault}" for fault in _unknown_figures(option or OptionGates(), name, study))


def _unknown_figures(gates: OptionGates, name: str, study: StudyKeys) -> Iterator[str]:
    if gates.latest_period and not study.periods:
        yield f"latest_period: the study {name!r} has no periods. Add period to it, or remove this."
    metrics = tuple(dict.fromkeys(metric for kind in kinds_for(study.kind) for metric in kind.metrics))
    for part, known in (("metrics", metrics), ("latest_period", metrics + PERIOD_FIGURES)):
        for metric in getattr(gates, part):
            if metric not in known:
                yield f"{part}.{metric}: the {study.kind} {name!r} has no such figure. {suggestion(metric, known)}"


def check(name: str, gates: Gates, study: Study, before: Study | None) -> list[Gate]:
    """A figure that is undefined fails its gate. A gate on a change passes while there is no earlier build."""
    checks = [
        *_option_checks(gates, study, before, incumbent=False),
        *_option_checks(gates.incumbent or OptionGates(), study, before, incumbent=True),
        *_finding_checks(gates, study, before),
    ]
    if gates.unchanged:
        changed = [what for what in changes(before, study) if what in set[str](gates.unchanged)] if before else None
        checks.append(("unchanged", list(gates.unchanged), changed, not changed))
    return [
        Gate(study=name, key=key, required=need, found=found, passed=ok, interval=_on_a_bound(gates, key))
        for key, need, found, ok in checks
    ]


def _on_a_bound(gates: Gates, key: str) -> bool:
    *steps, last = key.split(".")
    node: Any = gates
    for step in steps:
        node = node[step] if isinstance(node, dict) else getattr(node, step)
    return isinstance(node, Bounds) and node.interval and last in ("min", "max")


def _option_checks(gates: OptionGates, study: Study, before: Study | None, *, incumbent: bool) -> Iterator[_Check]:
    prefix = "incumbent." if incumbent else ""
    if gates.verdict:
        verdict = study.incumbent if incumbent else study.verdict
        outcome = verdict.standing if verdict else None
        required: _Value = list(gates.verdict) if len(gates.verdict) > 1 else gates.verdict[0]
        yield f"{prefix}verdict", required, outcome, outcome in gates.verdict
    now, then = _figures(study, incumbent=incumbent), _figures(before, incumbent=incumbent) if before else None
    bounded = {"saving": gates.saving, "saving_per_row": gates.saving_per_row}
    bounded |= {f"metrics.{metric}": bounds for metric, bounds in gates.metrics.items()}
    bounded |= {f"latest_period.{metric}": bounds for metric, bounds in gates.latest_period.items()}
    for key, bounds in bounded.items():
        if bounds:
            earlier = None if then is None else then.get(key, _UNDEFINED)
            yield from _within(prefix + key, bounds, now.get(key, _UNDEFINED), earlier)


def _figures(study: Study, *, incumbent: bool) -> dict[str, Figure]:
    """All that a gate can name, by its key."""
    verdict = study.incumbent if incumbent else study.verdict
    if verdict is None or verdict.model is None:
        return {}
    found = {"saving": verdict.saving, "saving_per_row": verdict.per_row or _UNDEFINED}
    found |= _keyed("metrics", study.options[verdict.model].test, study.rows.test)
    if period := study.latest_period:
        found |= _keyed("latest_period", (period.models | period.baselines).get(verdict.model, {}), period.rows)
    return found


def _keyed(part: str, figures: Figures, rows: int) -> dict[str, Figure]:
    found = {key: value if isinstance(value, Figure) else Figure(value=value) for key, value in figures.items()}
    found |= {f"{key}_per_row": found[key].times(1 / rows) for key in ("cost", "saving") if key in found and rows}
    return {f"{part}.{key}": figure for key, figure in found.items()}


def _within(key: str, bounds: Bounds, figure: Figure, earlier: Figure | None) -> Iterator[_Check]:
    low, high = (figure.low, figure.high) if bounds.interval else (figure.value, figure.value)
    if bounds.min is not None:
        yield f"{key}.min", bounds.min, low, low is not None and low >= bounds.min
    if bounds.max is not None:
        yield f"{key}.max", bounds.max, high, high is not None and high <= bounds.max
    for name, most, sign in (("max_drop", bounds.max_drop, -1), ("max_rise", bounds.max_rise, 1)):
        if most is None:
            continue
        if figure.value is None or earlier is None or earlier.value is None:
            yield f"{key}.{name}", most, None, figure.value is not None and earlier is None
        else:
            # Rounded, or a fall from 0.80 to 0.78 would be more than 0.02.
            moved = float(f"{sign * (figure.value - earlier.value):.12g}") + 0.0
            yield f"{key}.{name}", most, moved, moved <= most


def _finding_checks(gates: Gates, study: Study, before: Study | None) -> Iterator[_Check]:
    new = [code for code in raised(study) if code not in raised(before)] if before else None
    for key, forbidden, codes in (
        ("forbid", gates.findings.forbid, raised(study)),
        ("forbid_new", gates.findings.forbid_new, new),
    ):
        if forbidden:
            found: list[str] | None = None if codes is None else [c for c in codes if {c, "any"} & set(forbidden)]
            yield f"findings.{key}", list(forbidden), found, not found


def failure(gate: Gate) -> str:
    """For the log."""

    def shown(value: _Value | None) -> str:
        if value is None:
            return "no value, since the figure or its interval is undefined"
        return ", ".join(value) if isinstance(value, list) else value if isinstance(value, str) else f"{value:.6g}"

    return f"Gate failed in {gate.study}: {gate.key} = {shown(gate.required)}, found {shown(gate.found)}."
