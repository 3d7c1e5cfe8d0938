"""The sentences of the findings about the rows and their split."""

from report.render.voice import Voice, later
from report.render.wording.findings_text import FindingText, worded
from report.results.findings import (
    Drift,
    DuplicateRows,
    FewCases,
    GroupOverlap,
    LabelsLate,
    PeriodsMissing,
    RowsDropped,
    ShiftedColumn,
    TargetLeak,
    TimeIgnored,
)
from report.results.study import Study

_MOST_NAMED = 3
# Changes that say more of a feature than its stability index does.
_MORE_EMPTY, _OTHER_MEDIAN = 0.1, 0.1
_LACKED = {
    "target": later("Without an outcome: {n}."),
    "prediction": later("Without a prediction: {n}."),
    "cost": later("Without a cost: {n}."),
    "time": later("Without a date: {n}."),
    "history": later("Without earlier history: {n}."),
}


@worded("target_leak", TargetLeak, later("Leak of the outcome"))
def target_leak(found: TargetLeak, study: Study, say: Voice) -> FindingText:
    sentences = []
    for item in found.features[:_MOST_NAMED]:
        values = {"column": say.quote(item.feature), "value": say.number(item.strength, 3)}
        if item.empty:
            sentences.append(say("Whether {column} is empty gives the outcome away (AUC {value}).", **values))
        elif study.classes:
            sentences.append(say("The column {column} alone gives the outcome away (AUC {value}).", **values))
        else:
            sentences.append(say("The column {column} alone gives the outcome away (R² {value}).", **values))
    if perfect := [item.option for item in found.perfect]:
        sentences.append(say("There is next to no error in the predictions of {models}.", models=say.names(perfect)))
    return FindingText(
        measured=" ".join(sentences),
        consequence=say(
            "This usually means that something is used that is only known after the outcome. It will not be there "
            "when the decision is made, so the figures are far better than real use would be."
        ),
        remedy=say(
            "Exclude every column that is filled in after the decision. If the result is genuine, give the reason "
            "in accept.target_leak."
        ),
        caveat=say("The data seems to give the answer away, so these figures cannot be trusted."),
    )


@worded("duplicate_rows", DuplicateRows, later("Repeated rows"))
def duplicate_rows(found: DuplicateRows, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say(
            "{share} of the test rows are identical to a development row. Chance would explain {chance}.",
            share=say.share(found.share),
            chance=say.share(found.by_chance),
        ),
        consequence=say("A model can remember those rows instead of predicting them, which flatters it."),
        remedy=say("Remove the copies, or keep them on one side with validation.group."),
        caveat=say("Part of the test repeats data that the model learnt from, so the result may be too good."),
    )


