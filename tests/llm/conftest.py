import pytest


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr("tracedig.llm.session.FIRST_BACKOFF_SECONDS", 0.001)
