"""`Messages` on Redis, as channels: nothing is stored."""

from collections.abc import Iterator
from threading import Event

from duelrank.storage.messages import Messages
from duelrank.storage.redis.keys import key
from duelrank.storage.redis.part import RedisPart


class RedisMessages(RedisPart, Messages):
    def send(self, box: str, message: str) -> None:
        self._server.publish(key("_", f"box:{box}"), message)

    def receive(self, box: str, stop: Event) -> Iterator[str]:
        return self._server.listen(key("_", f"box:{box}"), stop, list)
