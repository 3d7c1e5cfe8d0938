"""The titles of a report and its studies, and the lines under them."""

from report.language import Translator, one_line
from report.results import Results, Study


def join_with_dots(*phrases: str | None) -> str:
    """Return the phrases that are not empty, with a middle dot between them."""
    return " · ".join(phrase for phrase in phrases if phrase)


def report_title(results: Results, say: Translator) -> str:
    """Return the report's title. Without one in the config, a report of one study takes that study's."""
    title = results.title
    if not title and len(results.studies) == 1:
        (study,) = results.studies.values()
        title = study.title
    return one_line(say.user_text(title)) or say("Model evaluation: {name}", name=results.name)


def study_title(study_id: str, study: Study, say: Translator) -> str:
    """Return the study's title, or its id if it has none."""
    return one_line(say.user_text(study.title)) or study_id


def build_stamp(results: Results, say: Translator) -> str:
    """Return the date and the id of the build, on one line."""
    return say("{date} · Build {build}", date=say.long_date(results.built.date()), build=results.build)


def byline(results: Results, say: Translator) -> str:
    """Return the line under a summary's title: the organisation, the build's stamp and the confidentiality mark."""
    organisation = one_line(say.user_text(results.style.organisation))
    confidentiality = one_line(say.user_text(results.style.confidentiality))
    return join_with_dots(organisation, build_stamp(results, say), confidentiality)


def describe_coverage(study: Study, say: Translator) -> str:
    """Return a line that says how many rows the study was tested on, from which dates, and how they were grouped."""
    method = study.method
    cases = say.row_count(study.rows.n_test_cases)
    if study.rows.cases:
        cases = say("{n} rows that stand for {cases}", n=say.count(study.rows.test), cases=cases)

    is_split_by_time = method.split.endswith(("time", "windows"))
    if is_split_by_time and method.test_span and isinstance(method.test_span.first, str):
        phrases = [say("Tested on the latest {cases}: {span}", cases=cases, span=say.span(method.test_span))]
    else:
        phrases = [say("Tested on {cases}", cases=cases), _describe_data_span(study, say)]
    if method.splits_by("group"):
        phrases.append(say("{Units} with the same {column} were kept together", column=say.quote(method.group or "")))
    return join_with_dots(*phrases)


def _describe_data_span(study: Study, say: Translator) -> str:
    if not study.covers:
        return ""
    # Dates are held as text, and numbered periods as numbers.
    if isinstance(study.covers.first, str):
        return say("Data: {span}", span=say.span(study.covers))
    return say("Data: periods {span}", span=say.span(study.covers))
