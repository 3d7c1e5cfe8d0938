"""Checks on the split into test rows and development rows, which are the training and validation rows."""

from contextlib import suppress

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, PASSED, Check, Criterion, Evidence, FindingText, config_line
from report.dataset.groups import MIN_EXCESS_DUPLICATE_SHARE
from report.errors import InputError
from report.evaluation.base import Evaluation
from report.evaluation.selection import choose_policies_and_model
from report.evaluation.verdict import judge_option, settle_subject
from report.language import N_, Translator
from report.results import Finding, Study
from report.results.method import ValidationMethod
from report.stats.sampling_error import design_effect

_MIN_GROUP_DESIGN_EFFECT = 1.25
"""If groups inflate the variance of the mean outcome by this factor, a model gains by recognising them.

It is a judgement: a lower value would fail splits whose groups say little about the outcome."""


class DuplicateRows(Check):
    """Warns if more test rows are identical to a development row than chance explains.

    Features with few values repeat by chance, so `report.dataset.groups` counts the repeats and estimates that rate.
    """

    code = "duplicate_rows"
    title = N_("duplicate rows")
    limit = Criterion(
        N_(
            "The share of test rows that repeat a training row is {excess:points} percentage points more than chance "
            "explains."
        ),
        excess=MIN_EXCESS_DUPLICATE_SHARE,
    )
    value_notation = "share"
    consequence = N_(
        "A model can remember those rows instead of predicting them, so the test overstates how good it is."
    )
    remedy = N_("Remove the duplicates. Or remove validation.group, so that the split keeps identical rows together.")
    next_step = N_("Ask for the test to be repeated without the copies.")

    share: float
    """The share of the test rows that repeat a development row."""
    by_chance: float
    """The share that would do so by chance."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        repeats = evidence.fitted_study.profile.duplicates
        if repeats is None:
            return NOT_APPLICABLE
        check = cls(
            share=repeats.n_duplicates / repeats.n_test_rows, by_chance=repeats.n_by_chance / repeats.n_test_rows
        )
        return check.warn_if(repeats.is_beyond_chance)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(
            "{share} of the test rows are identical to a row of the training data. By chance, about {chance} would be.",
            share=say.share(self.share),
            chance=say.share(self.by_chance),
        )

    def describe_caveat(self, study: Study, say: Translator) -> str:
        return say(
            "{share} of the {units} tested are copies of ones that the model was trained on, so the result may be too "
            "good.",
            share=say.share(self.share),
        )

    @property
    def displayed_value(self) -> float | None:
        return max(self.share - self.by_chance, 0)


class GroupOverlap(Check):
    """Warns if the config's test expression puts the same groups, such as customers, on both sides of the split.

    It fails if a group's outcomes are also alike, since a model then gains by recognising the group. The limit is a
    judgement, which lets a few shared groups pass.
    """

    code = "group_overlap"
    title = N_("groups shared by training and test data")
    limit = Criterion(
        N_("At least {share:%} of the test rows belong to a group that is also in the training data."), share=0.05
    )
    value_notation = "share"
    value_field = "share"
    consequence = N_(
        "A model can recognise a group that it has seen, instead of learning what holds for new ones. The confidence "
        "intervals are also too narrow."
    )
    remedy = N_(
        "Remove the condition in validation.test and write {line}, which keeps each group on one side of the split."
    )
    next_step = N_("Ask for the test to be repeated without that overlap.")

    column: str
    """The column that identifies the groups."""
    share: float
    """The share of the test rows whose group also has development rows."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        method = evidence.study.method
        profile = evidence.fitted_study.profile
        if not method.group or profile.group_overlap is None or method.split != "expression":
            return NOT_APPLICABLE
        if _is_chronological(method):  # A later row of a known customer is what real use brings too.
            return NOT_APPLICABLE

        check = cls(column=method.group, share=profile.group_overlap)
        overlaps = profile.group_overlap >= cls.limit["share"]
        rows = profile.sample.rows
        if overlaps and design_effect(rows.truth, rows.group) >= _MIN_GROUP_DESIGN_EFFECT:
            trained_here = [name for name, recipe in evidence.fitted_study.recipes.items() if not recipe.fitted]
            return check.fail(trained_here)
        return check.warn_if(overlaps)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(
            "{share} of the {units} tested have the same {column} as one in the training data, so the model may do "
            "worse on new ones.",
            share=say.share(self.share),
            column=say.quote(self.column),
        )

    def describe_remedy(self, study: Study, say: Translator) -> str:
        return say(self.remedy, line=config_line("validation.group", self.column))


