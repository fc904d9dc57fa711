"""The names of keys and channels. The braces are a hash tag, which keeps a board in one slot.

Every script's first two keys hold formats: the store's, and that of what the script works on.
"""

# No board's name starts with an underscore.
BOARDS = "duelrank:{_}:boards"
FORMAT = "duelrank:{_}:format"
HEARTBEATS = "duelrank:{_}:heartbeats"
CHANGES = "duelrank:{_}:changes"
FORMAT_1_SCHEDULERS = "duelrank:{_}:schedulers"

OF_STORE = FORMAT, FORMAT, BOARDS, HEARTBEATS


def key(board: str, name: str) -> str:
    return f"duelrank:{{{board}}}:{name}"


def of_board(board: str, clustered: bool) -> list[str]:
    """In the order that the scripts expect. On a Cluster the store's format is out of reach."""
    names = "meta", "state", "log", "chunks", "positions", "receipts", "letters", "published"
    own = [key(board, name) for name in names]
    return [own[0] if clustered else FORMAT, *own]


def of_view(board: str, view: str) -> list[str]:
    names = "ranking", "top", "blobs", "ratings", "ratings-version", "ratings-staged"
    return [key(board, f"{name}:{view}") for name in names]
