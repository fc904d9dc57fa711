import pytest

from tests.servers.service import Service


@pytest.fixture(scope="session")
def server():
    """A server without a token. Each test that writes has its own board."""
    with Service("--interval", "0.02") as service:
        yield service
