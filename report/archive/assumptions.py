"""What the archived config states, held against what the results and the predictions were priced with.

The config is read as plain data, key by key. Today's `Config` would add today's defaults, which the build never had.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from report.archive import layout
from report.cases.classes import class_codes
from report.config.base import DAYS
from report.config.costs import NO_COSTS
from report.errors import InputError
from report.predictions.table import CostSheet, Terms, WhatIf
from report.results.insight import Price
from report.results.report import Results
from report.results.study import Study

_Keys = Mapping[str, Any]
# A key of the config, what the config states, and what was used. None is for neither stated nor used.
_Pair = tuple[str, Any, Any]
_CELLS = {"0,0": "true_negative", "0,1": "false_positive", "1,0": "false_negative", "1,1": "true_positive"}
# The keys of `costs` that are no amounts, each with the value that it has when left out.
_RATES = {key: field.default for key, field in CostSheet.model_fields.items() if key != "amounts"}


def faults(config: _Keys, results: Results, name: str, terms: Terms | None) -> list[str]:
    """`terms` are those of the study's predictions, unless these were pruned."""
    study = results.studies[name]
    try:
        asked = config["studies"][name]
        currency = ("currency", config.get("currency", Results.model_fields["currency"].default).upper())
        sides = {layout.RESULTS: [(*currency, results.currency), *_of_results(asked, study)]}
        if terms:
            sides[layout.predictions_file(name)] = list(_of_terms(asked, terms))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, InputError):
        return [f"study {name}: the archived config lacks it, or its costs and assumptions cannot be read."]
    return [
        f"study {name}: {key} is {_shown(stated)} in the archived config, and {_shown(used)} in {file}."
        for file, pairs in sides.items()
        for key, stated, used in pairs
        if not _same(stated, used)
    ]


def _of_results(asked: _Keys, study: Study) -> Iterator[_Pair]:
    assumed = study.assumptions
    cells = {f"{t},{p}": price for t, row in enumerate(assumed.matrix or ()) for p, price in enumerate(row)}
    sheet = _amounts(assumed.costs | cells) | {key: value for key, value in assumed if key in _RATES}
    yield from _of_study(asked, sheet, study.classes, priced=assumed.priced, scenarios=list(study.scenarios))
    labels = list(enumerate(study.classes))
    cell_of = {f"matrix.{true}.{predicted}": f"{t},{p}" for t, true in labels for p, predicted in labels}
    for name, scenario in study.scenarios.items():
        # The results list what a scenario changes, but not a cost that it takes away.
        stated = _stated((asked.get("scenarios") or {}).get(name, {}), sheet, study.classes, asked.get("costs"))
        given = {key: value for key, value in stated.items() if value is not None}
        changed = {cell_of.get(key, key): amount for key, amount in _amounts(scenario.costs).items()}
        yield from _of_costs(f"scenarios.{name}", given, sheet | changed, sheet)
    yield from _of_limits(asked, assumed.limits)
    yield "prevalence", asked.get("prevalence"), assumed.prevalence
    yield "acted", asked.get("acted"), assumed.acted
    yield "probability", asked.get("probability"), assumed.probability
    yield "incumbent", asked.get("incumbent"), study.incumbent and study.incumbent.model
    volume = assumed.volume if assumed.volume and assumed.volume.stated else None
    yield from _of_table("volume", asked.get("volume"), volume)
    yield "models", sorted(asked.get("models", {})), sorted(study.models)
    for key, name, model in _options(asked):
        running, fallback = study.options[name].running, study.options[name].fallback
        yield f"{key}.fallback", model.get("fallback"), fallback and fallback.baseline
        stated_as = running and running.model_copy(update={"amount": running.expression or running.amount})
        yield from _of_table(f"{key}.running_cost", model.get("running_cost"), stated_as)


def _of_terms(asked: _Keys, terms: Terms) -> Iterator[_Pair]:
    sheet = _sheet(terms.costs)
    yield from _of_study(asked, sheet, terms.classes, priced=terms.priced, scenarios=list(terms.scenarios))
    for name, scenario in terms.scenarios.items():
        stated = _stated((asked.get("scenarios") or {}).get(name, {}), sheet, terms.classes, asked.get("costs"))
        yield from _of_costs(f"scenarios.{name}", stated, _sheet(scenario), sheet)
        own = asked["scenarios"][name]
        limits = (asked.get("limits") or {}) | (own.get("limits") or {})
        for key, share, used in _of_limits({**asked, "limits": limits}, terms.in_scenario(name).limits):
            yield f"scenarios.{name}.{key}", share, used
        extra = own.get("extra_cost") or {"amount": 0, "per": "row"}
        per_row = extra["amount"] if extra["per"] == "row" else _daily(extra, "amount") / _daily(asked["volume"])
        yield f"scenarios.{name}.extra_cost, per row,", per_row, terms.what_ifs.get(name, WhatIf()).extra
    yield from _of_limits(asked, terms.limits)
    yield from _of_table("limits.batch", (asked.get("limits") or {}).get("batch"), terms.batches)
    yield "decide", asked.get("decide", "score"), terms.decide
    yield "prevalence", asked.get("prevalence"), terms.prevalence
    yield "acted", asked.get("acted"), terms.acted
    yield "probability", asked.get("probability"), terms.probability
    for key, name, model in _options(asked):
        entry, threshold = terms.entries[name], model.get("threshold")
        band = model.get("band") if threshold is None else [threshold, threshold]
        yield f"the fixed policy of {key}", band, entry.fixed and list(entry.fixed)
        yield f"{key}.fallback", model.get("fallback"), entry.fallback
        running, volume = model.get("running_cost") or {}, asked.get("volume")
        by_row = running.get("per") == "row"
        overhead = _daily(running, "amount") / _daily(volume) if running and volume and not by_row else 0
        yield f"{key}.running_cost, for each row,", running["amount"] if by_row else 0, entry.per_row
        yield f"{key}.running_cost, per row,", overhead, entry.overhead


