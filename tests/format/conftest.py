import shutil
from pathlib import Path

import pytest

from tests.servers.redis import RedisServer

FOLDER = Path(__file__).parent / "1"


@pytest.fixture(scope="session")
def format_1_keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dump")
    shutil.copyfile(FOLDER / "dump.rdb", folder / "dump.rdb")
    with RedisServer(folder, appendonly="no") as server:
        return {key: server.client.dump(key) for key in server.client.scan_iter()}
