"""From format 1 to 2, inside the first transaction that writes. So it happens whole, and once."""

from sqlite3 import Connection

from duelrank.storage.config import upgraded
from duelrank.storage.format import FORMAT, check_format

# A format 1 process looks at the format only when it opens the file. Triggers call a function
# that it lacks, so its writes fail, with the function's name as the message.
_FENCE = "this store is now in format 2; upgrade duelrank"
# Every write of format 1 does one of these, or needs a lease.
_WRITES = (
    "INSERT ON boards",
    "UPDATE ON boards",
    "DELETE ON boards",
    "INSERT ON receipts",
    "INSERT ON schedulers",
)


def pass_fence(db: Connection) -> None:
    db.execute("PRAGMA trusted_schema = ON")  # Without it, a trigger may not call our function.
    db.create_function(_FENCE, 0, lambda: None)


def checked_format(db: Connection) -> int:
    """Raises FormatError if the file is newer than this release."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    check_format(found)
    return found


def migrate(db: Connection) -> None:
    if checked_format(db) != 1:
        return
    # 1. Spell out every option.
    for board, config in db.execute("SELECT board, config FROM configs").fetchall():
        db.execute("UPDATE configs SET config = ? WHERE board = ?", (upgraded(config), board))
    # 2. Take the boards from format 1's schedulers.
    db.execute("UPDATE boards SET holder = '', token = ''")
    db.execute("DELETE FROM schedulers")
    # 3. Fence the format 1 processes that are running.
    for number, write in enumerate(_WRITES):
        db.execute(f'CREATE TRIGGER fence_{number} BEFORE {write} BEGIN SELECT "{_FENCE}"(); END')
    # 4. Turn away those that start.
    db.execute(f"PRAGMA user_version = {FORMAT}")
