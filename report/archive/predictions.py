"""Reading the predictions of a published build."""

from pathlib import Path

from report.archive import integrity, layout
from report.archive.formats import FORMATS
from report.archive.manifest import Manifest
from report.errors import ArchiveError
from report.predictions import Predictions, store
from report.results import Study
from report.tasks.registry import task_of


def read_predictions(build: Path, manifest: Manifest, name: str, study: Study) -> Predictions | None:
    """Return a study's predictions as they were written, or None if they were pruned. The hash is not checked."""
    file = layout.predictions_file(name)
    if file not in manifest.files:
        raise ArchiveError(f"{file} was removed, and so was its entry in the manifest.")
    if file not in integrity.list_files(build):
        return None
    upgrade_spec = FORMATS[manifest.format].upgrade_spec
    try:
        return store.read(build / file, task_of(study), lambda spec_keys: upgrade_spec(spec_keys, study))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, NotImplementedError) as error:
        raise ArchiveError(f"{file} is not a table of predictions ({type(error).__name__}).") from None
