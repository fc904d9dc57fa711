"""A store's bytes, read and written as another release would."""

import json
import sqlite3
from contextlib import closing

from redis import Redis, RedisCluster


def raw_store(location):
    return RawRedis(location) if location.startswith("redis:") else RawSqlite(location)


class RawSqlite:
    def __init__(self, path):
        self.db = sqlite3.connect(path, isolation_level=None)

    def close(self):
        self.db.close()

    def everything(self):
        return [self.format(), *self.db.iterdump()]

    def format(self):
        return self.db.execute("PRAGMA user_version").fetchone()[0]

    def set_format(self, number, board):
        self.db.execute(f"PRAGMA user_version = {number}")

    def config(self, board):
        [[config]] = self.db.execute("SELECT config FROM configs WHERE board = ?", [board])
        return json.loads(config)

    def set_config(self, board, config):
        values = json.dumps(config).encode(), board
        self.db.execute("UPDATE configs SET config = ? WHERE board = ?", values)


class RawRedis:
    def __init__(self, url):
        with closing(Redis.from_url(url)) as probe:
            self.clustered = probe.info("cluster")["cluster_enabled"]
        self.client = (RedisCluster if self.clustered else Redis).from_url(url, protocol=2)

    def close(self):
        self.client.close()

    def everything(self):
        read = {b"hash": self.client.hgetall, b"set": self.client.smembers}  # in no fixed order
        keys = self.client.scan_iter()
        return {key: read.get(self.client.type(key), self.client.dump)(key) for key in keys}

    def format(self):
        return int(self.client.get("duelrank:{_}:format"))

    def set_format(self, number, board):
        self.client.set("duelrank:{_}:format", number)
        if self.clustered:
            self.client.set(f"duelrank:{{{board}}}:meta", number)

    def config(self, board):
        return json.loads(self.client.hget(self._state(board), "config"))

    def set_config(self, board, config):
        self.client.hset(self._state(board), "config", json.dumps(config))

    def _state(self, board):
        meta = f"duelrank:{{{board}}}:meta"
        return meta if self.client.type(meta) == b"hash" else f"duelrank:{{{board}}}:state"
