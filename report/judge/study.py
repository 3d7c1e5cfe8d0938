"""One study's results, put together."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from report.config.model import Model
from report.config.report import Config, home
from report.config.study import Forecast, StudyKeys
from report.fit.local_code import digests
from report.fit.shuffle import Shuffled
from report.judge import forecast
from report.judge.errors import errors
from report.judge.figures import figures, in_view_of_findings
from report.judge.findings import findings
from report.judge.findings.evidence import Evidence
from report.judge.importance import importance
from report.judge.trial import Trial
from report.plan.evaluation import Evaluation
from report.results.option import Running
from report.results.study import Noun, Study, Volume


def judge(
    config: Config,
    asked: StudyKeys,
    evaluation: Evaluation,
    trial: Trial,
    shuffled: Shuffled | None,
    past: Sequence[Study],
) -> Study:
    terms, history = trial.terms, evaluation.history
    yearly = forecast.yearly_volume(trial, history) if history else None
    volume = Volume(**dict(asked.volume)) if asked.volume else yearly
    present = asked.presentation.present
    period = asked.periods
    about = {name: _about(name, model, evaluation) for name, model in asked.options.items()}
    if history:
        about |= {name: {"fallback_rows": history.fallback_rows} for name in ("seasonal", "seasonal_trend")}
    fields = figures(
        trial,
        about,
        volume=volume,
        profit=present == "profit",
        every=period.every if period else None,
        cost_sources=asked.cost_sources,
        training=evaluation.training,
    )
    if history and isinstance(asked, Forecast):
        fields["forecast"] = forecast.details(trial, asked, history, fields["models"] | fields["baselines"])
    units = {config.language if key == "*" else key: Noun(**dict(noun)) for key, noun in asked.unit.items()}
    study = Study(
        **fields,
        kind=terms.kind,
        title=asked.title,
        remarks=asked.remarks,
        data_origin=asked.data_origin,
        target=asked.target,
        unit=units,
        target_unit=asked.presentation.target_unit,
        classes=terms.classes,
        present=present,
        covers=evaluation.covers,
        rows=evaluation.counts,
        method=evaluation.method,
        importance=shuffled and importance(trial, shuffled),
        errors=None if terms.classes else errors(trial, history.names if history else []),
        test_rows_hash=evaluation.test_rows_hash,
        choices_hash=_choices_hash(config, asked, about),
    )
    found = findings(Evidence(study, evaluation, trial, past), asked.accept)
    return in_view_of_findings(study.model_copy(update={"findings": found}))


def _plain(value: Any) -> Any:
    """As strict JSON. An object stands as its type, since its `repr` may hold an address or a secret."""
    text = json.dumps(value, default=lambda item: type(item).__name__, skipkeys=True)
    return json.loads(text, parse_constant=str)


def _about(name: str, model: Model, evaluation: Evaluation) -> dict[str, Any]:
    source = next(key for key in ("estimator", "column", "file", "rule") if getattr(model, key) is not None)
    origin = model.file.name if model.file else getattr(model, source)
    if isinstance(origin, dict):
        origin = ", ".join(origin.values())
    elif not isinstance(origin, str):
        origin = getattr(origin, "__name__", type(origin).__name__)
    running, predictions = model.running_cost, evaluation.predictions
    on_test_rows = predictions.terms.overhead(name) * len(predictions.test)
    return {
        "label": model.label,
        "source": "file" if name in evaluation.recipes and evaluation.recipes[name].fitted else source,
        "definition": origin,
        "params": _plain(model.params | evaluation.params.get(name, {})),
        "searched": list(model.search),
        "running": running and Running(**dict(running), on_test_rows=on_test_rows),
    }


def _choices_hash(config: Config, asked: StudyKeys, about: dict[str, dict[str, Any]]) -> str:
    """Of what the author chose. Costs and labels are left out: they are facts and wording."""
    models = {
        name: [about[name]["definition"], model.params, model.search, model.features, model.fixed, model.preprocess]
        for name, model in asked.options.items()
    }
    code = digests(home(config), [m.estimator for m in asked.options.values() if isinstance(m.estimator, str)])
    columns = asked.feature_choices()
    return hashlib.sha256(json.dumps(_plain([models, code, columns]), sort_keys=True).encode()).hexdigest()
