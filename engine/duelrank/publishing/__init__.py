"""Rankings into a store, and out again. Reading needs no solver.

Each refit publishes a head, and with it every row that moved: a small table whole, and a large one
as a patch, which readers apply in memory. What takes a pass over all tallies goes out at a slower
pace, as an edition: records against opponents, the report on voters and the history.
"""

from duelrank.publishing.following import Update, follow
from duelrank.publishing.mirrors import Mirrors
from duelrank.publishing.pace import Pace
from duelrank.publishing.publisher import Publisher
from duelrank.publishing.reader import Reader

__all__ = ["Mirrors", "Pace", "Publisher", "Reader", "Update", "follow"]
