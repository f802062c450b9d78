import pytest

from tests.mcp_server.client import connected


@pytest.fixture
def caller(isolated):
    with connected() as connection:
        yield connection
