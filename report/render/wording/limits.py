"""For the validator: what each check measured, what it is held against, and when it applies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from report.render.parts import Notation
from report.render.tables import decimals, written
from report.render.voice import Voice, later
from report.results.codes import FindingCode
from report.results.study import Study
from report.results.verdict import Finding


@dataclass(frozen=True)
class _Limit:
    limit: str
    needs: str
    """Why it does not apply, where it does not."""
    style: Notation = "count"
    value: Callable[[dict[str, Any]], float | None] = lambda _: None
    """From `measured`, where the finding has no value of its own."""


def _key(name: str) -> Callable[[dict[str, Any]], float | None]:
    return lambda measured: measured.get(name)


def _most(name: str, key: str) -> Callable[[dict[str, Any]], float | None]:
    return lambda measured: max((own[key] for own in measured.get(name, ())), default=measured.get(key))


def _accuracy_lead(measured: dict[str, Any]) -> float | None:
    return measured["accuracy"] - measured["majority"] if measured else None


_NO_FEATURES = later("No feature is used.")
_NO_SPLIT = later("Nothing is fitted, or no rows are for development.")
_TWO_CLASSES = later("It is for two classes.")
_LIMITS: dict[FindingCode, _Limit] = {
    "target_leak": _Limit(
        later("One feature’s AUC or R²: 0.98, or 0.95 for a category"),
        _NO_FEATURES,
        "ratio",
        _most("features", "strength"),
    ),
    "unknown_to_model": _Limit(
        later("Columns with values that it does not know: none"),
        later("No saved model has an encoder."),
        value=lambda m: len(m.get("models", ())),
    ),
    "outcomes_changed": _Limit(
        later("Odds ratio where acting starts: 0.8"),
        later("No score is in use with rows on both sides of its threshold."),
        "ratio",
    ),
    "outcomes_unseen": _Limit(
        later("Outcomes missing: 15 points more on one side"),
        _TWO_CLASSES,
        "share",
        lambda m: max(m["flagged"], m["passed"]) if m else None,
    ),
    "periods_missing": _Limit(
        later("Periods absent and not explained: 5%"), later("It is for forecasts."), "share", _key("share")
    ),
    "not_random": _Limit(
        later("Share acted on, and each column: as designed"),
        later("It is for experiments."),
        "share",
        _key("observed"),
    ),
    "duplicate_rows": _Limit(later("Test rows repeated: 2 points over chance"), _NO_SPLIT, "share", _key("share")),
    "group_overlap": _Limit(
        later("Test rows with a known identifier: 5%"),
        later("Groups are kept apart, or no identifier is seen."),
        "share",
        _key("share"),
    ),
    "time_ignored": _Limit(later("Dated rows are split by time"), later("No dated rows are split at random.")),
    "accuracy_misleads": _Limit(
        later("Accuracy over the commonest class: 5 points"), later("It is for classes."), "share", _accuracy_lead
    ),
    "overfit": _Limit(
        later("Better in training: by 0.1, or 0.4 of the error"),
        later("No fit has a figure on its training rows."),
        "ratio",
    ),
    "unstable": _Limit(
        later("Lead over its spread between folds: 1"),
        later("No model was chosen on folds."),
        "number",
        lambda m: m["lead"] / m["spread"] if m.get("spread") else None,
    ),
    "few_cases": _Limit(
        later("100 rows, 30 of a class, or 3 windows"),
        "",
        value=lambda m: next((m[k] for k in ("windows", "rarest_rows", "rows") if m.get(k) is not None), None),
    ),
    "score_inverted": _Limit(later("Lowest AUC: 0.45"), later("No option gives scores for classes."), "ratio"),
    "calibration": _Limit(
        later("Mean gap: 5 points, or a fifth of a rare class"),
        later("There are no probabilities, or the recorded rates are not the real ones."),
        "share",
        _key("gap"),
    ),
    "drift": _Limit(
        later("Stability index: 0.1"),
        later("There are no earlier rows to compare with."),
        "ratio",
        _most("columns", "psi"),
    ),
    "segment_burden": _Limit(
        later("Groups that bear a quarter more: none"), later("No segment has groups whose errors can be compared.")
    ),
    "cost_sensitive": _Limit(later("Scenarios that change the advice: none"), later("No scenario is given.")),
    "money_left": _Limit(
        later("Saving from deciding by gain: none"),
        later("No threshold on a score meets costs that vary by row."),
        "cost",
        _key("saving"),
    ),
    "hindsight": _Limit(
        later("Models, if picked on the test rows: 1"), later("There is no challenger."), value=_key("models")
    ),
    "test_reused": _Limit(
        later("Earlier builds with other choices: none"), later("This is the first build."), value=_key("builds")
    ),
    "rows_dropped": _Limit(later("Rows left out: none"), "", value=_key("rows")),
    "labels_late": _Limit(
        later("Newest outcomes missing: twice the older ones"),
        later("No dated row lacks its outcome."),
        "share",
        _key("share"),
    ),
    "no_costs": _Limit(later("Costs are given"), ""),
}


def against_its_limit(code: FindingCode, finding: Finding, study: Study, say: Voice) -> tuple[str | None, str]:
    """Its value, and its limit or the reason why it does not apply."""
    own = _LIMITS[code]
    if finding.status == "not_applicable":
        return None, say(own.needs)
    value = own.value(finding.measured) if finding.value is None else finding.value
    if value is None:
        return None, say(own.limit)
    shown = (
        say.total(value, significant=2)
        if own.style == "cost"
        else written(value, own.style, decimals(own.style, [value]), say)
    )
    return shown, say(own.limit)