def _of_study(
    asked: _Keys, sheet: _Keys, classes: Sequence[str], *, priced: bool, scenarios: Sequence[str]
) -> Iterator[_Pair]:
    costs = asked.get("costs")
    yield "costs", None if costs is None else "given", "given" if priced else None
    if costs is not None and priced:
        yield from _of_costs("costs", _stated(costs, sheet, classes), sheet, {})
    yield "scenarios", sorted(asked.get("scenarios") or {}), sorted(scenarios)


def _of_costs(part: str, stated: _Keys, used: _Keys, inherited: _Keys) -> Iterator[_Pair]:
    """Both ways, since a cost can be struck from the config too. An amount that nobody states is 0."""
    expected = {**inherited, **stated}
    for key in {**expected, **used}:
        values = (_RATES.get(key, 0) if side.get(key) is None else side[key] for side in (expected, used))
        yield f"{part}.{f'matrix[{key}]' if ',' in key else key}", next(values), next(values)


def _stated(costs: _Keys, sheet: _Keys, classes: Sequence[str], inherited: _Keys | None = None) -> dict[str, Any]:
    """Keyed as `sheet` is, which holds a matrix by its cells or as the four outcomes."""
    stated = {key: value for key, value in costs.items() if key not in ("matrix", "error", *NO_COSTS)}
    matrix = costs.get("matrix") or {}
    for true, row in zip(class_codes(matrix, classes), matrix.values(), strict=True):
        for predicted, amount in zip(class_codes(row, classes), row.values(), strict=True):
            cell = f"{true},{predicted}"
            stated[cell if cell in sheet else _CELLS[cell]] = amount
    if costs.get("error") is not None:
        named = _stated({**(inherited or {}), "error": None}, sheet, classes) | stated
        cells = (f"{t},{p}" for t in range(len(classes)) for p in range(len(classes)) if t != p)
        errors = (cell if cell in sheet else _CELLS[cell] for cell in cells)
        stated |= {key: costs["error"] for key in errors if named.get(key) is None}
    return stated


def _of_limits(asked: _Keys, used: Mapping[Any, float]) -> Iterator[_Pair]:
    for key in ("flagged", "reviewed"):
        limit = (asked.get("limits") or {}).get(key)
        if isinstance(limit, dict) and "count" not in limit:  # As config.json has it.
            limit = limit.get("rate") or limit.get("share")
        share = min(_daily(limit) / _daily(asked["volume"]), 1.0) if isinstance(limit, dict) else limit
        yield f"limits.{key}, as a share,", share, used.get(key)


def _of_table(part: str, stated: _Keys | None, used: object) -> Iterator[_Pair]:
    if stated is None or used is None:
        yield part, None if stated is None else "given", None if used is None else "given"
    else:
        yield from ((f"{part}.{key}", value, getattr(used, key, None)) for key, value in stated.items())


def _options(asked: _Keys) -> Iterator[tuple[str, str, _Keys]]:
    for part in ("models", "baselines"):
        yield from ((f"{part}.{name}", name, model) for name, model in asked.get(part, {}).items())


def _sheet(sheet: CostSheet) -> dict[str, Any]:
    return sheet.amounts | {key: getattr(sheet, key) for key in _RATES}


def _amounts(prices: Mapping[str, Price]) -> dict[str, Any]:
    return {key: price.expression or price.mean for key, price in prices.items()}


def _daily(rate: _Keys, key: str = "count") -> float:
    return float(rate[key] / DAYS[rate["per"]])


def _same(stated: Any, used: Any) -> bool:
    if isinstance(stated, int | float) and isinstance(used, int | float):
        return abs(stated) < 1e308 and math.isclose(stated, used, rel_tol=1e-12)
    if isinstance(stated, str) and isinstance(used, str) and layout.MASK in stated:
        first, *_, last = stated.split(layout.MASK)
        return used.startswith(first) and used.endswith(last)
    return bool(stated == used)


def _shown(value: Any) -> str:
    return "absent" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)[:80]
