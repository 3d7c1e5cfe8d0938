"""How the options were tested, in a few sentences for the decision page."""

from report.language import Translator
from report.render.wording.split_evidence import describe_inferred_split
from report.render.wording.time_to_event import describe_horizon
from report.results import Study, TimeSpan


def describe_testing(study: Study, say: Translator) -> list[str]:
    """Return the task's own sentences or else those for a table of past rows, and which rows still lack an outcome."""
    sentences = say.presenter.test_sentences(study, say) or describe_test_rows(study, say)
    sentences = [*sentences, *describe_horizon(study, say)]
    if study.rows.pending and study.covers and say.task.has_independent_rows:
        sentences.append(
            say(
                "The outcomes are known up to {date}. The {cases} since then are not part of the test.",
                date=say.moment(study.covers.last),
                cases=say.row_count(study.rows.pending),
            )
        )
    return [sentence for sentence in sentences if sentence]


def describe_test_rows(study: Study, say: Translator) -> list[str | None]:
    """Return which past rows the options were compared on, what was kept from them, and which count as related."""
    sentences = [_which_rows(study, say), _what_was_kept_apart(study, say), _which_rows_are_related(study, say)]
    return [*sentences, describe_inferred_split(study.method, say)]


def _dates(span: TimeSpan | None, say: Translator) -> str | None:
    """Return a span of dates as text, or None if there is none. Numbered periods are held as numbers."""
    return say.span(span) if span and isinstance(span.first, str) else None


def _which_rows(study: Study, say: Translator) -> str:
    method = study.method
    cases = say.row_count(study.rows.n_test_cases)
    if study.rows.cases:
        return say(
            "The options were compared on {n} rows of past data, which stand for {cases}.",
            n=say.count(study.rows.test),
            cases=cases,
        )
    is_by_time = method.split.endswith("time")
    dates = _dates(method.test_span if is_by_time else method.test_span or study.covers, say)
    if is_by_time and dates:
        return say("The options were compared on the latest {cases} ({dates}).", cases=cases, dates=dates)
    if is_by_time:
        return say("The options were compared on the latest {cases}.", cases=cases)
    if dates:
        return say("The options were compared on {cases} from the past ({dates}).", cases=cases, dates=dates)
    return say("The options were compared on {cases} from the past.", cases=cases)


def _is_fitted_here(study: Study) -> bool:
    judged = study.options.get(study.deciding_verdict.model or "")
    return judged is not None and judged.source == "estimator"


def _what_was_kept_apart(study: Study, say: Translator) -> str | None:
    """Return that the judged model was not trained on the test rows, or that its rule was not chosen on them."""
    if study.advice.action == "mend":
        return None
    if not _is_fitted_here(study):
        judged = study.options.get(study.deciding_verdict.model or "")
        if study.method.split == "cross" and judged is not None and judged.policy.origin == "tuned":
            return say("Each {unit} was decided by a rule that was chosen on other {units}.")
        return None
    if study.method.split == "cross":
        return say("Each was decided by a model that was trained on other {units}.")
    if study.method.split.endswith("time"):
        return say("The model was trained on earlier {units} only.")
    return say("The model was trained on other {units}.")


def _which_rows_are_related(study: Study, say: Translator) -> str | None:
    method = study.method
    if method.folds_by_group and _is_fitted_here(study):
        return say("No {column} was used to test a model that was trained on it.", column=say.quote(method.group or ""))
    if method.splits_by("group") and _is_fitted_here(study):
        return say("No {column} was in both the training and the test.", column=say.quote(method.group or ""))
    if method.group:
        return say(
            "{Units} with the same {column} may be alike, so we widened the range.", column=say.quote(method.group)
        )
    if method.time or method.events or study.every:
        return None
    return say("We assume that the {units} have nothing to do with each other.")
