"""HTTP bodies into a store: one JSON event, an array, or NDJSON."""

from duelrank_consumers.http.bodies import LINES, Receipt, Rejection, TooLarge
from duelrank_consumers.http.intake import Intake

__all__ = ["LINES", "Intake", "Receipt", "Rejection", "TooLarge"]
