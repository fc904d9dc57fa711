"""Commit bodies. Posts that arrive during a commit share the next one."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache, partial
from threading import Lock

from duelrank.options import BoardSettings
from duelrank.publishing.audiences import hidden_in
from duelrank.storage.base import Backlog, BoardConfig, Commit, Fenced, NotFound, Store, Unavailable
from duelrank.storage.format import pack_tallies
from duelrank.storage.log import random_id
from duelrank_consumers.http import lines
from duelrank_consumers.http.bodies import Body, Read, Receipt, read_events, read_votes
from duelrank_consumers.http.recent import RecentVotes
from duelrank_consumers.http.roster import Roster, items_in
from duelrank_consumers.http.votes import Booth
from duelrank_consumers.metrics import ACCEPTED, REJECTED

SHARED_BYTES = 4 << 20  # A commit takes waiting posts until it has this much.
ATTEMPTS = 3
RACES = 20  # lost to other servers' votes, before a commit gives up
ROSTERS = 64  # boards whose names are kept in memory


class Posted(Future[Receipt]):
    #: With the receipt: a delta by which the log includes the post. It is 0 if nothing was stored,
    #: and for a voter on a board that hides items, whose games the log's length would count.
    position = 0


@dataclass
class _Post:
    body: Body
    receipt: Posted = field(default_factory=Posted)


class Intake:
    """Commits bodies, one commit at a time on each board. Safe to share between threads."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, Lock()
        self._queues: dict[str, deque[_Post]] = {}  # A board is here while a worker is due on it.
        self._roster = lru_cache(ROSTERS)(partial(Roster, store))
        self._workers = ThreadPoolExecutor(8, "intake")

    def submit(
        self, board: str, body: bytes, *, votes_only: bool = False, sees_hidden: bool = False
    ) -> Posted:
        """The receipt comes once the events are durable. Unless `votes_only`, creates the board.

        Raises TooLarge at once. The caller bounds how many bodies wait.
        """
        lines.check_size(body, lines.VOTES if votes_only else lines.LINES)
        post = _Post(Body(body, votes_only, sees_hidden))
        with self._lock:
            if board not in self._queues:
                self._queues[board] = deque()
                self._workers.submit(self._work, board)
            self._queues[board].append(post)
        return post.receipt

    def add_items(self, board: str, body: bytes) -> int:
        """Name items, or describe them. Returns how many distinct names were given."""
        tallies = items_in(body)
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
        for votes in sorted({post.body.votes_only for post in posts}):  # They are read apart.
            alike = [post for post in posts if post.body.votes_only == votes]
            try:
                self._store_posts(board, alike)
            except Exception as error:
                for post in alike:
                    if not post.receipt.done():
                        post.receipt.set_exception(error)
        with self._lock:
            if queue:  # To the back of the line, so that a busy board cannot keep a worker.
                self._workers.submit(self._work, board)
            else:
                del self._queues[board]

    def _store_posts(self, board: str, posts: list[_Post]) -> None:
        self._store.check_durable()  # A post cannot be replayed, so the store must keep it.
        try:
            config = self._store.config(board)
        except NotFound:
            if posts[0].body.votes_only:
                raise
            config = self._store.create(board, BoardSettings())
        for _ in range(RACES):
            if not (posts := [post for post in posts if not post.receipt.done()]):
                return None
            try:
                return self._store_in(board, config, posts)
            except Fenced as error:
                if self._store.config(board).id != config.id:
                    raise Unavailable(f"{error} during this post; send it again") from None
        raise Backlog("other servers keep storing votes first; nothing was stored")

    def _store_in(self, board: str, config: BoardConfig, posts: list[_Post]) -> None:
        try:
            read, commit = self._read(board, config, [post.body for post in posts])
        except Unavailable:
            raise
        except Exception as error:
            if posts[1:]:
                return self._store_apart(board, config, posts)
            return posts[0].receipt.set_exception(error)
        if read.crowded and posts[1:]:
            return self._store_apart(board, config, posts)
        stores = commit.delta or commit.dead_letters or commit.moves
        position = self._commit(board, commit) if stores else 0
        ACCEPTED.labels(board, "http").inc(read.accepted)
        REJECTED.labels(board, "http").inc(read.rejected)
        for post, receipt in zip(posts, read.receipts, strict=True):
            secret = post.body.votes_only and not post.body.sees_hidden
            post.receipt.position = 0 if secret and hidden_in(config.views.values()) else position
            post.receipt.set_result(receipt)
        return None

    def _store_apart(self, board: str, config: BoardConfig, posts: list[_Post]) -> None:
        """So that no post fails, or loses a tag, for what another holds."""
        self._store_in(board, config, posts[: len(posts) // 2])
        self._store_in(board, config, posts[len(posts) // 2 :])

    def _read(self, board: str, config: BoardConfig, bodies: list[Body]) -> tuple[Read, Commit]:
        now, recent = time.time(), RecentVotes({})
        if bodies[0].votes_only:
            roster, recent = self._roster(board), RecentVotes(self._store.positions(board))
            roster.update(config)
            read = read_votes(bodies, config.settings, now, Booth(config, roster, recent, now))
        else:
            read = read_events([body.text for body in bodies], config.settings, now)
        # The delta holds only what this board keeps, so another of its name must not get it.
        return read, Commit(random_id(), read.delta, recent.moves(), read.letters, config.id)

    def _commit(self, board: str, commit: Commit) -> int:
        """Repeats one commit, which is safe, where a client's second post might count twice."""
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._store.commit(board, commit)
            except (Fenced, Unavailable) as error:
                if isinstance(error, Fenced | Backlog) and attempt == 1:
                    raise
                if isinstance(error, Fenced) or attempt == ATTEMPTS:
                    raise Unavailable(
                        f"{error}. The events may have been stored; give each an event_id so "
                        "that sending them again is safe"
                    ) from None
                time.sleep(0.1 * attempt)
