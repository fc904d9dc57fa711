"""A table's names in a reader's memory, to look up and to search."""

from threading import Lock

import numpy as np
import polars as pl

from duelrank.publishing.patches import Array

# Letters that Unicode does not take apart into a plain one and a mark.
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "ς": "\u03c3"}
_PLAIN |= {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"}


def folded(texts: pl.Series) -> pl.Series:
    """Without case or accents. The marks that make another letter, as in kana, stay."""
    bare = texts.str.normalize("NFKD").str.to_lowercase().str.replace_all("[\u0300-\u036f]", "")
    return bare.str.replace_many(_PLAIN).str.normalize("NFC")


class Names:
    """It only grows, so all versions of a table share it. One thread adds while any others read."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._at: Array = np.empty(0, object)
        self._lock = Lock()
        self._unfolded: list[Array] = []  # items that were added since the last search
        self._folded = pl.DataFrame(schema={"item": pl.Int64, "name": pl.String})

    def add(self, items: Array, names: list[str]) -> None:
        """The items ascend."""
        if not names:
            return
        if items[-1] >= len(self._at):
            self._at = np.append(self._at, np.empty(items[-1] + 1 - len(self._at) // 2, object))
        self._at[items] = names
        self.numbers.update(zip(names, items.tolist(), strict=True))
        with self._lock:
            self._unfolded.append(items)

    def of(self, items: Array) -> list[str]:
        names: list[str] = self._at[items].tolist()
        return names

    def search(self, text: str) -> Array:
        """The items whose names hold this text, perhaps some twice."""
        with self._lock:
            if self._unfolded:
                items, self._unfolded = np.concatenate(self._unfolded).astype(np.int64), []
                more = pl.DataFrame({"item": items, "name": folded(pl.Series(self.of(items)))})
                self._folded = pl.concat([self._folded, more], rechunk=self._folded.n_chunks() > 50)
            frame = self._folded
        found = frame["name"].str.contains(folded(pl.Series([text]))[0], literal=True)
        return frame["item"].filter(found).to_numpy()
