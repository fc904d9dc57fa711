"""`Checkpoints` in SQL."""

from duelrank.storage.checkpoints import Checkpoint, Checkpoints
from duelrank.storage.config import decode_config
from duelrank.storage.errors import refusal
from duelrank.storage.letters import unpack_letters
from duelrank.storage.log import Mark, Status, chunked
from duelrank.storage.sqlite.part import SqlitePart


class SqliteCheckpoints(SqlitePart, Checkpoints):
    def checkpoint(self, board: str) -> tuple[Status, Checkpoint]:
        with self._read(board) as rows:
            config, letters = decode_config(rows.config()), unpack_letters(*rows.letters())
            return rows.status(), Checkpoint(config, rows.positions(), *letters)

    def install(self, board: str, checkpoint: Checkpoint, snapshot: bytes, overwrite: bool) -> None:
        config = checkpoint.config
        manifest, chunks = chunked(snapshot, Mark(0, config.id, 0))
        with self._write(board) as rows:
            if rows.id() == config.id:
                return
            if rows.id() and not overwrite:
                raise refusal("exists", board)
            rows.delete()
            rows.create(config, manifest, checkpoint.overflowed)
            for index, data in enumerate(chunks):
                rows.put_chunk(manifest.generation, index, data)
            rows.move(checkpoint.positions)
            rows.add_letters(checkpoint.dead_letters)
