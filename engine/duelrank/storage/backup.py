"""A board in one file, from any store and into any other.

b"DUELBACK" | format, 2 bytes big-endian | SHA-256 of the rest | MessagePack of a `Backup`
"""

import os
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Self

import msgspec
from msgspec.structs import asdict, replace

from duelrank.errors import InputError
from duelrank.storage.catalogue import check_name
from duelrank.storage.checkpoints import Checkpoint, Checkpoints
from duelrank.storage.config import config_from, spelled_out
from duelrank.storage.contents import pack_snapshot, unpack_snapshot
from duelrank.storage.format import FORMAT, check_format, understood
from duelrank.storage.log import random_id
from duelrank.storage.replica import read_board

_MAGIC = b"DUELBACK"


class Backup(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    board: str
    tallies: int
    checkpoint: Checkpoint
    snapshot: bytes

    @classmethod
    def of(cls, store: Checkpoints, board: str) -> Self:
        """The board as of one moment, while it goes on taking events."""
        ledger, checkpoint = read_board(store, board)
        return cls(board, len(ledger), checkpoint, pack_snapshot(ledger.snapshot()))

    def restore(self, store: Checkpoints, board: str, overwrite: bool = False) -> None:
        # With a new id, those who work on the board that this replaces are fenced.
        config = replace(self.checkpoint.config, id=random_id())
        checkpoint = replace(self.checkpoint, config=config)
        store.install(check_name(board, "board"), checkpoint, self.snapshot, overwrite)

    def write(self, path: Path, overwrite: bool = False) -> None:
        """The file appears whole or not at all, and only its owner may read it."""
        checkpoint = asdict(self.checkpoint) | {"config": spelled_out(self.checkpoint.config)}
        body = msgspec.msgpack.encode(asdict(self) | {"checkpoint": checkpoint})
        try:
            if path.exists():
                _check_replaceable(path, overwrite)
            with NamedTemporaryFile(dir=path.parent, prefix=".duelrank-", delete=False) as file:
                try:
                    with file:  # Windows neither renames nor deletes an open file.
                        file.writelines([_MAGIC, FORMAT.to_bytes(2), sha256(body).digest(), body])
                        file.flush()
                        os.fsync(file.fileno())
                    Path(file.name).replace(path)
                finally:
                    Path(file.name).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise InputError(f"{path} is not a file from duelrank backup")
                check_format(int.from_bytes(file.read(2)))
                digest, body = file.read(32), file.read()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if sha256(body).digest() != digest:
            raise InputError(f"{path} is damaged or cut short; use another copy")
        with understood(str(path)):
            fields = msgspec.msgpack.decode(body)
            fields["checkpoint"]["config"] = config_from(fields["checkpoint"]["config"])
            backup = msgspec.convert(fields, cls)
        unpack_snapshot(backup.snapshot)  # What no scheduler here could load must replace no board.
        return backup


def _check_replaceable(path: Path, overwrite: bool) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) == _MAGIC:
                if overwrite:
                    return
                raise InputError(f"{path} exists; choose another name, or pass --overwrite")
    raise InputError(f"{path} exists and is not a backup; choose another name")
