"""A study's figures taken again from its archived predictions, under its archived choices and methods."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from report.choose.choices import Choices
from report.judge.figures import figures, in_view_of_findings, with_kept
from report.judge.setting import RULES, Setting
from report.judge.trial import SideChoices, Trial
from report.kinds import KINDS
from report.measure.ledger import INTERVALS
from report.predictions.table import Predictions
from report.results.base import Curve
from report.results.choices import Choice
from report.results.numbers import Fan, ForecastFrame, Miss, SeriesRow, Timeline
from report.results.option import About, FoldFigures, Policy
from report.results.study import Kept, Study
from report.results.verdict import Verdict

_R = TypeVar("_R", bound=BaseModel)
# They need the fits, or the names of the series, which the predictions do not hold.
_BEYOND_THE_PREDICTIONS = {
    (FoldFigures, "training"),
    (Miss, "series"),
    (SeriesRow, "series"),
    (Fan, "series"),
    (Kept, "findings"),
}
# Every build has these, so one that lacks them has had them struck out.
_NEVER_ABSENT = {(Verdict, "decline"), (Verdict, "payback")}
# Sums taken in another order, or by another processor, differ in their last digits. Points to draw have seven.
_RELATIVE, _RELATIVE_IF_DRAWN = 1e-9, 2e-6
_MOST_NAMED = 20


@dataclass(frozen=True)
class Recomputed:
    differences: list[str] = field(default_factory=list)
    """A sentence for each archived figure that the predictions do not give."""
    only_hashed: list[str] = field(default_factory=list)
    """The keys of the results that could not be taken again."""
    unknown_method: str | None = None
    """A method or a kind that this version lacks. Nothing was recomputed."""


def recompute(predictions: Predictions, study: Study) -> Recomputed:
    for name, known in ((study.kind, KINDS), (study.methods.intervals, INTERVALS), (study.methods.verdict, RULES)):
        if name not in known:
            return Recomputed(unknown_method=name)
    try:
        trial = trial_of(predictions, study)
        rows = study.rows.model_copy(update={"test": len(predictions.test)})
        again = in_view_of_findings(study.model_copy(update=dict(figures(trial)) | {"rows": rows}))
        again = with_kept(again, trial) if study.kept else again
    except (LookupError, ValueError, TypeError, AssertionError) as error:
        return Recomputed([f"its options and policies do not fit the predictions ({type(error).__name__}: {error})."])
    skipped = set(trial.aside.lacking)
    if study.forecast and predictions.test.place is None:
        skipped.add("forecast.timeline")
    largest = max(abs(option.cost_per_row or 0) for option in again.options.values()) * len(predictions.test)
    found = list(_Comparison(skipped, slack=1e-9 + 1e-13 * largest).of("", study, again))
    more = len(found) - _MOST_NAMED
    needing_the_data = (
        ["findings"] + ["importance"] * (study.importance is not None) + ["profile"] * bool(study.profile)
    )
    return Recomputed(
        found[:_MOST_NAMED] + [f"{more:,} more figures differ."] * (more > 0), needing_the_data + sorted(skipped)
    )


def trial_of(predictions: Predictions, study: Study) -> Trial:
    """As it was archived."""
    options = study.options
    models: list[str | None] = [*study.verdict.outer_models] or [None] * len(options[study.subject].outer_policies)
    choices = Choices(
        Choice(policies={name: option.policy for name, option in options.items()}, model=study.verdict.model),
        tuple(
            Choice(policies={name: option.outer_policies[k] for name, option in options.items()}, model=model)
            for k, model in enumerate(models)
        ),
    )
    setting = Setting(
        methods=study.methods,
        about={name: _narrowed(option, About) for name, option in options.items()},
        volume=study.assumptions.volume,
        present=study.present,
        every=study.every,
        repeated_looks=study.repeated_looks,
        cost_sources=study.assumptions.cost_sources,
        forecast=_narrowed(study.forecast, ForecastFrame) if study.forecast else None,
    )
    kept = study.side_choices if "side_choices" in study.model_fields_set else _shown_choices(study)
    return Trial(predictions, choices, setting, SideChoices(kept, archived=True))


def _narrowed(record: BaseModel, base: type[_R]) -> _R:
    return base(**{key: getattr(record, key) for key in base.model_fields})


def _shown_choices(study: Study) -> dict[str, list[Choice]]:
    """For a build without `side_choices`: those that its figures show in full."""
    shown: dict[str, dict[str, Policy]] = {
        f"models.{name}.lean": {name: option.lean.policy} if option.lean else {}
        for name, option in study.models.items()
    }
    if study.retuning and study.incumbent:
        shown["retuning"] = {str(study.incumbent.model): study.retuning.policy}
    kept = {key: [Choice(policies=policies)] for key, policies in shown.items()}
    policies = {name: option.policy for name, option in study.options.items()}
    for name, scenario in study.scenarios.items():
        # A scenario shows its best model's policy alone. The baselines' stand where no cost could have moved them.
        others = [option.policy for option in study.baselines.values()]
        moved = any(p.origin in ("tuned", "implied") or p.mix or p.margin is not None for p in others)
        if not moved and scenario.best_policy.margin is None and not study.options[study.subject].outer_policies:
            model = scenario.best_model if study.models else None
            own = policies | {scenario.best_model: scenario.best_policy}
            kept[f"scenarios.{name}"] = [Choice(policies=own, model=model)]
    return kept


@dataclass(frozen=True)
class _Comparison:
    """Of the keys that the archived build has: a later version may give more."""

    skipped: set[str]
    slack: float

    def of(self, path: str, archived: Any, again: Any, relative: float = _RELATIVE) -> Iterator[str]:
        key = path.removeprefix(".")
        if key in self.skipped or archived is again:
            return
        if isinstance(archived, BaseModel) and type(again) is type(archived):
            relative = _RELATIVE_IF_DRAWN if isinstance(archived, Curve | Timeline | Fan) else relative
            for name in type(archived).model_fields:
                has_it = name in archived.model_fields_set or (type(archived), name) in _NEVER_ABSENT
                if has_it and (type(archived), name) not in _BEYOND_THE_PREDICTIONS:
                    yield from self.of(f"{path}.{name}", getattr(archived, name), getattr(again, name), relative)
        elif isinstance(archived, dict) and isinstance(again, dict):
            for name, value in archived.items():
                yield from self.of(f"{path}.{name}", value, again.get(name), relative)
        elif isinstance(archived, list | tuple) and isinstance(again, list | tuple) and len(archived) == len(again):
            for k, pair in enumerate(zip(archived, again, strict=True)):
                yield from self.of(f"{path}.{k}", pair[0], pair[1], relative)
        elif archived != again:
            numbers = isinstance(archived, float) and isinstance(again, float)
            if not numbers or not math.isclose(archived, again, rel_tol=relative, abs_tol=self.slack):
                name = key.removesuffix(".value")
                yield f"{name} is {str(archived)[:80]}, and the predictions give {str(again)[:80]}."
