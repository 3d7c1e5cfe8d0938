"""How a build of each archive format is read and verified.

A build is verified by the rules that made it, and converted to the current shape for everything else. The conversion
happens in memory, after the hashes are checked, so an archived file is never rewritten.
"""

import pickle
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from report.archive.format1 import files as files1
from report.archive.format1 import results as results1
from report.archive.format1 import rules as rules1
from report.archive.format2 import rules as rules2
from report.archive.manifest import CURRENT_FORMAT
from report.evaluation.advice import add_advice
from report.evaluation.gates import GateRules
from report.evaluation.recompute import Recomputed, recompute_study
from report.predictions import Predictions
from report.results import History, MethodNames, ParseSettings, Results, Study


@dataclass(frozen=True, kw_only=True)
class ArchiveFormat:
    """All that differs between archive formats. The defaults describe the current format."""

    results_type: type[Results] = Results
    """The record that parses results.json as it was written, which is the shape that `verify` checks."""
    upgrade_results: Callable[[Any], Results] = lambda results: results
    """Converts a `results_type` to the current shape."""
    upgrade_spec: Callable[[Any, Study], Any] = lambda spec_keys, _study: spec_keys
    """Converts the metadata of a predictions file to the fields of the current `StudySpec`."""
    upgrade_predictions: Callable[[Predictions], Predictions] = lambda predictions: predictions
    """Converts the predictions to those that the current code prices as the build did."""
    method_names: Collection[str] = tuple(MethodNames().model_dump().values())
    """The methods for intervals and verdicts that a study of this format may name."""
    recompute_study: Callable[[Predictions, Any], Recomputed] = recompute_study
    """Recomputes a study from its predictions, and compares the outcome with the archived study."""
    gate_rules: GateRules = field(default_factory=GateRules)
    add_advice: Callable[..., Study] = add_advice
    """Returns a study with the advice that its verdicts and findings give."""
    downgrade_history: Callable[[History], History] = lambda history: history
    """Converts a history that the current code derives to the one that this format wrote."""
    load_model: Callable[[bytes], Any] = pickle.loads
    """Unpickles a model that `keep_model` saved."""
    reading_from_config: Callable[[Mapping[str, Any]], ParseSettings] = lambda _data_config: ParseSettings()
    """Returns how to parse new rows, from a study's `data` keys, where the manifest does not say."""


FORMATS = {
    1: ArchiveFormat(
        results_type=results1.Results1,
        upgrade_results=results1.upgrade_results,
        upgrade_spec=files1.upgrade_spec,
        upgrade_predictions=files1.upgrade_predictions,
        method_names=rules1.METHOD_NAMES,
        recompute_study=rules1.recompute_study,
        gate_rules=replace(rules2.GATE_RULES, read_inputs=rules1.figures_for_gates),
        downgrade_history=rules2.downgrade_history,
        load_model=files1.load_model,
        reading_from_config=files1.reading_from_config,
    ),
    2: ArchiveFormat(
        results_type=rules2.Results2,
        upgrade_results=rules2.upgrade_results,
        method_names=rules2.METHOD_NAMES,
        recompute_study=rules2.recompute_study,
        gate_rules=rules2.GATE_RULES,
        add_advice=rules2.add_format2_advice,
        downgrade_history=rules2.downgrade_history,
    ),
    CURRENT_FORMAT: ArchiveFormat(),
}
"""Each format, by the number that a manifest gives."""
