import pytest

from tests.archive.project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
