from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.servers.browser", "tests.servers.redis", "tests.servers.kafka"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """Other people's data sets, which are not part of this repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; docs/benchmarks.md lists them")
    return folder
