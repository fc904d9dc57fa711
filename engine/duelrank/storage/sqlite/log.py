"""`Log` in SQL."""

import time

from duelrank.storage.errors import refusal
from duelrank.storage.log import Commit, Delta, Log, Mark, Status
from duelrank.storage.sqlite.part import SqlitePart


class SqliteLog(SqlitePart, Log):
    def positions(self, board: str) -> dict[str, str]:
        with self._read(board) as rows:
            rows.status()
            return rows.positions()

    def commit(self, board: str, commit: Commit) -> int:
        with self._write(board) as rows:
            status, now = rows.status(), time.time()
            if commit.board_id not in (None, rows.id()):
                raise refusal("reborn", board)
            if rows.value("SELECT 1 FROM receipts WHERE board = ?1 AND id = ?2", commit.id):
                return status.last.number
            for source, move in commit.moves.items():
                if rows.position(source) != move.expected:
                    raise refusal("moved", board)
            if commit.delta is not None:
                if status.log_bytes > self.log_limit + 2 * status.manifest.size:
                    raise refusal("backlog", board)
                rows.append(status.last, commit.id, now, commit.delta)
            rows.move({source: move.new for source, move in commit.moves.items()})
            rows.add_letters(commit.dead_letters)
            rows.run(
                "INSERT INTO receipts VALUES (?1, ?2, ?3)", commit.id, now + commit.remembered_for
            )
            rows.forget_receipts()
            return status.last.number + (commit.delta is not None)

    def check_durable(self) -> None:
        """Every commit is synced to disk."""

    def status(self, board: str) -> Status:
        with self._read(board) as rows:
            return rows.status()

    def deltas(self, board: str, first: int, last: int) -> list[Delta]:
        with self._read(board) as rows:
            found = rows.run(
                "SELECT number, id, offset, previous, time, data FROM deltas"
                " WHERE board = ?1 AND number BETWEEN ?2 AND ?3 ORDER BY number",
                first,
                last,
            )
            return [Delta(Mark(*row[:3]), *row[3:]) for row in found]

    def chunk(self, board: str, generation: str, index: int) -> bytes | None:
        with self._read(board) as rows:
            return rows.data(
                "SELECT data FROM chunks WHERE board = ?1 AND generation = ?2 AND number = ?3",
                generation,
                index,
            )
