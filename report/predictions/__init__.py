"""The table of predictions that every later stage reads: its rows, the study's specification, and their costs."""

from report.predictions.dependence import DependenceStructure, estimate_saving
from report.predictions.ledger import Ledger
from report.predictions.predictions import Predictions
from report.predictions.rows import (
    Rows,
    concatenate_rows,
    quantile_key,
    reweight_to_prevalence,
    span_of_times,
    to_moment,
)
from report.predictions.study_spec import DO_NOTHING, LAST_VALUE, RETUNED, OptionSpec, Output, StudySpec
