"""The figures of each model and baseline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from report.choose.choices import RULES
from report.judge.folds import by_fold
from report.judge.kinds import KINDS
from report.judge.trial import Trial
from report.judge.verdict import within_limits
from report.measure.decisions import ClassLedger
from report.measure.prices import combine, two_class_shares
from report.predictions.table import Rows
from report.results.option import Option, Profit
from report.results.study import Volume


def tuned_costs(trial: Trial) -> dict[str, float]:
    """Each option's cost on the rows that its policy was chosen on."""
    rows, terms, ledger = trial.predictions.tuning, trial.terms, RULES[trial.terms.kind].ledger
    repeats = trial.predictions.tuning_repeats
    return {name: ledger(rows, terms, name, policy).total / repeats for name, policy in trial.policies.items()}


def options(
    trial: Trial,
    about: Mapping[str, Mapping[str, Any]],
    *,
    volume: Volume | None,
    profit: bool,
    training: Rows | None = None,
) -> dict[str, Option]:
    """`about` holds the fields that the predictions cannot tell, for the options that the config names."""
    predictions, terms, rows = trial.predictions, trial.terms, len(trial.test)
    folds, tuned = by_fold(trial, training), tuned_costs(trial)
    tuned_rows = len(predictions.tuning) / predictions.tuning_repeats
    found = {}
    for name in [*terms.models, *trial.baselines]:
        per_row = trial.ledger(name).total / rows
        rivals = trial.rivals(name) if name in terms.models or name == terms.incumbent else []
        fields = KINDS[terms.kind].details(trial, name)
        if volume and "zones" in fields:
            zones = fields["zones"].items()
            fields["zones"] = {k: zone.model_copy(update={"at_volume": zone.share * volume.count}) for k, zone in zones}
        found[name] = Option(
            **{"source": "builtin", **about.get(name, {}), **fields},
            output=terms.entries[name].output if name in terms.entries else "none",
            policy=trial.policies[name],
            outer_policies=[choice.policies[name] for choice in trial.choices.outer],
            within_limits=within_limits(trial, name),
            cost_per_row=per_row,
            cost_at_volume=per_row * volume.count if volume else None,
            development_cost=tuned[name] / tuned_rows if len(predictions.development) else None,
            savings={rival: trial.saving(name, rival) for rival in rivals},
            margin_savings={
                rival: trial.saving(name, rival, with_margin=True) for rival in rivals if trial.has_margins
            },
            cv=folds.get(name, {}),
            profit=_profit(trial, name, volume) if profit else None,
        )
    return found


def _profit(trial: Trial, name: str, volume: Volume | None) -> Profit:
    """Spend is what reviews and actions cost. Return is the losses that they avoid, and any gain."""
    ledger, sheet = trial.ledger(name), trial.terms.costs
    assert isinstance(ledger, ClassLedger)
    amounts = {key: trial.test.amount(amount) for key, amount in sheet.amounts.items()}
    outlays = {
        "review": amounts.get("review", 0.0),
        "false_positive": amounts["false_positive"] - amounts["true_negative"],
        "true_positive": amounts["true_positive"],
    }
    shares = two_class_shares(success_rate=sheet.success_rate, review_accuracy=sheet.review_accuracy)
    prices = combine(shares, {key: np.maximum(outlay, 0) for key, outlay in outlays.items()}, ledger.prices.weights)
    spend, gain = replace(ledger, prices=prices).total, trial.saving(name, "flag_none")
    at_volume = gain.number / len(ledger) * volume.count if volume else None
    return Profit(spend=spend, returned=gain.number + spend, gain=gain, gain_at_volume=at_volume)
