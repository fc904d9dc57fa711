import pytest

from duelrank.storage import open_store


@pytest.fixture
def store(tmp_path):
    with open_store(str(tmp_path / "boards.db")) as opened:
        yield opened
