"""The scheduler's metrics. A board's series exist only while this process holds it."""

from prometheus_client import Counter, Gauge, Histogram

from duelrank.ledger.snapshot import Repeats
from duelrank.storage.log import Status

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_BOARD, _VIEW = ["board"], ["board", "view"]

DUPLICATES = Counter("duelrank_events_duplicate", "Events dropped for a repeated id.", _BOARD)
DIFFERING = Counter("duelrank_events_differing", "Repeats that had another result.", _BOARD)
LOG_DELTAS = Gauge("duelrank_log_deltas", "Deltas that await compaction.", _BOARD)
LOG_BYTES = Gauge("duelrank_log_bytes", "Bytes that await compaction.", _BOARD)
TALLIES = Gauge("duelrank_tallies", "Tallies held.", _BOARD)
EVENT_TO_BOARD = Histogram(
    "duelrank_event_to_board_seconds",
    "From a delta's commit until every view has published it.",
    _BOARD,
    buckets=_SECONDS,
)
REFIT = Histogram("duelrank_refit_seconds", "The time of one refit.", _VIEW, buckets=_SECONDS)
ITERATIONS = Gauge("duelrank_refit_iterations", "Iterations in the last refit.", _VIEW)
CONVERGED = Gauge("duelrank_fit_converged", "1 if the last refit converged, else 0.", _VIEW)
LAST_PUBLISH = Gauge(
    "duelrank_last_publish_timestamp_seconds", "When a ranking was last published.", _VIEW
)
TOP_PROBABILITY = Gauge("duelrank_top_probability", "The chance that the top K is right.", _VIEW)
TOP_CHURN = Counter("duelrank_top_churn", "Items that entered the top K.", _VIEW)

_OF_BOARD = (DUPLICATES, DIFFERING, LOG_DELTAS, LOG_BYTES, TALLIES, EVENT_TO_BOARD)
_OF_VIEW = (REFIT, ITERATIONS, CONVERGED, LAST_PUBLISH, TOP_PROBABILITY, TOP_CHURN)


def start(board: str) -> None:
    for metric in _OF_BOARD:
        metric.labels(board)


def count_repeats(board: str, before: Repeats, now: Repeats) -> None:
    for counter, old, new in zip((DUPLICATES, DIFFERING), before, now, strict=True):
        counter.labels(board).inc(max(0, new - old))  # A restore can take a board back.


def measure(board: str, status: Status, tallies: int) -> None:
    LOG_DELTAS.labels(board).set(status.log_deltas)
    LOG_BYTES.labels(board).set(status.log_bytes)
    TALLIES.labels(board).set(tallies)


def forget(board: str, view: str | None = None) -> None:
    """Drop the series of a board, or of one of its views."""
    for metric in _OF_VIEW if view else _OF_BOARD:
        metric.remove(*([board, view] if view else [board]))
