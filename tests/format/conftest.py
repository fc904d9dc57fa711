import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from duelrank.storage import open_store
from duelrank.storage.backup import Backup
from tests.servers.redis import RedisServer

FOLDER = Path(__file__).parent / "1"


@pytest.fixture(scope="session")
def format_1_keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dump")
    shutil.copyfile(FOLDER / "dump.rdb", folder / "dump.rdb")
    with RedisServer(folder, appendonly="no") as server:
        return {key: server.client.dump(key) for key in server.client.scan_iter()}


@pytest.fixture(params=["sqlite", "redis", "backup"])
def old(request, folder, tmp_path):
    """A store with the board that is in the test module's `folder`."""
    location = str(tmp_path / "store.sqlite")
    with ExitStack() as stack:
        if request.param == "sqlite":
            shutil.copyfile(folder / "store.sqlite", location)
        elif request.param == "redis":
            shutil.copyfile(folder / "dump.rdb", tmp_path / "dump.rdb")
            location = stack.enter_context(RedisServer(tmp_path, appendonly="no")).url
        store = stack.enter_context(open_store(location))
        if request.param == "backup":
            backup = Backup.read(folder / "board.backup")
            backup.restore(store, backup.board)
        yield store
