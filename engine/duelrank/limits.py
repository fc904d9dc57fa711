"""The stated limits on what the engine accepts."""

NAME_LENGTH = 256  # characters in an item, voter, tag, feature or event id
EVENT_BYTES = 1 << 20
MIN_WEIGHT = 1e-9
MAX_WEIGHT = 1e9
MAX_FEATURE = 1e6  # in absolute value
FUTURE_SECONDS = 86_400  # how far an event's time may be ahead of its arrival

EVENT_DIMENSIONS = 16  # tags on one event, and features on one event
BATCH_DIMENSIONS = 256  # distinct tag and feature names in one batch
BOARD_DIMENSIONS = 32  # distinct tag names on a board, and distinct feature names

SIDES = 10_000  # in one order
MEMBERS = 10_000  # in one event, over all of its sides

TOP = 1_000
DRIFT = 100_000  # rating points in a year
ANCHORS = 1_000
UNITS = 4  # in `cluster`; the work doubles with each
PAIRS = 1_000_000  # suggested at once
BOARDS = 1_000
VIEWS = 50  # on a board
PARTS = 50  # that one view's `split` makes

LINE_BYTES = 64 << 20  # a line of a file, or one value of a JSON document
UNPACKED_BYTES = 64 << 20  # What is held whole may unpack to this much,
UNPACKED_RATIO = 100  # or to so many times its size.
SHEET_CELLS = 50_000_000  # from a sheet's first cell to its last row and column

MESSAGE_BYTES = 32 << 20  # in a Kafka message once it is decompressed, with its key and headers
MESSAGE_LINES = 1_000_000
