"""The two functions of the Python API: `report.build` and `report.evaluate`."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from report import pipeline
from report.build_result import DEFAULT_FORMATS, Build, parse_formats
from report.config.frames import is_dict_of_columns, with_target_column
from report.config.report import config_file_of
from report.config.source import frame_keys
from report.errors import InputError, prefix_errors
from report.load import UNSET, Config, drop_unset, load_config
from report.python_wording import SINGLE_STUDY, python_wording
from report.results.base import Language, Text
from report.runtime import hold_process_lock
from report.scratch import ScratchFolder
from report.starter.kind import infer_study_kind
from report.tasks.registry import STUDY_KINDS


class _NoteCollector:
    """A `Progress` that keeps the notes for the caller, since a library should neither print nor set up logging."""

    def __init__(self) -> None:
        self.notes: list[str] = []

    def step(self, description: str, done: int = 0, total: int = 0, *, seconds_left: float | None = None) -> None:
        pass

    def note(self, message: str) -> None:
        self.notes.append(message)


@hold_process_lock()
def build(
    config: Config | str | os.PathLike[str],
    *,
    output: str | os.PathLike[str] = "output",
    formats: str | Collection[str] = DEFAULT_FORMATS,
    jobs: int | None = None,
    cache: bool = True,
    dask: str | None = None,
    if_changed: bool = False,
    send: bool = False,
) -> Build:
    """Evaluate the models of a config and publish the report, as `model-report build` does.

    Parameters
    ----------
    config : Config, str or path-like
        The config, or the path of its TOML file.
    output : str or path-like, default="output"
        The archive. Each build gets a new folder, `<output>/<name of the report>/<build id>`.
    formats : str or collection of str, default=("html", "pdf", "xlsx")
        The documents to write, among "html", "pdf", "xlsx" and "md". A string may list several, as in "html,pdf".
        results.json is always written, and "json" asks for that alone.
    jobs : int, optional
        The number of fits to run at a time. By default every core is used, where that is quicker.
    cache : bool, default=True
        Whether to reuse the fits of earlier builds, and to keep new ones on disk.
    dask : str, optional
        The address of a Dask scheduler, on whose workers to fit the models and read long tables.
    if_changed : bool, default=False
        Whether to return the last build, and make no new one, if its data, config and code are the same.
    send : bool, default=False
        Whether to mail the report as the config's `mail` table says.

    Returns
    -------
    Build
        The published build. A gate that fails raises nothing, so check `Build.passed`.

    Raises
    ------
    InputError
        If the config, the data or an argument cannot be used.
    MailError
        If `send` is true and the mail did not reach everyone. The build is published all the same.

    See Also
    --------
    evaluate : Judge models on one table, without a config or an archive.

    Notes
    -----
    A build prints nothing. It changes the random seeds and matplotlib's settings while it runs, and restores them, so
    builds in several threads take turns. Use a process pool to build in parallel.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np, pandas as pd, report
    >>> risk, draw = np.random.default_rng(0).random((2, 1000))
    >>> study = {
    ...     "kind": "classification",
    ...     "data": pd.DataFrame({"risk": risk, "returned": draw < risk}),
    ...     "target": "returned",
    ...     "models": {"vendor": {"column": "risk"}},
    ...     "costs": {"false_positive": 10, "false_negative": 15},
    ... }
    >>> config = report.Config(name="orders", studies={"returns": study})
    >>> with tempfile.TemporaryDirectory() as archive:
    ...     built = report.build(config, output=archive, formats="json")
    ...     (built.folder / "results.json").is_file()
    True
    >>> built.advice.action, built.advice.option
    ('adopt', 'vendor')
    """
    if not isinstance(config, Config | str | os.PathLike):
        raise InputError(f"config is a {type(config).__name__}. Pass the path of a TOML file, or a report.Config.")
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise InputError(f"jobs is {jobs!r}. Pass 1 or more, or None to use every core where that is quicker.")
    if not isinstance(config, Config):
        config = load_config(Path(config))
    options = pipeline.BuildOptions(
        output=Path(output),
        formats=parse_formats(formats),
        jobs=jobs,
        cache=cache,
        dask=dask,
        if_changed=if_changed,
        send=send,
    )
    collector = _NoteCollector()
    with python_wording(has_config_file=config_file_of(config) is not None):
        built = pipeline.run(config, options, collector)
    frames = {name: study_config.data.frame for name, study_config in config.studies.items()}
    frame_indexes = {name: frame.index for name, frame in frames.items() if frame is not None}
    return replace(built, notes=tuple(collector.notes), _frame_indexes=frame_indexes)


@hold_process_lock()
def evaluate(
    frame: Any,
    target: Any,
    *,
    models: Mapping[str, Any] = UNSET,
    baselines: Mapping[str, Any] = UNSET,
    incumbent: str | None = UNSET,
    kind: Literal["classification", "regression", "forecast", "experiment"] | None = None,
    positive: str | float | bool | None = UNSET,
    costs: Mapping[str, Any] | None = UNSET,
    volume: Mapping[str, Any] | None = UNSET,
    limits: Mapping[str, Any] = UNSET,
    features: Sequence[str] | None = UNSET,
    exclude: Sequence[str] = UNSET,
    where: str | None = UNSET,
    validation: Mapping[str, Any] = UNSET,
    segments: Sequence[str] | Mapping[str, str] = UNSET,
    metrics: Mapping[str, Any] = UNSET,
    checks: Sequence[Any] = UNSET,
    exhibits: Sequence[Any] = UNSET,
    gates: Mapping[str, Any] | None = UNSET,
    title: Text | None = UNSET,
    language: Language = UNSET,
    currency: str = UNSET,
    seed: int = UNSET,
    output: str | os.PathLike[str] | None = None,
    formats: str | Collection[str] = (),
    jobs: int | None = None,
    cache: bool | None = None,
    dask: str | None = None,
    if_changed: bool = False,
    send: bool = False,
    **other_keys: Any,
) -> Build:
    """Find out whether a model is worth deploying on one table, at what threshold, and how sure that answer is.

    This builds a report with a single study, whose id is "study". The parameters from `models` to `seed` are the most
    used keys of docs/reference/config.md. One that is left unset has the default that it has in a config file.

    Parameters
    ----------
    frame : DataFrame, array-like, str or path-like
        The table: a pandas frame, an eager or lazy Polars frame, any other with Arrow's stream interface, a 2-D array,
        a list of rows, a dict of columns, or the path of a file. Columns without names are called x0, x1 and so on.
    target : str, array-like or dict
        The column to predict, or its values: an array, a list or a Series, with one for each row of `frame`. They go
        by position, and a pandas index that contradicts the frame's is an error. Without a name they are "target".
        For an event within some time, pass `{"event": "status", "duration": "days", "within": 365}`.
    models : dict
        The candidates, by id. Each is a scikit-learn estimator, or a dict such as `{"column": "score"}`. Estimators are
        copied. An unfitted one is fitted here, in folds. A fitted one is judged as it is, on its own columns unchanged,
        so pass rows that it has not seen.
    baselines : dict, optional
        What the models must beat besides the built-in baselines, in the same form as `models`.
    incumbent : str, optional
        The id of the baseline that is in use today.
    kind : {"classification", "regression", "forecast", "experiment"}, optional
        The kind of study. By default it is inferred from the other keys, then the estimators, then the target.
    positive : str, number or bool, optional
        The class to act on, where there are two. By default it is 1 or True.
    costs : dict, optional
        The price of each error, as a number or an expression: `{"false_positive": 5, "false_negative": 30}` for two
        classes, or `{"over": 1, "under": 4}` for a number. With two classes, `harm_ratio=9` says without money that a
        miss is as bad as nine false alarms, and by default the two classes weigh the same in total.
    volume : dict, optional
        The number of rows in real use, to which the saving is scaled, as in `{"count": 3000, "per": "day"}`.
    limits : dict, optional
        How many rows may be flagged or reviewed, as in `{"flagged": 0.3}`.
    features : list of str, optional
        The columns that fitted models see. By default these are all but the target, the predictions, identifiers, and
        the rows' time and group.
    exclude : list of str, optional
        The columns to leave out of the default features.
    where : str, optional
        An expression that selects the rows to keep, such as "amount > 0".
    validation : dict, optional
        How to split the rows, as in `{"test": 0.25, "folds": 5, "group": "customer"}`.
    segments : list of str or dict, optional
        The groups whose errors are shown apart: columns, or expressions by name, as in `{"young": "age < 25"}`.
    metrics : dict, optional
        Your own metrics by name, as in `{"f2": partial(fbeta_score, beta=2)}`. Each has scikit-learn's signature.
    checks : list of callable, optional
        Functions of the test rows that return None, or a `Problem` if they find one. See docs/guides/extensions.md.
    exhibits : list of callable, optional
        Functions of the test rows that return a matplotlib figure, a frame or text, which the report then shows.
    gates : dict, optional
        The conditions for `Build.passed`, as in `{"verdict": "adopt"}`. See docs/reference/gates-and-mail.md.
    title : str or dict, optional
        The title of the documents, or one for each language. By default it is the name of the target.
    language : str, default="en"
        The language of the documents: "en", "ca", "es", or any other for which `style` has `translations`.
    currency : str, default="EUR"
        The ISO 4217 code of the currency that the costs are in.
    seed : int, default=42
        The seed for splits and estimators.
    output : str or path-like, optional
        The folder to archive the build under. By default it is a temporary one, which is deleted with the result or,
        if it holds documents, when Python exits.
    formats : str or collection of str, default=()
        The documents to write at once, among "html", "pdf", "xlsx" and "md". `Build.render` can write them later.
    jobs : int, optional
        The number of fits to run at a time. By default every core is used, where that is quicker.
    cache : bool, optional
        Whether to keep fits on disk for later calls. A fit may hold training rows, so by default they are kept only
        if `output` is given.
    dask : str, optional
        The address of a Dask scheduler, on whose workers to fit the models and read long tables.
    if_changed : bool, default=False
        Whether to return the last build under `output` if its data, keys and code are the same.
    send : bool, default=False
        Whether to mail the report as the key `mail` says.
    **other_keys
        Any other key of a study or of a report, such as `period`, `scenarios`, `horizon` or `style`. `data` says how to
        read `frame`, as in `{"missing": [-999]}`. `forecasts` takes a backtest as a frame.

    Returns
    -------
    Build
        The result. A notebook shows it as the decision page, and `Build.render()` as the full report.

    Raises
    ------
    InputError
        If a key or the data cannot be used.
    MailError
        If `send` is true and the mail did not reach everyone.

    See Also
    --------
    build : Run a whole config, which may have several studies.

    Examples
    --------
    Judge a fitted model on rows that it has not seen:

    >>> import report
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(2000, n_features=5, weights=[0.8], flip_y=0.1, random_state=0)
    >>> model = LogisticRegression().fit(X[:1000], y[:1000])
    >>> built = report.evaluate(
    ...     X[1000:], y[1000:], models={"logistic": model}, costs={"false_positive": 5, "false_negative": 30}
    ... )
    >>> built.advice.action, built.advice.option
    ('adopt', 'logistic')
    >>> built.advice.saving.low > 0
    True
    """
    named_keys = drop_unset(
        models=models,
        baselines=baselines,
        incumbent=incumbent,
        positive=positive,
        costs=costs,
        volume=volume,
        limits=limits,
        features=features,
        exclude=exclude,
        where=where,
        validation=validation,
        segments=segments,
        metrics=metrics,
        checks=checks,
        exhibits=exhibits,
        gates=gates,
        title=title,
        language=language,
        currency=currency,
        seed=seed,
    )
    keys = named_keys | other_keys
    if cache is None:
        cache = output is not None
    scratch = None
    with python_wording(arguments=keys):
        config = _single_study_config(frame, target, kind, keys, is_temporary=output is None)
        if output is None:
            scratch = ScratchFolder(until_exit=bool(parse_formats(formats)))
            output = scratch.path
        built = build(
            config, output=output, formats=formats, jobs=jobs, cache=cache, dask=dask, if_changed=if_changed, send=send
        )
    return replace(built, _scratch=scratch)


def _single_study_config(
    frame: Any, target: Any, kind: str | None, keys: Mapping[str, Any], *, is_temporary: bool
) -> Config:
    """Return the config that the arguments of `evaluate` stand for."""
    report_keys, study_keys = _split_keys(keys)
    source = _source_keys(frame, study_keys.pop("data", {}))
    # A dict names the columns of a target of counts, or of an event within some time.
    if not isinstance(target, str | Mapping):
        if "frame" not in source:
            raise InputError(
                "target: it is not the name of a column, and frame is a file or a query. "
                "Name the column, or read the table into a frame first."
            )
        with prefix_errors("target"):
            source["frame"], target = with_target_column(source["frame"], target)

    target_name = target.get("event") if isinstance(target, Mapping) else target
    report_keys.setdefault("title", target_name if isinstance(target_name, str) else None)
    study_keys = {"data": source, "target": target, "title": report_keys["title"]} | study_keys
    study_keys["kind"] = kind or infer_study_kind(study_keys)
    # `Build.apply` needs the model. It is a pickle, so a lasting archive gets it only on request.
    if is_temporary and study_keys["kind"] != "forecast":
        study_keys.setdefault("keep_model", True)
    return Config(**report_keys, studies={SINGLE_STUDY: study_keys})


def _source_keys(frame: Any, reading_keys: Any) -> dict[str, Any]:
    """Return the keys of the study's `data`, with a table that is in memory as a pandas frame."""
    if not isinstance(reading_keys, Mapping):
        raise InputError(
            'data takes only the keys that say how to read the table, as in {"missing": [-999]}. '
            "Pass the table itself as frame."
        )
    if isinstance(frame, str | os.PathLike):
        return {"path": frame, **reading_keys}
    is_source = isinstance(frame, Mapping) and not is_dict_of_columns(frame)
    source = {**(frame if is_source else {"frame": frame}), **reading_keys}
    if "frame" in source:
        with prefix_errors("frame"):
            source |= frame_keys(source["frame"])
    return source


def _split_keys(keys: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keys that belong to the report, and those that belong to its only study.

    A misspelt key goes where the nearest known one belongs, so that the error suggests that one.
    """
    report_fields = Config.model_fields.keys() - {"studies", "gates"}
    study_fields = {key for study_kind in STUDY_KINDS.values() for key in study_kind.config_class.model_fields}
    report_keys: dict[str, Any] = {}
    study_keys: dict[str, Any] = {}
    for key, value in keys.items():
        nearest = get_close_matches(key, report_fields | study_fields, n=1)
        belongs_to_report = bool(nearest) and nearest[0] in report_fields
        (report_keys if belongs_to_report else study_keys)[key] = value
    return report_keys, study_keys
