"""`Checkpoints` on Redis."""

from itertools import chain

from duelrank.storage.checkpoints import Checkpoint, Checkpoints
from duelrank.storage.config import decode_config, encode_config
from duelrank.storage.letters import unpack_letters
from duelrank.storage.log import Mark, Status, chunked, random_id
from duelrank.storage.redis.keys import key
from duelrank.storage.redis.part import RedisPart
from duelrank.storage.redis.values import letter_arguments, pairs_of, status_of


class RedisCheckpoints(RedisPart, Checkpoints):
    def checkpoint(self, board: str) -> tuple[Status, Checkpoint]:
        status, config, positions, letters, total = self._run("checkpoint", board)
        dead = unpack_letters(letters, int(total))
        return status_of(status), Checkpoint(decode_config(config), pairs_of(positions), *dead)

    def install(self, board: str, checkpoint: Checkpoint, snapshot: bytes, overwrite: bool) -> None:
        config, positions = checkpoint.config, checkpoint.positions
        manifest, chunks = chunked(snapshot, Mark(0, config.id, 0))
        incoming = key(board, f"incoming:{manifest.generation}")
        try:
            for index, data in enumerate(chunks):
                self._run("stage", board, f"{manifest.generation}:{index}", data, more=[incoming])
            self._register(board)
            done = False
            while not done:
                views, more = self._all_views(board)
                done = self._run(
                    "install",
                    board,
                    *(int(overwrite), config.id, encode_config(config), random_id()),
                    *(manifest.generation, manifest.chunks, manifest.size, *views),
                    *(len(positions), *chain.from_iterable(positions.items())),
                    *letter_arguments(checkpoint.dead_letters, checkpoint.overflowed),
                    more=[*more, incoming],
                )
            self._register(board)
        finally:
            self._call("UNLINK", incoming)
