"""The savings and metrics of a build under flat keys, as an experiment tracker logs them."""

import re
from collections.abc import Iterator

from report.results.base import Estimate
from report.results.report import Results
from report.results.scale import gated_saving

# MLflow takes keys of up to 250 characters, and ours have at most three parts.
_MAX_KEY_PART_LENGTH = 70


def flatten_metrics(results: Results) -> Iterator[tuple[str, float | None]]:
    """Yield the key and the value of each study's saving, and of each option's test metrics."""
    for study_id, study in results.studies.items():
        saving = gated_saving(study)
        yield _metric_key(study_id, "saving"), saving.value
        yield _metric_key(study_id, "saving", "low"), saving.low
        yield _metric_key(study_id, "saving", "high"), saving.high
        for option_id, option in study.options.items():
            for metric_name, metric in option.test.items():
                value = metric.value if isinstance(metric, Estimate) else metric
                yield _metric_key(study_id, option_id, metric_name), value


def _metric_key(*names: str) -> str:
    """Join names with dots into a key that MLflow accepts: only letters, digits and a few signs."""
    return ".".join(re.sub(r"[^\w-]", "_", name)[:_MAX_KEY_PART_LENGTH] for name in names)
