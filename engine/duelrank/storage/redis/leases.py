"""`Leases` on Redis."""

from collections.abc import Collection

from duelrank.storage.leases import Lease, Leases
from duelrank.storage.log import Manifest, random_id
from duelrank.storage.redis.part import RedisPart
from duelrank.storage.redis.server import OutOfMemory
from duelrank.storage.redis.values import texts_of


class RedisLeases(RedisPart, Leases):
    def heartbeat(self, scheduler: str, seconds: float) -> list[str]:
        return texts_of(self._run_on_store("heartbeat", scheduler, round(1000 * seconds)))

    def acquire(self, board: str, scheduler: str, alive: Collection[str]) -> Lease | None:
        lease = Lease(board, random_id())
        return lease if self._run("acquire", board, scheduler, lease.token, *alive) else None

    def release(self, board: str, scheduler: str) -> None:
        self._run("release", board, scheduler)

    def put_chunk(self, lease: Lease, generation: str, index: int, data: memoryview) -> None:
        self._run("put_chunk", lease.board, lease.token, f"{generation}:{index}", data)

    def switch(self, lease: Lease, manifest: Manifest) -> None:
        mark, content = manifest.mark, (manifest.generation, manifest.chunks, manifest.size)
        self._run("switch", lease.board, lease.token, mark.number, mark.id, mark.offset, *content)

    def trim(self, lease: Lease) -> None:
        self._run("trim", lease.board, lease.token)

    def sweep(self, lease: Lease) -> None:
        self._run("sweep", lease.board, lease.token)

    def full(self, board: str) -> bool:
        try:
            self._run("room", board)
        except OutOfMemory:
            return True
        return False
