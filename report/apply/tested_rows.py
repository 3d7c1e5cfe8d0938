"""The test rows of a published build as a frame, decided again by the archived policies."""

from typing import Any

import pandas as pd

from report.apply.archived import ArchivedStudy
from report.archive import integrity, layout
from report.archive.formats import FORMATS
from report.archive.manifest import file_sha256
from report.archive.predictions import read_predictions
from report.errors import ArchiveError, InputError, suggest_name
from report.evaluation.prediction_frame import frame_positions, index_by_row_number, prediction_frame, source_order
from report.evaluation.recompute import restore_evaluation
from report.evaluation.verdict_rule import apply_verdict_rule
from report.predictions import Predictions, Rows

_FIRST_FORMAT_WITH_ROW_NUMBERS = 3


def read_tested_rows(archived: ArchivedStudy, option: str | None, frame_index: "pd.Index[Any] | None") -> pd.DataFrame:
    """Return the test rows under an option, by default the judged model or else the incumbent.

    `frame_index` is that of the frame that the study read, if it is still at hand. The archive does not hold it, since
    it may name people.
    """
    name = _choose_option(archived, option)
    evaluation = restore_evaluation(_load_predictions(archived), archived.study, apply_verdict_rule)
    rows = evaluation.test
    if archived.manifest.format >= _FIRST_FORMAT_WITH_ROW_NUMBERS:
        return prediction_frame(evaluation, name, _index(rows, archived, frame_index)).take(source_order(rows))

    # Any numbers would be taken for those of the table's rows, and a join would then match the wrong ones.
    frame = prediction_frame(evaluation, name, pd.Index([None] * len(rows), dtype="Int64", name="row"))
    frame.attrs["notes"] = (
        f"A build of format {archived.manifest.format} has no row numbers, so the index is empty. "
        "Build the report again to trace the rows.",
    )
    return frame


def _choose_option(archived: ArchivedStudy, option: str | None) -> str:
    study = archived.study
    name = study.default_option if option is None else option
    if name not in study.options:
        raise InputError(f"option: the study has no model or baseline {name!r}. {suggest_name(name, study.options)}")
    if study.options[name].cost_per_row is None:
        raise InputError(
            f"option: {name!r} has no known cost, because the experiment never tried its decision on some rows. "
            "Name another model or baseline."
        )
    return name


def _load_predictions(archived: ArchivedStudy) -> Predictions:
    """Return the study's predictions, after checking their hash."""
    file = layout.predictions_file(archived.name)
    path = archived.folder / file
    if path.is_file() and file_sha256(path) != archived.manifest.files.get(file):
        raise ArchiveError(f"{archived.folder}: {file} was changed after the build was published, so it is not read.")
    predictions = read_predictions(archived.folder, archived.manifest, archived.name, archived.study)
    if predictions is None:
        raise InputError(
            f"the predictions {file} were pruned on {integrity.prune_date(archived.folder)}. "
            "Build the report again to get new ones."
        )
    return FORMATS[archived.manifest.format].upgrade_predictions(predictions)


def _index(rows: Rows, archived: ArchivedStudy, frame_index: "pd.Index[Any] | None") -> "pd.Index[Any]":
    """Return the rows' labels in the user's frame or, failing that, their positions in it or numbers in their file."""
    if frame_index is not None:
        return frame_index.take(frame_positions(rows))
    if "frame" in archived.data_config:
        return pd.Index(frame_positions(rows), name="position")
    return index_by_row_number(rows, archived.manifest.studies[archived.name].inputs)
