"""Checks on the rows, and on how they were split."""

from report.checks.base import MOST_NAMED, NOT_APPLICABLE, PASSED, Check, Checks, Criterion, Evidence, FindingText
from report.measure.evidence import LEVEL, higher_rate
from report.results import Finding, Study
from report.words import Voice, later

# Features that go together repeat more often than shuffled ones do, with no row copied.
_TIMES_CHANCE = 3
_TIMES_THE_OLDER = 2


class LabelsLate(Check):
    code = "labels_late"
    title = later("Late outcomes")
    limit = Criterion(later("Newest outcomes missing: twice the older ones"))
    needs = later("No dated row lacks its outcome.")
    style = "share"
    shows = "share"
    consequence = later(
        "The recent outcomes that are known are the quick ones. They are not typical, and distort every figure."
    )
    remedy = later("Set period.label_delay to the time that an outcome takes to be known.")
    caveat = later("Many recent outcomes are not known yet, which distorts the figures.")

    column: str
    newest: int
    share: float
    older_share: float

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        late = evidence.evaluation.profile.lateness
        if late is None:
            return NOT_APPLICABLE
        older, older_missing = late.rows - late.newest, late.missing - late.newest_missing
        share, older_share = late.newest_missing / late.newest, older_missing / max(older, 1)
        raised = (
            late.newest_missing > older_missing
            and share >= _TIMES_THE_OLDER * older_share
            and higher_rate(late.newest_missing, late.newest, older_missing, older) < LEVEL
        )
        return cls(column=late.column, newest=late.newest, share=share, older_share=older_share).warns_if(raised)

    def cause(self, study: Study, say: Voice) -> str:
        return say(
            "The outcome is missing in {share} of the newest rows by {column}, against {older} of the older ones.",
            share=say.share(self.share),
            column=say.quote(self.column),
            older=say.share(self.older_share),
        )


class DuplicateRows(Check):
    code = "duplicate_rows"
    title = later("Repeated rows")
    limit = Criterion(later("Test rows repeated: {excess:points} points over chance"), excess=0.02)
    needs = later("Nothing is fitted, or no rows are for development.")
    style = "share"
    shows = "share"
    consequence = later("A model can remember those rows instead of predicting them, which flatters it.")
    remedy = later("Remove the copies, or keep them on one side with validation.group.")
    caveat = later("Part of the test repeats data that the model learnt from, so the result may be too good.")

    share: float
    by_chance: float

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        repeats = evidence.evaluation.profile.repeats
        if repeats is None:
            return NOT_APPLICABLE
        excess = (repeats.repeated - repeats.by_chance) / repeats.rows
        raised = excess >= cls.limit["excess"] and repeats.repeated > _TIMES_CHANCE * (repeats.by_chance + 1)
        return cls(share=repeats.repeated / repeats.rows, by_chance=repeats.by_chance / repeats.rows).warns_if(raised)

    def cause(self, study: Study, say: Voice) -> str:
        return say(
            "{share} of the test rows are identical to a development row. Chance would explain {chance}.",
            share=say.share(self.share),
            chance=say.share(self.by_chance),
        )


class GroupOverlap(Check):
    code = "group_overlap"
    title = later("Same groups on both sides")
    limit = Criterion(later("Test rows with a known identifier: {share:%}"), share=0.05)
    needs = later("Groups are kept apart, or no identifier is seen.")
    style = "share"
    shows = "share"

    column: str
    share: float

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        overlaps = evidence.evaluation.profile.overlaps
        if evidence.study.method.group or not overlaps:
            return NOT_APPLICABLE
        column = max(overlaps, key=overlaps.__getitem__)
        return cls(column=column, share=overlaps[column]).warns_if(overlaps[column] >= cls.limit["share"])

    def tell(self, study: Study, say: Voice) -> FindingText:
        column = say.quote(self.column)
        return FindingText(
            measured=say(
                "In {share} of the test rows, the value of {column} also occurs among the development rows.",
                share=say.share(self.share),
                column=column,
            ),
            consequence=say(
                "A model may recognise who it has already seen, and the ranges are narrower than they should be."
            ),
            remedy=say("Set validation.group to {column}, so that each value stays on one side.", column=column),
            caveat=say(
                "The model was tested on values of {column} that it already knew, so it may do worse on new ones.",
                column=column,
            ),
        )


class TimeIgnored(Check):
    code = "time_ignored"
    title = later("Order in time")
    limit = Criterion(later("Dated rows are split by time"))
    needs = later("No dated rows are split at random.")
    consequence = later(
        "Later rows helped with earlier ones. In real use only the past is known, and results tend to be worse."
    )
    remedy = later("Set validation.time to the date of the decision, so that the test rows are the newest.")
    caveat = later("The test mixed past and future, so real results may be worse.")

    columns: list[str]

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study, dates = evidence.study, evidence.evaluation.profile.dates
        if study.method.time:
            return PASSED
        if not dates or study.method.split in ("all", "expression"):
            return NOT_APPLICABLE
        return cls(columns=dates[:10]).warns_if(True)

    def cause(self, study: Study, say: Voice) -> str:
        columns = say.some(map(say.quote, self.columns), most=MOST_NAMED)
        return say("The table has dates ({columns}), and the rows were split at random.", columns=columns)


class FewCases(Check):
    code = "few_cases"
    title = later("Size of the test")
    limit = Criterion(later("{rows} rows, and {rarest} of a class"), rows=100, rarest=30)
    weight = "qualifies"

    rows: int
    rarest: str | None = None
    rarest_rows: int | None = None
    cross_helps: bool = False

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study = evidence.study
        sizes = evidence.class_sizes
        rarest = min(sizes, key=sizes.__getitem__, default=None)
        return cls(
            rows=study.rows.test,
            rarest=rarest,
            rarest_rows=None if rarest is None else sizes[rarest],
            cross_helps=study.rows.development > 0 and not study.method.time,
        ).warns_if(study.rows.test < cls.limit["rows"] or (rarest is not None and sizes[rarest] < cls.limit["rarest"]))

    def tell(self, study: Study, say: Voice) -> FindingText:
        if self.rarest is None or self.rarest_rows is None:
            measured = say("The test has only {cases}.", cases=say.cases(self.rows))
        else:
            values = {"cases": say.cases(self.rows), "label": say.quote(self.rarest)}
            measured = say(
                "The test has {cases}, with only {n} in the class {label}.", n=say.count(self.rarest_rows), **values
            )
        return FindingText(
            measured=measured,
            consequence=say("A few cases more or less would move the figures a long way."),
            remedy=say('Set validation.test = "cross", which tests every row once, or collect more data.')
            if self.cross_helps
            else say("Collect more data."),
            caveat=say("The test is small, so the figures are rough."),
        )

    @property
    def shown(self) -> float | None:
        return self.rows if self.rarest_rows is None else self.rarest_rows


CHECKS = Checks((FewCases, TimeIgnored, GroupOverlap, DuplicateRows, LabelsLate))
