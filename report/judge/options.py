"""The figures of each model and baseline."""

from report.choose.choices import Choices, applied
from report.choose.limits import thinned_to_fit
from report.choose.rules import ledger
from report.judge.folds import by_fold
from report.judge.trial import Trial
from report.judge.verdict import within_limits
from report.results.base import Figure
from report.results.choices import Choice
from report.results.option import About, Option, Unanswered


def tuned_costs(trial: Trial) -> dict[str, float]:
    """Each option's cost on the rows that its policy was chosen on."""
    rows, terms, repeats = trial.predictions.tuning, trial.terms, trial.predictions.tuning_repeats
    return {name: ledger(rows, terms, name, policy).total / repeats for name, policy in trial.policies.items()}


def options(trial: Trial, tuned: dict[str, float]) -> dict[str, Option]:
    predictions, terms, volume, folds = trial.predictions, trial.terms, trial.setting.volume, by_fold(trial)
    tuned_rows = len(predictions.tuning) / predictions.tuning_repeats
    found = {}
    for name in [*trial.models, *trial.baselines]:
        per_row = trial.ledger(name).total / len(trial.test)
        rivals = trial.rivals(name) if name in (*terms.models, terms.incumbent, trial.retuned) else []
        found[name] = Option(
            **dict(trial.setting.about.get(name, About(source="builtin"))),
            **dict(trial.kind.scoring.option_details(trial, name)),
            output=terms.entries[name].output if name in terms.entries else "none",
            policy=trial.policies[name],
            outer_policies=[choice.policies[name] for choice in trial.choices.outer],
            fallback=_unanswered(trial, name),
            within_limits=(fits := within_limits(trial, name)),
            cost_within_limits=None if fits else _cost_within_limits(trial, name),
            cost_per_row=per_row,
            cost_at_volume=per_row * volume.count if volume else None,
            development_cost=tuned[name] / tuned_rows if len(predictions.development) else None,
            savings={rival: trial.saving(name, rival) for rival in rivals},
            margin_savings={
                rival: trial.saving(name, rival, with_margin=True) for rival in rivals if trial.has_margins
            },
            cv=folds.get(name, {}),
        )
    for name, policy in trial.choices.final.policies.items():
        if name not in found:
            found[name] = Option(
                **dict(trial.setting.about.get(name, About(source="builtin"))),
                test={"cost": Figure(value=None, reason="arm_missing")},
                output=terms.entries[name].output if name in terms.entries else "none",
                policy=policy,
                outer_policies=[choice.policies[name] for choice in trial.choices.outer],
                fallback=_unanswered(trial, name),
                cost_per_row=None,
            )
    return found


def _unanswered(trial: Trial, name: str) -> Unanswered | None:
    if (baseline := trial.terms.fallback(name)) is None:
        return None
    if (gaps := trial.terms.gaps(name, trial.test)) is None:
        return Unanswered(baseline=baseline, rows=0, share=0, cost=0)
    return Unanswered(baseline=baseline, rows=gaps.sum(), share=gaps.mean(), cost=trial.ledger(name).take(gaps).total)


def _cost_within_limits(trial: Trial, name: str) -> float:
    def fitting(choice: Choice) -> Choice:
        policy = thinned_to_fit(choice.policies[name], trial.ledger(name), trial.terms)
        return Choice(policies={name: policy})

    choices = Choices(fitting(trial.choices.final), tuple(map(fitting, trial.choices.outer)))
    return applied(trial.predictions, choices, name).total
