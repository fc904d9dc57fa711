"""What the consumers count. A `source` is kafka, http or file."""

from prometheus_client import Counter, Gauge

ACCEPTED = Counter(
    "duelrank_events_accepted_total", "Events committed to a board.", ["board", "source"]
)
REJECTED = Counter(
    "duelrank_events_rejected_total", "Events that were rejected.", ["board", "source"]
)
PASSED_OVER = Counter(
    "duelrank_events_passed_over_total",
    "Records that the reading options left out.",
    ["board", "source"],
)
LAG = Gauge(
    "duelrank_consumer_lag_messages",
    "Messages in this consumer's partitions that the board does not hold yet.",
    ["board"],
)
