"""HTTP bodies into a store: one JSON event, an array, or NDJSON."""

from duelrank_consumers.http.bodies import Receipt, Rejection
from duelrank_consumers.http.intake import Intake
from duelrank_consumers.http.lines import TooLarge

__all__ = ["Intake", "Receipt", "Rejection", "TooLarge"]
