"""The names of keys and channels. The braces are a hash tag, which keeps a board in one slot."""

# No board's name starts with an underscore.
BOARDS = "duelrank:{_}:boards"
FORMAT = "duelrank:{_}:format"
SCHEDULERS = "duelrank:{_}:schedulers"
CHANGES = "duelrank:{_}:changes"


def key(board: str, name: str) -> str:
    return f"duelrank:{{{board}}}:{name}"


def of_board(board: str) -> list[str]:
    """In the order that the scripts expect."""
    names = "meta", "log", "chunks", "positions", "receipts", "letters", "published"
    return [key(board, name) for name in names]


def of_view(board: str, view: str) -> list[str]:
    return [key(board, f"{name}:{view}") for name in ("ranking", "top", "blobs")]
