"""How far each option of an experiment moves the target's total, against giving the control to every row.

The outcomes are estimated and not counted, so they are worked back from an option's cost. An *improvement* is a change
in the direction that the costs favour, on the headline's scale.
"""

from report.language import N_, Translator, decimal_places
from report.results import Option, Study
from report.tasks.experiment.wording import idle_option
from report.tasks.regression.wording import title_with_target_unit, with_target_unit


def has_constant_prices(study: Study) -> bool:
    """Return whether the outcomes can be worked back from a cost, which takes the same prices for every row."""
    return bool(study.assumptions.costs["outcome"].mean) and not study.assumptions.expressions


def knows_improvements(study: Study) -> bool:
    """Return whether the options' costs reveal their improvements."""
    return idle_option(study) in study.options and has_constant_prices(study)


def improvement(option: Option, study: Study) -> float:
    """Return an option's improvement, rounded as the decision page prints it."""
    return round(_exact_improvement(option, study), _decimal_places(study))


def outcome_cell(option: Option, study: Study, say: Translator) -> dict[str, str]:
    """Return an option's improvement as one cell by its column title. It is empty if that is unknown."""
    # Without prices, the table's net gain is the improvement itself.
    if not say.has_prices or not knows_improvements(study):
        return {}
    amount = improvement(option, study)
    digits = _decimal_places(study)
    if not study.classes:
        message = N_("Rise in {target}") if _more_is_better(study) else N_("Fall in {target}")
        title = title_with_target_unit(say(message, target=say.quote(study.target)), study, say)
        return {title: say.number(amount, digits)}

    size = say.number(abs(amount), digits)
    if _more_is_better(study):
        return {say("Extra {positives}"): size if amount >= 0 else say("none ({n} fewer)", n=size)}
    return {say("{Positives} prevented"): size if amount >= 0 else say("none ({n} more)", n=size)}


def improvement_sentence(name: str, study: Study, say: Translator) -> str:
    """Return the sentence that states an option's improvement, which must be above 0."""
    amount = improvement(study.options[name], study)
    size = say.number(amount, _decimal_places(study))
    if study.classes:
        size = say.plural("{size} {positive}", "{size} {positives}", 1 if amount == 1 else 2, size=size)
    else:
        size = with_target_unit(size, study, say)

    if study.classes and _more_is_better(study):
        message = N_("{option} adds an estimated {amount}, compared with {baseline}.")
    elif study.classes:
        message = N_("{option} prevents an estimated {amount}, compared with {baseline}.")
    elif _more_is_better(study):
        message = N_("{option} raises {target} by an estimated {amount}, compared with {baseline}.")
    else:
        message = N_("{option} lowers {target} by an estimated {amount}, compared with {baseline}.")
    return say(
        message,
        option=say.quoted_label(name),
        baseline=say.quoted_label(idle_option(study)),
        target=say.quote(study.target),
        amount=say.with_headline_unit(size),
    )


def _more_is_better(study: Study) -> bool:
    return study.assumptions.costs["outcome"].mean < 0


def _decimal_places(study: Study) -> int:
    """Return the decimal places that give the largest improvement two significant digits."""
    largest = max(abs(_exact_improvement(option, study)) for option in study.options.values())
    return max(0, decimal_places(largest, 2))


def _exact_improvement(option: Option, study: Study) -> float:
    idle = study.options[idle_option(study)]
    saving = _cost_of_outcomes(idle, study) - _cost_of_outcomes(option, study)
    return saving / abs(study.assumptions.costs["outcome"].mean)


def _cost_of_outcomes(option: Option, study: Study) -> float:
    """Return an option's cost on the headline's scale, less that of its actions."""
    costs = study.assumptions.costs
    shares = {f"action.{arm}": share for arm, share in option.arms.items()} or {"action": option.zones["act"].share}
    action_cost_per_row = sum(share * costs[key].mean for key, share in shares.items() if key in costs)
    return ((option.cost_per_row or 0) - action_cost_per_row) * study.headline_rows