@worded("group_overlap", GroupOverlap, later("Same groups on both sides"))
def group_overlap(found: GroupOverlap, study: Study, say: Voice) -> FindingText:
    column = say.quote(found.column)
    return FindingText(
        measured=say(
            "In {share} of the test rows, the value of {column} also occurs among the development rows.",
            share=say.share(found.share),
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


@worded("time_ignored", TimeIgnored, later("Order in time"))
def time_ignored(found: TimeIgnored, study: Study, say: Voice) -> FindingText:
    columns = say.some(map(say.quote, found.columns), most=_MOST_NAMED)
    return FindingText(
        measured=say("The table has dates ({columns}), and the rows were split at random.", columns=columns),
        consequence=say(
            "Later rows helped with earlier ones. In real use only the past is known, and results tend to be worse."
        ),
        remedy=say("Set validation.time to the date of the decision, so that the test rows are the newest."),
        caveat=say("The test mixed past and future, so real results may be worse."),
    )


@worded("few_cases", FewCases, later("Size of the test"))
def few_cases(found: FewCases, study: Study, say: Voice) -> FindingText:
    if found.windows is not None:
        return FindingText(
            measured=say.plural("The test has {n} window.", "The test has {n} windows.", found.windows),
            consequence=say(
                "A saving has a range only with three windows, or more if they overlap, so none can be proven."
            ),
            remedy=say("Raise validation.test_windows, shorten the horizon, or add history."),
            caveat=say("The forecast was tested on too few periods to say how sure the result is."),
        )
    if found.rarest is None or found.rarest_rows is None:
        measured = say("The test has only {cases}.", cases=say.cases(found.rows))
    else:
        values = {"cases": say.cases(found.rows), "label": say.quote(found.rarest)}
        measured = say(
            "The test has {cases}, with only {n} in the class {label}.", n=say.count(found.rarest_rows), **values
        )
    return FindingText(
        measured=measured,
        consequence=say("A few cases more or less would move the figures a long way."),
        remedy=say('Set validation.test = "cross", which tests every row once, or collect more data.')
        if found.cross_helps
        else say("Collect more data."),
        caveat=say("The test is small, so the figures are rough."),
    )


@worded("drift", Drift, later("Change in the data"))
def drift(found: Drift, study: Study, say: Voice) -> FindingText:
    def named(item: ShiftedColumn) -> str:
        name = say.name(item.name) if item.role == "score" else say.quote(item.name or study.target)
        if item.before is not None and item.after is not None:
            return say(
                "{name} (from {before} to {after})",
                name=name,
                before=say.share(item.before),
                after=say.share(item.after),
            )
        own = (
            study.profile.get(item.name) if item.role == "feature" and found.between == study.profile_between else None
        )
        if own and own.before and own.after:
            old, new = own.before.median, own.after.median
            if abs(own.after.missing - own.before.missing) >= _MORE_EMPTY:
                shares = {"before": say.share(own.before.missing, 0), "after": say.share(own.after.missing, 0)}
                return say("{name} (from {before} to {after} empty)", name=name, **shares)
            if old is not None and new is not None and abs(new - old) > _OTHER_MEDIAN * abs(old):
                medians = {"before": say.number(old), "after": say.number(new)}
                return say("{name} (median from {before} to {after})", name=name, **medians)
        return say("{name} (stability index {value})", name=name, value=say.number(item.psi, 2))

    listed = [named(item) for item in found.columns]
    columns = say.some(listed + [""] * (found.count - len(listed)), most=_MOST_NAMED + 1)
    if found.between == "period":
        measured = say("The latest period differs from the earlier ones in {columns}.", columns=columns)
        caveat = say(
            "The latest period differs from the earlier ones in {columns}, so past results may not last.",
            columns=say.some(listed + [""] * (found.count - len(listed)), most=_MOST_NAMED),
        )
    else:
        measured = say("The test rows differ from the development rows in {columns}.", columns=columns)
        caveat = say("The data changed between learning and testing, and may change again.")
    return FindingText(
        measured=measured,
        consequence=say(
            "What was chosen on the earlier data may no longer be the best, and the figures may keep moving."
        ),
        remedy=say("Find out what changed. If it will last, train and tune again on recent data."),
        caveat=caveat,
    )


@worded("rows_dropped", RowsDropped, later("Rows left out"))
def rows_dropped(found: RowsDropped, study: Study, say: Voice) -> FindingText:
    values = {"n": say.count(found.rows), "share": say.share(found.share)}
    reasons = [say(_LACKED[lacked], n=say.count(count)) for lacked, count in study.rows.dropped_for.items()]
    measured = " ".join([say("Rows left out for every option: {n} ({share}).", **values), *reasons])
    if found.harder:
        times = say(
            "Those without a prediction are harder than the rest: other ways of deciding err {n} times as much there.",
            n=say.number(found.harder, 1),
        )
        return FindingText(
            measured=f"{measured} {times}",
            consequence=say("A model that answers only the easy rows looks better than it will be in use."),
            remedy=say("Give the model a fallback: the baseline that decides the rows on which it has no answer."),
            caveat=say("{share} of the data was left out, and it is the hard part, so the result flatters.", **values),
        )
    return FindingText(
        measured=measured,
        consequence=say("If those rows are unlike the rest, the figures do not describe them."),
        remedy=say("Fill in what they lack, or leave them out on purpose with where."),
        caveat=say("{share} of the data was incomplete and was left out.", share=values["share"]),
    )


@worded("labels_late", LabelsLate, later("Late outcomes"))
def labels_late(found: LabelsLate, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say(
            "The outcome is missing in {share} of the newest rows by {column}, against {older} of the older ones.",
            share=say.share(found.share),
            column=say.quote(found.column),
            older=say.share(found.older_share),
        ),
        consequence=say(
            "The recent outcomes that are known are the quick ones. They are not typical, and distort every figure."
        ),
        remedy=say("Set period.label_delay to the time that an outcome takes to be known."),
        caveat=say("Many recent outcomes are not known yet, which distorts the figures."),
    )


@worded("periods_missing", PeriodsMissing, later("Periods without a row"))
def periods_missing(found: PeriodsMissing, study: Study, say: Voice) -> FindingText:
    return FindingText(
        measured=say("{share} of the periods have no row.", share=say.share(found.share)),
        consequence=say(
            "If those are periods without sales, only the busy ones are scored, "
            "and any forecast that aims high looks good."
        ),
        remedy=say('Write missing = "zero" if nothing happened in them, or missing = "skip" if they are unknown.'),
        caveat=say("Many periods are absent from the data, so these figures cannot be trusted."),
    )
