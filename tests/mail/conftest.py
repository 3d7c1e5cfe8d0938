import pytest

from tests.post import PASSWORD, serving


@pytest.fixture(autouse=True)
def _password(monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", PASSWORD)


@pytest.fixture
def post(tmp_path):
    with serving(tmp_path) as server:
        yield server
