"""`Build`, which the Python API returns, and the rendering of an archived build's documents."""

import html
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from report.apply import archived, decide
from report.apply.output import name_kept_columns
from report.apply.tested_rows import read_tested_rows
from report.archive import integrity, layout, publish
from report.config.source import Source, frame_keys
from report.errors import InputError, prefix_errors, quote_names, suggest_name
from report.python_wording import python_wording
from report.render import documents
from report.render.summary import build_summary
from report.render.translations import choose_language
from report.results.base import Language
from report.results.flat_metrics import flatten_metrics
from report.results.report import Results
from report.results.verdict import Advice
from report.runtime import hold_process_lock
from report.scratch import ScratchFolder, ScratchFolderMixin
from report.tasks.registry import task_of

DEFAULT_FORMATS = ("html", "pdf", "xlsx")
_DOCUMENT_FORMATS = (*DEFAULT_FORMATS, "md")


@dataclass(frozen=True)
class Rendered(ScratchFolderMixin):
    """The documents that `Build.render` wrote. A notebook shows this object as the full report.

    Attributes
    ----------
    folder : Path
        The folder that holds the documents.
    """

    folder: Path
    _scratch: ScratchFolder | None = field(default=None, repr=False)

    def _repr_html_(self) -> str | None:
        file = self.folder / "report.html"
        if not file.is_file():
            return None
        # Without a base, a link to a section would load the notebook itself.
        page = file.read_text("utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 80vh; border: 0"
        return f'<iframe srcdoc="{html.escape(page)}" title="report" style="{style}"></iframe>'


@dataclass(frozen=True, repr=False)
class Build(ScratchFolderMixin):
    """One published run of a report, as `report.build` and `report.evaluate` return it.

    A notebook shows it as the decision page, and `print` as a short text. It can be pickled, and then takes the files
    of its temporary folder with it.

    Attributes
    ----------
    folder : Path
        The build's folder, which holds results.json, the predictions and the documents.
    results : Results
        Everything that the build computed, with the keys of results.json as attributes. See docs/reference/results.md.
    reused : bool
        Whether `if_changed` found nothing new, so that this is the last build and not a new one.
    notes : tuple of str
        What the command line would have printed on the way, such as an estimator's warnings.
    advice : Advice
        What to do, where the report has one study.
    passed : bool
        Whether every gate holds.
    metrics : dict of str to float
        The main numbers under flat keys, for an experiment tracker.
    markdown : str
        The text of summary.md.
    html, pdf, summary_pdf, xlsx : Path or None
        The path of each document, or None for a format that was not asked for.

    Examples
    --------
    >>> import numpy as np, pandas as pd, report
    >>> risk, draw = np.random.default_rng(0).random((2, 1000))
    >>> orders = pd.DataFrame({"risk": risk, "returned": draw < risk})
    >>> built = report.evaluate(orders, "returned", models={"vendor": {"column": "risk"}}, gates={"verdict": "adopt"})
    >>> built.advice.action, built.advice.option, built.passed
    ('adopt', 'vendor', True)
    >>> round(built.metrics["study.vendor.auc"], 1)
    0.8
    >>> list(built.results.studies)
    ['study']
    >>> built.pdf is None
    True
    """

    folder: Path
    results: Results
    reused: bool
    notes: tuple[str, ...] = ()
    _scratch: ScratchFolder | None = None
    """The temporary folder that `folder` lies in, if any. This reference keeps it from being deleted."""
    _frame_indexes: "dict[str, pd.Index[Any]]" = field(default_factory=dict, compare=False)
    """The index of each frame that a study read, by the study's id."""

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "Build":
        """Return a build that was published earlier, after checking the hashes of its results and documents.

        Parameters
        ----------
        folder : str or path-like
            The build's folder, such as "output/orders/latest".

        Returns
        -------
        Build
            The archived build, with its results in the current format.

        Raises
        ------
        ReportError
            If the folder is not that of a build, or the build was changed after it was published.

        Examples
        --------
        >>> import numpy as np, pandas as pd, report
        >>> risk, draw = np.random.default_rng(0).random((2, 1000))
        >>> orders = pd.DataFrame({"risk": risk, "returned": draw < risk})
        >>> built = report.evaluate(orders, "returned", models={"vendor": {"column": "risk"}})
        >>> report.Build.open(built.folder).advice.action
        'adopt'
        """
        build_folder = layout.resolve_build(Path(folder))
        _, results = integrity.open_build(build_folder)
        return cls(build_folder, results, reused=False)

    @property
    def advice(self) -> Advice:
        """The advice of the report's only study.

        Returns
        -------
        Advice
            Its `action` is "adopt", "keep", "retune", "use_baseline", "wait" or "mend" (fix the study first).
            `option` is the id of the model or baseline to decide new rows by, and `against` that of the baseline it is
            compared with. `saving` has a `value`, and an interval from `low` to `high`.

        Raises
        ------
        InputError
            If there are several studies. Read `results.studies[<id>].advice` instead.
        """
        studies = self.results.studies
        if len(studies) > 1:
            raise InputError(
                "the report has several studies, each with its own advice. "
                f"Read results.studies[<id>].advice, where <id> is one of {quote_names(studies)}."
            )
        return next(iter(studies.values())).advice

    @property
    def passed(self) -> bool:
        """Whether every gate holds. A gate is a condition that the config sets on the results; with none, True."""
        return all(gate.passed for gate in self.results.gates)

    @property
    def metrics(self) -> dict[str, float]:
        """The main numbers under flat keys, as `mlflow.log_metrics` takes them.

        Returns
        -------
        dict of str to float
            The keys are `passed`, `<study>.saving` with its `.low` and `.high`, and `<study>.<option>.<metric>` for
            each model's and baseline's metrics on the test rows. A number that is undefined is left out.
        """
        metrics = {"passed": float(self.passed)}
        for key, value in flatten_metrics(self.results):
            if value is None:
                continue
            while key in metrics:  # Two names may differ only in a character that a key cannot hold.
                key += "_"
            metrics[key] = float(value)
        return metrics

    @property
    def markdown(self) -> str:
        """The text of summary.md, for a pull request or a chat. It is there whichever formats were asked for."""
        return build_summary(self.results, task_of).markdown

    @property
    def html(self) -> Path | None:
        """The path of report.html, or None if the build was made without the format "html"."""
        return self._path_if_written("report.html")

    @property
    def pdf(self) -> Path | None:
        """The path of report.pdf, or None if the build was made without the format "pdf"."""
        return self._path_if_written("report.pdf")

    @property
    def summary_pdf(self) -> Path | None:
        """The path of summary.pdf, or None if the build was made without the format "pdf"."""
        return self._path_if_written("summary.pdf")

    @property
    def xlsx(self) -> Path | None:
        """The path of tables.xlsx, or None if the build was made without the format "xlsx"."""
        return self._path_if_written("tables.xlsx")

    @hold_process_lock()
    def render(
        self,
        output: str | os.PathLike[str] | None = None,
        *,
        formats: str | Collection[str] = "html",
        language: Language | None = None,
    ) -> Rendered:
        """Write the report's documents from its results, as `model-report render` does. Nothing is fitted again.

        Parameters
        ----------
        output : str or path-like, optional
            The folder to write in, which may not be inside a build. By default it is a temporary one, which is deleted
            when Python exits.
        formats : str or collection of str, default="html"
            The documents to write, among "html", "pdf", "xlsx" and "md".
        language : str, optional
            The language of the documents: "en", "ca", "es" or, by default, the build's own.

        Returns
        -------
        Rendered
            An object whose `folder` holds the documents. A notebook shows it as the full report.

        Raises
        ------
        InputError
            If `formats` names no document or an unknown one, or `output` is inside a build.

        Examples
        --------
        >>> import numpy as np, pandas as pd, report
        >>> risk, draw = np.random.default_rng(0).random((2, 1000))
        >>> orders = pd.DataFrame({"risk": risk, "returned": draw < risk})
        >>> built = report.evaluate(orders, "returned", models={"vendor": {"column": "risk"}})
        >>> rendered = built.render(formats="md", language="ca")
        >>> [file.name for file in rendered.folder.iterdir()]
        ['summary.md']
        """
        scratch = None
        if output is None:
            scratch = ScratchFolder(until_exit=True)
            output = scratch.path
        folder = Path(str(output))
        render_archived_build(self.folder, folder, formats=parse_formats(formats), language=language)
        return Rendered(folder, scratch)

    @hold_process_lock()
    @python_wording()
    def apply(
        self,
        frame: Any,
        *,
        study: str | None = None,
        option: str | None = None,
        keep: Sequence[str] = (),
        force: bool = False,
    ) -> pd.DataFrame:
        """Decide new rows by the policy that this build judged, as `model-report apply --trust` does.

        A policy turns a model's output into decisions, for example by a threshold, and keeps to the study's limits.

        Parameters
        ----------
        frame : DataFrame or array-like
            The new rows, in any form that `evaluate` takes but a path. They need no target. An array will do only if
            the build was made from one, and must have the same columns in the same order.
        study : str, optional
            The id of the study, where the report has several.
        option : str, optional
            The id of the model or baseline to decide by. By default it is `advice.option`.
        keep : str or list of str, default=()
            The columns of `frame` to copy into the result, such as an identifier.
        force : bool, default=False
            Whether to decide the rows even if they are very unlike those of the build.

        Returns
        -------
        pandas.DataFrame
            It has the index of `frame`, the columns in `keep`, `score`, `gain` where the policy goes by it, and
            `decision`. Its `attrs["notes"]` holds what the command would have printed.

        Raises
        ------
        InputError
            If a column is missing, the rows are unlike the build's, the study is a forecast, or the build did not keep
            the model.

        Notes
        -----
        A model that was fitted or loaded needs the key `keep_model`, which `evaluate` sets unless it has an `output`.
        The model is then loaded from a pickle in the build's folder, which can run code.

        Examples
        --------
        >>> import numpy as np, pandas as pd, report
        >>> risk, draw = np.random.default_rng(0).random((2, 1000))
        >>> orders = pd.DataFrame({"risk": risk, "returned": draw < risk})
        >>> built = report.evaluate(orders, "returned", models={"vendor": {"column": "risk"}})
        >>> built.apply(pd.DataFrame({"order": ["A1", "A2"], "risk": [0.1, 0.9]}), keep=["order"])
          order  score decision
        0    A1    0.1     pass
        1    A2    0.9      act
        """
        if isinstance(keep, str):
            keep = [keep]
        archived_study = archived.open_study(self.folder, study)
        with prefix_errors("frame"):
            source = Source(**frame_keys(frame))
            _refuse_other_array(source.frame_type.n_columns, archived_study.n_array_columns)
        applied = decide.apply_policy(archived_study, source, option=option, keep=keep, trust=True, force=force)

        # A frame is in memory already, so it is decided in a single chunk.
        (chunk,) = applied.chunks
        decision_columns = chunk.decision_columns
        header_by_output_name = name_kept_columns(applied.kept_headers, list(decision_columns))
        copied_columns = {name: applied.first_chunk.as_pandas(header) for name, header in header_by_output_name.items()}
        decisions = pd.DataFrame(copied_columns | decision_columns).set_axis(source.frame.index)
        decisions.attrs["notes"] = tuple(applied.notes)
        return decisions

    @python_wording()
    def predictions(self, *, study: str | None = None, option: str | None = None) -> pd.DataFrame:
        """Return the test rows, each with its outcome, its score, its decision and what that cost.

        Parameters
        ----------
        study : str, optional
            The id of the study, where the report has several.
        option : str, optional
            The id of a model or baseline. By default it is the judged model or, if there is none, the incumbent.

        Returns
        -------
        pandas.DataFrame
            It has the columns `truth`, `score`, `decision` and `cost`, and `weight` if the rows have weights. The costs
            add up to the option's. The index is that of the frame that was evaluated, or else the row's number in its
            file. docs/guides/notebook.md describes the further columns of some studies.

        Raises
        ------
        InputError
            If the study or the option is unknown, or the build's predictions were pruned.

        Examples
        --------
        >>> import numpy as np, pandas as pd, report
        >>> risk, draw = np.random.default_rng(0).random((2, 1000))
        >>> orders = pd.DataFrame({"risk": risk, "returned": draw < risk})
        >>> built = report.evaluate(orders, "returned", models={"vendor": {"column": "risk", "threshold": 0.5}})
        >>> built.predictions().head(2).round(2)
           truth  score decision  cost
        0   True   0.64      act   0.0
        1  False   0.27     pass   0.0
        """
        archived_study = archived.open_study(self.folder, study)
        return read_tested_rows(archived_study, option, self._frame_indexes.get(archived_study.name))

    def _path_if_written(self, file_name: str) -> Path | None:
        path = self.folder / file_name
        return path if path.is_file() else None

    def __repr__(self) -> str:
        return f"Build({str(self.folder)!r}, passed={self.passed})"

    def __str__(self) -> str:
        return build_summary(self.results, task_of).text

    def _repr_html_(self) -> str:
        # Jupyter typesets the text between two dollar signs. These classes stop MathJax 2 and its later versions.
        return f'<div class="tex2jax_ignore mathjax_ignore">{build_summary(self.results, task_of).html}</div>'


def _refuse_other_array(n_columns: int | None, n_columns_in_build: int | None) -> None:
    """Raise an `InputError` if new rows are an array whose columns cannot be matched with the build's by position."""
    if n_columns is None or n_columns == n_columns_in_build:
        return
    if n_columns_in_build is None:
        raise InputError(
            "its columns have no names, and those of the build's table do. "
            "Pass a frame, such as pd.DataFrame(rows, columns=[...])."
        )
    raise InputError(
        f"the build's array had {n_columns_in_build:,} columns, and this has {n_columns:,}. "
        "Pass the same columns in the same order."
    )


def render_archived_build(build: Path, output: Path, *, formats: Collection[str], language: Language | None) -> None:
    """Write the documents of the build at the path `build` into `output`, which may not be inside a build."""
    if not formats:
        raise InputError("json is not a document. Choose from 'html', 'pdf', 'xlsx' and 'md'.")
    folder = layout.resolve_build(build)
    _, results = integrity.open_build(folder)
    layout.refuse_inside_build(output)
    if language:
        language, _ = choose_language(language, [results.catalogue])
    with publish.explain_write_errors(output):
        results_json = (folder / layout.RESULTS).read_bytes()
        documents.render(
            results, task_of, output, formats=formats, build_folder=folder, results_json=results_json, language=language
        )


def parse_formats(formats: str | Collection[str]) -> tuple[str, ...]:
    """Return the document formats that are asked for, in a fixed order.

    "json" is accepted and adds none, since results.json is always written.

    >>> parse_formats("PDF, html, json")
    ('html', 'pdf')
    """
    if isinstance(formats, str):
        formats = formats.split(",")
    requested = [name.strip().lower() for name in formats]
    accepted = (*_DOCUMENT_FORMATS, "json")
    for name in requested:
        if name not in accepted:
            raise InputError(f"{name!r} is not a format. {suggest_name(name, accepted)}")
    return tuple(name for name in _DOCUMENT_FORMATS if name in requested)
