"""Rankings into a store, and out again. Reading needs no solver.

Each refit publishes a head. The rest of a ranking goes out as an edition: the full table, records
against opponents, the report on voters and the history, all of one version and cut into chunks.
"""

from duelrank.publishing.pace import Pace
from duelrank.publishing.publisher import Publisher
from duelrank.publishing.reader import Reader
from duelrank.publishing.searches import SearchCache

__all__ = ["Pace", "Publisher", "Reader", "SearchCache"]