class TimeIgnored(Check):
    """Warns if the rows have dates, but a model was fitted on rows that are later than some of its test rows.

    If the split is by time and another column could be the time as well, the study is evaluated again with a split by
    that column. The check fails if this changes whether the model or the incumbent is proven to pay.
    """

    code = "time_ignored"
    title = N_("training on the future")
    limit = Criterion(
        N_("Some training rows are later than some test rows, or the verdict depends on which date orders them.")
    )
    consequence = N_(
        "The model has learnt from rows that are later than some of its test rows. In real use only the past is "
        "known, and results tend to be worse."
    )
    next_step = N_("Ask for a test on the newest {units}, with a model that is trained only on earlier ones.")

    columns: list[str]
    """The study's time column, followed by the competing one if there is one."""
    compete: bool = False
    """Whether the verdict depends on which of two time columns the rows are split by."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        method = evidence.study.method
        if not method.time:
            return NOT_APPLICABLE
        if method.split.endswith("time"):
            competing_column = _find_competing_time_column(evidence)
            if competing_column is None:
                return PASSED
            # The test rows themselves are in doubt, so this fails all the options of the config.
            return cls(columns=[method.time, competing_column], compete=True).fail(evidence.evaluation.spec.options)

        # Repeated rows are counted only if a model is fitted on development rows.
        fits_a_model = evidence.fitted_study.profile.duplicates is not None
        if not fits_a_model:
            return NOT_APPLICABLE
        if _is_chronological(method):
            return PASSED
        return cls(columns=[method.time]).warn_if(True)

    def describe(self, study: Study, say: Translator) -> FindingText:
        if not self.compete:
            return super().describe(study, say)
        time_column, competing_column = self.columns
        cause = say(
            "The data has two dates, {first} and {second}. Whether the model pays depends on which of them is used to "
            "pick the newest {units} for the test.",
            first=say.quote(time_column),
            second=say.quote(competing_column),
        )
        return FindingText(
            cause=cause,
            consequence=say("Only a split by the date of the decision tests a model as it will be used."),
            remedy=say(
                "Name the column that holds the date of the decision: write either {first} or {second}.",
                first=config_line("validation.time", time_column),
                second=config_line("validation.time", competing_column),
            ),
            caveat=cause,
            next_step=say("Ask the analyst to confirm that the test goes by the date of the decision."),
        )

    def describe_cause(self, study: Study, say: Translator) -> str:
        columns = say.short_list(map(say.quote, self.columns), max_items=MAX_NAMED)
        if study.method.split == "expression":
            return say(
                "The rows are dated by {columns}, but the condition {condition} does not pick the newest ones for the "
                "test.",
                columns=columns,
                condition=say.quote(study.method.expression or ""),
            )
        return say("The rows are dated by {columns}, but were split at random.", columns=columns)

    def describe_remedy(self, study: Study, say: Translator) -> str:
        line = config_line("validation.time", self.columns[0])
        if study.method.split in ("expression", "cross"):
            return say("Remove validation.test and write {line}, so that the newest rows are the test data.", line=line)
        return say("Write {line}, so that the newest rows are the test data.", line=line)

    def describe_caveat(self, study: Study, say: Translator) -> str:
        training_span = study.method.development_span
        test_span = study.method.test_span
        if training_span is None or test_span is None or not isinstance(test_span.first, str):
            return say(
                "The model was trained on {units} that came after some of those tested, so real results may be worse."
            )
        return say(
            "The model was trained on {units} up to {last} and tested on some from as early as {first}, so real "
            "results may be worse.",
            last=say.moment(training_span.last),
            first=say.moment(test_span.first),
        )


def _is_chronological(method: ValidationMethod) -> bool:
    """Return whether the rows have times, and no development row is later than a test row."""
    if method.development_span is None or method.test_span is None:
        return False
    return bool(method.development_span.last <= method.test_span.first)  # type: ignore[operator]


def _find_competing_time_column(evidence: Evidence) -> str | None:
    """Return the first other time column that would change a verdict if the rows were split by it, or None."""
    evaluation = evidence.evaluation
    for column, predict_again in evidence.fitted_study.reruns_by_time_column.items():
        with suppress(InputError):  # A column that gives no split does not compete.
            predictions = predict_again()
            other_evaluation = Evaluation(predictions, choose_policies_and_model(predictions), evaluation.context)
            if _adoption_verdicts(other_evaluation) != _adoption_verdicts(evaluation):
                return column
    return None


def _adoption_verdicts(evaluation: Evaluation) -> list[bool]:
    """Return whether the verdict is "adopt" for the chosen model, and then for the incumbent if there is one."""
    options: list[str | None] = [None]  # None stands for the chosen model.
    if evaluation.incumbent is not None:
        options.append(evaluation.incumbent)
    return [judge_option(settle_subject(evaluation), option).effective_outcome == "adopt" for option in options]


class FewCases(Check):
    """Warns if there are few test rows, in all or in the rarest class.

    The limits are rules of thumb. On 100 rows, a rate near one half has a 95% interval of about ten points either way.
    """

    code = "few_cases"
    title = N_("a test below the minimum size")
    limit = Criterion(
        N_("The test has fewer than {rows} rows, or fewer than {rarest} of one class."), rows=100, rarest=30
    )
    severity = "qualifies"

    rows: int
    """The number of test rows."""
    rarest: str | None = None
    """The label of the rarest class, if the options predict classes."""
    rarest_rows: int | None = None
    """The number of test rows of that class."""
    cross_helps: bool = False
    """Whether `test = "cross"` is a remedy: there are development rows to test too, and the split is not by time."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study = evidence.study
        class_sizes = evidence.class_sizes
        rarest = min(class_sizes, key=lambda label: class_sizes[label], default=None)
        n_rarest = None if rarest is None else class_sizes[rarest]
        check = cls(
            rows=study.rows.test,
            rarest=rarest,
            rarest_rows=n_rarest,
            cross_helps=study.rows.development > 0 and not study.method.split.endswith("time"),
        )
        has_few_rows = study.rows.test < cls.limit["rows"]
        has_small_class = n_rarest is not None and n_rarest < cls.limit["rarest"]
        return check.warn_if(has_few_rows or has_small_class)

    def describe(self, study: Study, say: Translator) -> FindingText:
        cases = say.row_count(self.rows)
        if self.rarest is None or self.rarest_rows is None:
            cause = say("The test has only {cases}, so the figures are rough.", cases=cases)
        else:
            cause = say(
                "The test has {cases}, and {target} is {label} in only {n} of them, so the figures are rough.",
                cases=cases,
                target=say.quote(study.target),
                label=say.quote(self.rarest),
                n=say.count(self.rarest_rows),
            )
        if self.cross_helps:
            remedy = say('Write validation.test = "cross", which tests every row once, or collect more data.')
        else:
            remedy = say("Collect more data.")
        return FindingText(
            cause=cause,
            consequence=say("A different outcome in just a few rows would change the results a great deal."),
            remedy=remedy,
            caveat=cause,
        )

    @property
    def displayed_value(self) -> float | None:
        return self.rows if self.rarest_rows is None else self.rarest_rows
