"""Faults that lie between a study's keys."""

from collections.abc import Iterator

from report.config.study import AnyStudy, Classification, Forecast, TableStudy
from report.errors import suggestion

RESERVED = {
    "classification": ("flag_none", "flag_all", "review_all", "blind"),
    "regression": ("mean", "median"),
    "forecast": ("last", "mean", "recent_mean", "drift", "seasonal", "seasonal_trend"),
}


def key_of(study: AnyStudy, option: str) -> str:
    """Where an option stands in its study's config."""
    return f"{'models' if option in study.models else 'baselines'}.{option}"


def faults(study: AnyStudy) -> Iterator[str]:
    """Each starts with its key, relative to the study."""
    if not study.models and study.incumbent is None:
        yield 'models: there is none. Add one, such as models.logistic = { estimator = "..." } or { column = "score" }.'
    if study.incumbent is not None and study.incumbent not in study.baselines:
        remedy = suggestion(study.incumbent, study.baselines) if study.baselines else "Define it under baselines."
        yield f"incumbent: {study.incumbent!r} is not among this study's baselines. {remedy}"
    if isinstance(study, TableStudy) and study.features is not None and study.exclude:
        yield "exclude: give features or exclude, not both."
    for name in study.models.keys() & study.baselines.keys():
        yield f"baselines.{name}: a model has the same id. Rename one."
    for name, model in study.options.items():
        key = key_of(study, name)
        if name in RESERVED[study.kind] or (study.kind == "classification" and name.startswith("always_")):
            yield f"{key}: this id belongs to a built-in baseline. Rename it."
        if model.running_cost and not (study.volume and study.costs):
            yield f"{key}.running_cost: it is set against the saving at a volume. Add volume and costs."
        if study.kind != "classification" and (model.fixed or isinstance(model.column, dict)):
            yield f"{key}: a predicted number is one column, with no threshold or band. Remove them."
    if isinstance(study, Classification):
        yield from _classification_faults(study)
    if isinstance(study, Forecast) and study.forecasts and study.validation.align == "series" and not study.series:
        yield 'validation.align: "series" needs series, the columns that tell the series apart.'


def _classification_faults(study: Classification) -> Iterator[str]:
    has_review = study.costs is not None and study.costs.review is not None
    for name, model in study.options.items():
        if model.band and model.band[0] < model.band[1] and not has_review:
            yield f"{key_of(study, name)}.band: reviews have no price. Add costs.review, or give one threshold."
    for key in ("flagged", "reviewed"):
        limit = getattr(study.limits, key)
        if limit and limit.rate and not study.volume:
            yield f'limits.{key}: a count needs the volume. Add one, such as volume = {{ count = 3000, per = "day" }}.'
    if study.limits.reviewed and not has_review:
        yield "limits.reviewed: reviews have no price, so nothing is reviewed. Add costs.review, or limit flagged."
    if study.present == "profit" and not study.costs:
        yield 'present: "profit" needs costs. Add them.'
