"""The judged model's cost as a multiple of the incumbent's, which the gate `challenger.cost_ratio` reads."""

from report.results import Estimate, Study

# Without rounding, 102 over 100 could come out just above 1.02.
_DECIMAL_PLACES = 12


def challenger_cost_ratio(study: Study) -> Estimate:
    """Return the judged model's cost over the incumbent's, on the test rows and with running costs.

    It is worked out as 1 + extra cost / |incumbent's cost|, so that above 1 still means worse where the costs are
    negative, as earnings are. The interval is that of the paired saving, on the same scale.

    Beside an incumbent that costs nothing, the ratio is 1 for a model that costs nothing too, 0 for one that earns, and
    undefined for a costlier one.
    """
    if study.verdict.model is None or study.incumbent_id is None:
        return Estimate(value=None)
    challenger = study.options[study.verdict.model]
    saving = challenger.savings.get(study.incumbent_id)
    if saving is None:  # An experiment cannot price one of the two.
        return Estimate(value=None)

    incumbent_cost = study.options[study.incumbent_id].full_cost
    extra_cost = challenger.full_cost - incumbent_cost
    if not incumbent_cost:
        if extra_cost > 0:
            return Estimate(value=None)
        return Estimate(value=0 if extra_cost else 1)

    # The saving leaves out running costs, so it lends only the width of its interval.
    extra_cost_with_interval = saving.negate().plus(saving.number + extra_cost)
    ratio = extra_cost_with_interval.times(1 / abs(incumbent_cost)).plus(1)
    return ratio.replace(value=round(ratio.number, _DECIMAL_PLACES))
