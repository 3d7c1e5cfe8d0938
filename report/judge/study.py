"""One study's results, put together."""

from collections.abc import Sequence

from report.config.report import Config
from report.config.study import StudyKeys
from report.fit.shuffle import Shuffled
from report.judge.about import about, choices_hash
from report.judge.figures import figures, in_view_of_findings, with_kept
from report.judge.findings import OF_THE_SUBJECT, findings
from report.judge.findings.drift import between_of, with_shifts
from report.judge.findings.evidence import Evidence
from report.judge.importance import importance
from report.judge.setting import METHODS, Setting
from report.judge.trial import Trial
from report.plan.evaluation import Evaluation
from report.results.study import Noun, Study, Volume


def _looks_again(asked: StudyKeys, evaluation: Evaluation, past: Sequence[Study]) -> bool:
    """Whether the question is one that a schedule asks again and again, of more rows each time."""
    test = evaluation.predictions.test
    if test.window is not None:
        return False
    grew = any(old.rows.test < len(test) and old.method.split == evaluation.method.split for old in past)
    return bool(asked.periods or (asked.incumbent and test.time is not None) or grew)


def setting_of(asked: StudyKeys, evaluation: Evaluation, past: Sequence[Study] = ()) -> Setting:
    return Setting(
        methods=METHODS,
        about=about(asked, evaluation),
        volume=Volume(count=asked.volume.count, per=asked.volume.per) if asked.volume else evaluation.volume,
        present=asked.presentation.present,
        every=asked.periods.every if asked.periods else None,
        repeated_looks=_looks_again(asked, evaluation, past),
        cost_sources=asked.cost_sources,
        forecast=evaluation.forecast,
        series_names=evaluation.series_names,
        training=evaluation.training,
    )


def judge(
    config: Config,
    asked: StudyKeys,
    evaluation: Evaluation,
    trial: Trial,
    shuffled: Shuffled | None,
    past: Sequence[Study],
) -> Study:
    study = Study(
        **dict(figures(trial)),
        title=asked.title,
        remarks=asked.remarks,
        data_origin=asked.data_origin,
        target=asked.target,
        unit={config.language if key == "*" else key: Noun(**dict(noun)) for key, noun in asked.unit.items()},
        target_unit=asked.presentation.target_unit,
        actions=asked.presentation.actions,
        covers=evaluation.covers,
        rows=evaluation.counts,
        method=evaluation.method,
        importance=importance(trial, shuffled) if shuffled else None,
        profile=with_shifts(evaluation.profile),
        profile_between=between_of(evaluation.profile),
        test_rows_hash=evaluation.test_rows_hash,
        choices_hash=choices_hash(config, asked),
    )
    found = findings(Evidence(study.compared, evaluation, trial, past), asked.accept)
    study = in_view_of_findings(study.model_copy(update={"findings": found}))
    if not (trial.model and trial.incumbent) or study.verdict.standing == "adopt":
        return study
    study = with_kept(study, trial)
    assert study.kept
    own = findings(Evidence(study.as_advised, evaluation, trial.of_incumbent, past), asked.accept, OF_THE_SUBJECT)
    return study.model_copy(update={"kept": study.kept.model_copy(update={"findings": own})})
