"""The columns of a table of participants, by their names."""

import re
from collections.abc import Iterable

from duelrank.readers.header import Header

TASKS = ("task", "taskid", "taskname", "dataset", "benchmark")
CONTESTS = (
    *("contest", "contestid", "raceid", "race", "matchid", "gameid", "lobbyid", "lobby"),
    *("ballotid", "ballot", *TASKS, "promptid", "questionid", "prompt", "eventid", "match", "game"),
    *("grandprix", "track", "event", "heat", "round", "voter", "judge"),
)
MODELS = ("model", "modelname", "system", "method", "algorithm")
ITEMS = (
    *("item", *MODELS, "player", "playername", "playerid", "driver", "drivername", "driverid"),
    *("runner", "rider", "athlete", "horse", "participant", "competitor", "candidate", "name"),
)
TEAMS = ("team", "teamid", "side")
_RESULTS = {
    "place": (
        *("place", "placement", "finish", "finishposition", "finishingposition", "position"),
        *("pos", "rank"),
    ),
    "won": ("won", "win", "result", "outcome"),
    "score": ("score", "points", "accuracy", "acc", "f1", "reward", "value"),
}
#: Each of these may tell apart contests of one name, as the field PART + its name.
PARTS = (
    *("season", "year", "date", "round", "heat", "stage", "session", "metric", "run", "seed"),
    *("trial", "fold", "turn", "category", "division", "group", "gender", "sex"),
)
PART = "part "
FIELDS = ("contest", "item", "team", *_RESULTS)

_LOWER = (
    *("time", "loss", "error", "errors", "err", "rmse", "mae", "mse", "mape", "wer", "cer", "fid"),
    *("perplexity", "ppl", "nll", "logloss", "latency", "runtime", "duration", "seconds", "cost"),
    *("strokes", "penalty", "regret", "laptime", "price", "bits", "bpb", "brier", "ece"),
)
_UNITS = ("rate", "s", "ms", "sec", "min", "mean", "avg")
_SPREAD = re.compile(r"(?i)(\b|_)(std_?(err|error|dev)?|stdev|sd|se|sem|ci(95)?)\W*(,\w+)?$")
_SHORT = 3  # words in a title that may be a measure with its qualifier, as "WER (test clean)" is


def participants(columns: Header) -> dict[str, str]:
    """The columns by field; none unless there is a contest, an item and a result."""

    def first(field: str, spellings: Iterable[str]) -> dict[str, str]:
        return columns.find((field,), [(each,) for each in spellings])

    found = first("contest", CONTESTS) | first("item", ITEMS)
    team = first("team", TEAMS)
    found |= team if "item" in found or not team else {"item": team["team"]}
    declared = [field for field in _RESULTS if columns.mapped([field])]
    for field in declared or _RESULTS:
        found |= first(field, _RESULTS[field])
    if not found.keys() & _RESULTS.keys() and "score" not in columns.dropped:
        found["score"] = next(filter(seems_lower, columns.header), "")
    if not ({"contest", "item"} <= found.keys() and any(map(found.get, _RESULTS))):
        return {}
    free = [
        each for each in PARTS if columns.has([each]) and columns.path(each) not in found.values()
    ]
    return found | {PART + each: columns.path(each) for each in free}


def seems_lower(name: str, anywhere: bool = True) -> bool:
    """Whether this names a measure of which less is better. In a long title, only its end does."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    words = [word for word in words if word not in _UNITS]
    start = 0 if anywhere or len(words) <= _SHORT else -1
    return "↓" in name or any(word in _LOWER for word in words[start:])


def is_spread(name: str) -> bool:
    """Whether this names the uncertainty of another score, as acc_stderr does."""
    return bool(_SPREAD.search(name[-99:]))
