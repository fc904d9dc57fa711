"""The parts together, on one server or Cluster."""

from duelrank.storage.base import Store
from duelrank.storage.redis.catalogue import RedisCatalogue
from duelrank.storage.redis.checkpoints import RedisCheckpoints
from duelrank.storage.redis.erasures import RedisErasures
from duelrank.storage.redis.leases import RedisLeases
from duelrank.storage.redis.log import RedisLog
from duelrank.storage.redis.messages import RedisMessages
from duelrank.storage.redis.publications import RedisPublications


class RedisStore(
    RedisCatalogue,
    RedisErasures,
    RedisLeases,
    RedisPublications,
    RedisCheckpoints,
    RedisLog,
    RedisMessages,
    Store,
):
    def __init__(self, url: str, trusted: bool) -> None:
        super().__init__(url, trusted)
        try:
            self.ping()
            self._require("maxmemory-policy", "noeviction", "could evict tallies")
        except BaseException:
            self.close()
            raise

    def ping(self) -> None:
        self._run_on_store("ping")

    def close(self) -> None:
        self._server.close()
