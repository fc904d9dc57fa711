"""Commit bodies. Posts that arrive during a commit share the next one."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Lock

from duelrank.events.tallies import Tallies
from duelrank.events.values import parse_name
from duelrank.options import BoardSettings
from duelrank.storage.base import Backlog, Commit, Fenced, NotFound, Store, Unavailable
from duelrank.storage.format import pack_tallies
from duelrank.storage.log import random_id
from duelrank_consumers.http.bodies import Body, Receipt, check_size, read_bodies
from duelrank_consumers.metrics import ACCEPTED, REJECTED

SHARED_BYTES = 4 << 20  # A commit takes waiting posts until it has this much.
WAITING_BYTES = 256 << 20  # of posts, on all boards
ATTEMPTS = 3


@dataclass
class _Post:
    body: Body
    receipt: Future[Receipt] = field(default_factory=Future)


class Intake:
    """Commits bodies, one commit at a time on each board. Safe to share between threads."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, Lock()
        self._queues: dict[str, deque[_Post]] = {}  # A board is here while a worker is due on it.
        self._waiting = 0
        self._workers = ThreadPoolExecutor(8, "intake")

    def submit(self, board: str, body: bytes, *, votes_only: bool = False) -> Future[Receipt]:
        """The receipt comes once the events are durable. Unless `votes_only`, creates the board.

        Raises TooLarge and Backlog at once.
        """
        check_size(body)
        post = _Post(Body(body, votes_only))
        with self._lock:
            if self._waiting > WAITING_BYTES:
                raise Backlog("too many posts are waiting for the store; nothing was stored")
            if board not in self._queues:
                self._queues[board] = deque()
                self._workers.submit(self._work, board)
            self._queues[board].append(post)
            self._waiting += len(body)
        return post.receipt

    def add_items(self, board: str, items: Sequence[object]) -> int:
        """Name items that have no events yet. Returns how many distinct names were given."""
        tallies = Tallies.of_items([parse_name(item, "item") for item in items])
        self._store.check_durable()
        self._store.create(board, BoardSettings())
        self._commit(board, Commit(random_id(), pack_tallies(tallies)))
        return len(tallies.items)

    def forget(self, board: str) -> None:
        """Drop a deleted board's metrics."""
        for counter in (ACCEPTED, REJECTED):
            counter.remove(board, "http")

    def close(self) -> None:
        """Finish the posts that are waiting."""
        while self._queues:
            time.sleep(0.01)
        self._workers.shutdown()

    def _work(self, board: str) -> None:
        queue, posts, size = self._queues[board], [], 0
        with self._lock:
            while queue and size < SHARED_BYTES:
                posts.append(queue.popleft())
                size += len(posts[-1].body.text)
        posts = [post for post in posts if post.receipt.set_running_or_notify_cancel()]
        try:
            self._store_posts(board, posts)
        except Exception as error:
            for post in posts:
                post.receipt.set_exception(error)
        with self._lock:
            self._waiting -= size
            if queue:  # To the back of the line, so that a busy board cannot keep a worker.
                self._workers.submit(self._work, board)
            else:
                del self._queues[board]

    def _store_posts(self, board: str, posts: list[_Post]) -> None:
        self._store.check_durable()  # A post cannot be replayed, so the store must keep it.
        try:
            config = self._store.config(board)
        except NotFound:
            if all(post.body.votes_only for post in posts):
                raise
            config = self._store.create(board, BoardSettings())
        read = read_bodies([post.body for post in posts], config.settings, time.time())
        if read.delta or read.letters:
            # The delta holds only what this board keeps, so another of its name must not get it.
            self._commit(board, Commit(random_id(), read.delta, {}, read.letters, config.id))
        ACCEPTED.labels(board, "http").inc(read.accepted)
        REJECTED.labels(board, "http").inc(len(read.letters))
        for post, receipt in zip(posts, read.receipts, strict=True):
            post.receipt.set_result(receipt)

    def _commit(self, board: str, commit: Commit) -> None:
        """Repeats one commit, which is safe, where a client's second post might count twice."""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return self._store.commit(board, commit)
            except Fenced as error:
                raise Unavailable(f"{error} during this post; send it again") from None
            except Unavailable as error:
                if isinstance(error, Backlog) and attempt == 1:
                    raise
                if attempt == ATTEMPTS:
                    raise Unavailable(
                        f"{error}. The events may have been stored; give each an event_id so "
                        "that sending them again is safe"
                    ) from None
                time.sleep(0.1 * attempt)
        return None
