import sys

import pytest

from report.render.pdf_process import require_pango
from tests.platforms import use_cache_folder
from tests.project import Project


def pytest_configure():
    if sys.platform == "darwin":  # Some tests import WeasyPrint themselves, which would not look in Homebrew's folder.
        require_pango()


@pytest.fixture(autouse=True, scope="session")
def _own_cache_folder(tmp_path_factory):
    """No test reads or fills the user's cache of fits."""
    with pytest.MonkeyPatch.context() as patch:
        use_cache_folder(patch, tmp_path_factory.mktemp("cache"))
        yield


@pytest.fixture(autouse=True, scope="session")
def _own_mlflow_store(tmp_path_factory):
    """An older MLflow would otherwise make its folder `mlruns` in the checkout."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", (tmp_path_factory.mktemp("mlflow") / "runs").as_uri())
        patch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
