"""Where boards live: one interface, kept by SQLite or by Redis."""

from duelrank.storage.base import Store
from duelrank.storage.errors import StoreError

__all__ = ["Store", "open_store"]


def open_store(location: str, *, trust_redis: bool = False) -> Store:
    """Open a SQLite file by its path, or a Redis server or Cluster by its URL.

    `trust_redis` vouches for the settings of a Redis that does not let us read them.
    """
    if location.startswith(("redis://", "rediss://")):
        from duelrank.storage.redis.store import RedisStore

        return RedisStore(location, trust_redis)
    if "://" in location or location.startswith(("redis:", "rediss:")) or not location:
        # The location is not repeated, because it may hold a password.
        raise StoreError("the store must be a file's path, or start with redis:// or rediss://")
    from duelrank.storage.sqlite.store import SqliteStore

    return SqliteStore(location)
