"""The bound on what is unpacked and held whole."""

from duelrank import limits
from duelrank.errors import InputError


def check_unpacked(size: int, packed: int, advice: str) -> None:
    if size > max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * packed):
        raise InputError(
            f"it unpacks to over {limits.UNPACKED_BYTES >> 20} MiB and over "
            f"{limits.UNPACKED_RATIO} times its size; {advice}"
        )
