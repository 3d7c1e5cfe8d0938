"""Words that the pages about predicted numbers share: which options they compare, errors and safety margins."""

from report.language import Translator, decimal_places, join_sentences
from report.render.parts import numeric_value
from report.render.tables import column_decimal_places
from report.results import Metrics, NumberPolicy, Option, Study
from report.tasks.regression.cost_quantile import MEDIAN


def compared_options(study: Study) -> tuple[str, str] | None:
    """Return the judged option, and the one that the decision page compares its metrics with.

    Return None if no option was judged, or the advice rests on a recent decline, which the whole test would hide.
    """
    advice = study.advice
    judged = study.deciding_verdict.model
    if advice.action == "use_baseline":
        rival = advice.option
    elif advice.action == "adopt" and study.incumbent_id:
        rival = study.incumbent_id
    else:
        rival = advice.against
    if not judged or not rival or advice.since:
        return None
    return judged, rival


def label_with_use(name: str, study: Study, say: Translator) -> str:
    """Return an option's quoted label, with a remark if it is the incumbent."""
    if name == study.incumbent_id:
        return say("{option} (in use today)", option=say.quoted_label(name))
    return say.quoted_label(name)


def error_decimal_places(study: Study, value: float = 0) -> int:
    """Return the decimal places of the tables' MAE column, or more if `value` would lose its second digit."""
    column_places = column_decimal_places("number", [option.test.get("mae") for option in study.options.values()])
    return max(column_places, decimal_places(value, 2))


def format_quantity(value: float, study: Study, say: Translator) -> str:
    """Return an amount of the target with the digits that the tables give it, and its unit: "10.3 minutes"."""
    return with_target_unit(say.number(value, error_decimal_places(study, value)), study, say)


def with_target_unit(number: str, study: Study, say: Translator) -> str:
    """Return a number followed by the unit of the target, if the config names one."""
    return join_sentences(number, say.user_text(study.target_unit))


def title_with_target_unit(title: str, study: Study, say: Translator) -> str:
    """Return the title of a column or an axis, with the unit of the target in brackets if the config names one."""
    unit = say.user_text(study.target_unit)
    return f"{title} ({unit})" if unit else title


def format_signed(value: float, digits: int, say: Translator) -> str:
    """Return a number with a plus or a minus sign, unless it rounds to zero."""
    plus_sign = "+" if round(value, digits) > 0 else ""
    return plus_sign + say.number(value, digits)


def mean_absolute_error(option: Option) -> float | None:
    """Return an option's MAE on the test rows."""
    return numeric_value(option.test.get("mae"))


def safety_margin(option: Option) -> float | None:
    """Return the amount that an option's policy adds to each prediction, or None if it has no margin."""
    return option.policy.margin if isinstance(option.policy, NumberPolicy) else None


def intended_bias(option: Option) -> int:
    """Return 1 if the costs had an option fitted for a quantile above the median, −1 if below it, and otherwise 0."""
    if option.cost_quantile is None or option.cost_quantile == MEDIAN:
        return 0
    return 1 if option.cost_quantile > MEDIAN else -1


def constant_prediction(option: Option) -> float | None:
    """Return the number that a baseline always predicts, or None for an option whose predictions vary."""
    return option.policy.constant if isinstance(option.policy, NumberPolicy) else None


def page_costs_include_margins(study: Study) -> bool:
    """Return whether the costs on the decision page are those of the predictions with their safety margins.

    A regression's always are. A forecast's are only where the margins are what keeps its model from being adopted.
    """
    return study.margins_applied or study.deciding_verdict.because == "margin"


def page_metrics(option: Option, study: Study) -> Metrics:
    """Return the test metrics that go with the decision page's costs: with the safety margin if those include it."""
    return option.margin if option.margin and page_costs_include_margins(study) else option.test


def page_metric(name: str, metric: str, study: Study) -> float | None:
    """Return one of the `page_metrics` of the option `name`."""
    return numeric_value(page_metrics(study.options[name], study).get(metric))


def average_error_cell(option: Option, study: Study, say: Translator) -> dict[str, str]:
    """Return an option's MAE for the table of the decision page, by the title of its column."""
    mae = numeric_value(page_metrics(option, study).get("mae"))
    text = "–" if mae is None else say.number(mae, error_decimal_places(study, mae))
    title = say("Average miss with the margin") if page_costs_include_margins(study) else say("Average miss")
    return {title_with_target_unit(title, study, say): text}
