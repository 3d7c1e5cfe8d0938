"""The method as applied: the rows, the folds, the options and the costs."""

from report.render.charts.palette import fills, on_curves
from report.render.parts import Column, Facts, ReportTable, Row, Section, Styled, Value, joined, section
from report.render.sections.common import policy_columns, policy_values, rivals
from report.render.sections.options import in_order
from report.render.voice import Voice, kind_of, later
from report.render.wording.assumptions import COST_NAMES, assumed
from report.render.wording.method import method_facts
from report.render.wording.metrics import METRICS, metric_column, metric_name
from report.results.option import Option
from report.results.study import Study

_SOURCES = {
    "estimator": later("Fitted here: {definition}"),
    "column": later("Scored elsewhere, in {definition}"),
    "file": later("Saved model, trained on unknown data: {definition}"),
    "rule": later("Rule: {definition}"),
}


def as_applied(study: Study, say: Voice) -> Section | None:
    return section(
        say("Method and assumptions"),
        Facts([*method_facts(study, say), (say("Assumptions"), assumed(study, say))]),
        _costs(study, say),
        _matrix(study, say),
        _definitions(study, say),
        _folds(study, say),
        _fold_costs(study, say),
        _every_fold(study, say),
    )


def _costs(study: Study, say: Voice) -> ReportTable | None:
    given = study.assumptions
    lines: dict[str, tuple[Value, str | None]] = {
        key: (Styled(cost.mean, "price"), cost.expression)
        for key, cost in given.costs.items()
        if cost.mean or key in given.cost_sources or not key.startswith("true_")
    }
    if not given.priced or not lines:
        return None
    lines |= {key: (Styled(share, "share"), None) for key, share in kind_of(study).telling.shares(study).items()}
    rows = [
        Row([say(COST_NAMES.get(key, key)), *line, say.text(given.cost_sources.get(key)) or say("not provided")])
        for key, line in lines.items()
    ]
    columns = [Column(say("Assumption")), Column(say("Value"), "number"), Column(say("Formula")), Column(say("Source"))]
    varies = any(cost.expression for cost in given.costs.values())
    note = say("A cost with a formula is shown at its mean over the test data.") if varies else ""
    return ReportTable(say("The costs and their sources"), columns, rows, note)


def _matrix(study: Study, say: Voice) -> ReportTable | None:
    given = study.assumptions
    if not given.priced or not given.matrix:
        return None
    rows = [Row([label, *(cost.mean for cost in row)]) for label, row in zip(study.classes, given.matrix, strict=True)]
    columns = [Column(say("True class")), *(Column(label, "price") for label in study.classes)]
    sources = "; ".join(map(say.text, given.cost_sources.values())) or say("not provided")
    note = joined(say("Columns are the predicted classes."), say("Source: {source}.", source=sources))
    return ReportTable(say("The cost of each decision"), columns, rows, note, most=len(rows) if len(rows) <= 8 else 0)


def _definition(option: Option, say: Voice) -> str:
    text = say(_SOURCES[option.source], definition=option.definition or "")
    params = ", ".join(f"{key}={value}{'*' * (key in option.searched)}" for key, value in option.params.items())
    text = f"{text} ({params})" if params else text
    if option.running:
        amount, per = say.amount(option.running.amount), option.running.per
        cost = say("{amount} per {unit}", amount=amount) if per == "row" else say.rate(amount, per)
        return f"{text}. {say('Running cost: {cost}.', cost=cost)}"
    return text


def _definitions(study: Study, say: Voice) -> ReportTable | None:
    colours, rows = fills(study), []
    for name in in_order(study):
        option = study.options[name]
        if option.source != "builtin":
            policy = option.policy if option.output in ("probability", "score") else None
            rows.append(
                Row([say.label(name), _definition(option, say), *policy_values(policy, study, say)], colours[name])
            )
    columns = [Column(say("Option")), Column(say("Definition")), *policy_columns(study, say)]
    note = say("* Picked by a search inside the folds.") if any(o.searched for o in study.options.values()) else ""
    return ReportTable(say("What each option is"), columns, rows, note) if rows else None


def _folds(study: Study, say: Voice) -> ReportTable | None:
    metric, colours, rows = kind_of(study).fold_metric, fills(study), []
    for name in in_order(study):
        option = study.options[name]
        if option.source != "builtin" and (cost := option.cv.get("cost")) and cost.mean is not None:
            quality = option.cv.get(metric)
            figures = [quality.mean, quality.std, quality.training] if quality else [None] * 3
            rows.append(Row([say.label(name), cost.mean, cost.std, *figures], colours[name], name == study.subject))
    style, title = metric_column(metric, say).style, metric_name(metric, say)
    columns = [Column(say("Option")), Column(say("Cost per {unit}"), "price"), Column(say("± sd"), "price")]
    columns += [
        Column(title, style),
        Column(say("± sd"), style),
        Column(say("{metric} in training", metric=title), style),
    ]
    note = say(
        "Mean and standard deviation over the folds of the development data. "
        "A model that does far better in training has learnt noise."
    )
    return ReportTable(say("Results across the folds"), columns, rows, note) if rows else None


def _fold_costs(study: Study, say: Voice) -> ReportTable | None:
    """Rolling windows have a table of their own."""
    colours, options = fills(study), study.options
    costs = {name: cost for name in in_order(study) if (cost := options[name].cv.get("cost")) and cost.folds}
    folds = max((len(cost.folds) for cost in costs.values()), default=0)
    if study.method.split == "windows" or not 2 <= folds <= 10:
        return None
    rows = [
        Row([say.label(name), *cost.folds, cost.mean, cost.std], colours[name], name == study.subject)
        for name, cost in costs.items()
        if name in (*rivals(study), *on_curves(study)) and len(cost.folds) == folds
    ]
    titles = [*(say("Fold {n}", n=i + 1) for i in range(folds)), say("Mean"), say("± sd")]
    columns = [Column(say("Option")), *(Column(title, "price") for title in titles)]
    return ReportTable(say("Cost per {unit} in each fold"), columns, rows, most=0)


def _every_fold(study: Study, say: Voice) -> ReportTable | None:
    lines = [(name, key, found) for name in in_order(study) for key, found in study.options[name].cv.items()]
    if not lines:
        return None
    most = max(len(found.folds) for _, _, found in lines)
    titles = [say("Mean"), say("± sd"), say("In training"), *(say("Fold {n}", n=i + 1) for i in range(most))]
    rows = []
    for name, key, found in lines:
        values = [found.mean, found.std, found.training, *found.folds, *[None] * (most - len(found.folds))]
        style = METRICS[key].style if key in METRICS else "number"
        label = metric_name("cost_per_row" if key == "cost" else key, say)
        rows.append(Row([say.label(name), label, *(Styled(value, style) for value in values)]))
    columns = [Column(say("Option")), Column(say("Metric")), *(Column(title, "number") for title in titles)]
    return ReportTable(say("Every fold"), columns, rows, most=0)
