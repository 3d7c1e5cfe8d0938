"""A study's figures taken again from its archived predictions, under its archived policies."""

import math
from collections.abc import Iterator
from typing import Any

from report.choose.choices import Choice, Choices
from report.judge.figures import figures, in_view_of_findings
from report.judge.trial import Trial
from report.predictions.table import Predictions
from report.results.study import Study

_DESCRIBED = ("label", "source", "definition", "params", "searched", "running", "fallback_rows")
# Points to draw are rounded, and figures on training rows need the fits.
_UNCHECKED = {"x", "y", "training"}
# Sums taken in another order, or by another processor, differ in their last digits.
_RELATIVE = 1e-9
_MOST_NAMED = 20


def differences(predictions: Predictions, study: Study) -> list[str]:
    """A sentence for each archived figure that the predictions do not give."""
    try:
        again = _recomputed(predictions, study)
    except (LookupError, ValueError, TypeError, AssertionError) as error:
        return [f"its options and policies do not fit the predictions ({type(error).__name__}: {error})."]
    largest = max(abs(option.cost_per_row) for option in again.options.values()) * len(predictions.test)
    found = list(_compared("", study.model_dump(), again.model_dump(), 1e-9 + 1e-13 * largest))
    more = len(found) - _MOST_NAMED
    return found[:_MOST_NAMED] + [f"{more:,} more figures differ."] * (more > 0)


def _recomputed(predictions: Predictions, study: Study) -> Study:
    options = study.options
    models: list[str | None] = [*study.verdict.outer_models] or [None] * len(options[study.subject].outer_policies)
    choices = Choices(
        Choice({name: option.policy for name, option in options.items()}, study.verdict.model),
        tuple(
            Choice({name: option.outer_policies[k] for name, option in options.items()}, model)
            for k, model in enumerate(models)
        ),
    )
    fields = figures(
        Trial(predictions, choices),
        {name: {key: getattr(option, key) for key in _DESCRIBED} for name, option in options.items()},
        volume=study.assumptions.volume,
        profit=study.present == "profit",
        every=study.every,
        cost_sources=study.assumptions.cost_sources,
    )
    rows = study.rows.model_copy(update={"test": len(predictions.test)})
    return in_view_of_findings(study.model_copy(update=fields | {"rows": rows}))


def _compared(path: str, archived: Any, again: Any, slack: float) -> Iterator[str]:
    if isinstance(archived, dict) and isinstance(again, dict):
        for key in {**archived, **again}:
            if key not in _UNCHECKED or isinstance(archived.get(key), dict):
                yield from _compared(f"{path}.{key}", archived.get(key), again.get(key), slack)
    elif isinstance(archived, list | tuple) and isinstance(again, list | tuple) and len(archived) == len(again):
        for k, pair in enumerate(zip(archived, again, strict=True)):
            yield from _compared(f"{path}.{k}", pair[0], pair[1], slack)
    elif archived != again:
        numbers = isinstance(archived, float) and isinstance(again, float)
        if not numbers or not math.isclose(archived, again, rel_tol=_RELATIVE, abs_tol=slack):
            key = path.removeprefix(".").removesuffix(".value")
            yield f"{key} is {str(archived)[:80]}, and the predictions give {str(again)[:80]}."
