"""The top K or some histories, with their intervals, as SVG or PNG."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from duelrank.display.cells import Row, remarks
from duelrank.errors import OptionError, printable, quote

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROWS = 100  # More would not be legible.
LABEL_LENGTH = 40
INK, MUTED = "#1f5fa8", "#666666"


def check(path: Path) -> None:
    """Raise OptionError now if saving would, so that no fit is wasted."""
    if path.suffix.lower() not in (".svg", ".png"):
        raise OptionError(f"a plot is SVG or PNG; end {quote(path.name)} in .svg or .png")
    if find_spec("matplotlib") is None:
        raise OptionError("plots need matplotlib; run pip install matplotlib")


def save(document: Row, path: str | Path) -> None:
    items = [row for row in document["items"] if row["rank"] is not None]
    with _chart(Path(path), 1.3 + 0.3 * len(items)) as axes:
        for place, row in enumerate(items):
            if row.get("rating_low") is not None:
                axes.hlines(place, row["rating_low"], row["rating_high"], INK, alpha=0.45, lw=3)
            fill = "white" if row["provisional"] else INK
            axes.plot(row["rating"], place, "o", color=INK, markerfacecolor=fill)
        axes.set_yticks(
            range(len(items)), [f"{row['rank']}. {_label(row['item'])}" for row in items]
        )
        axes.set_ylim(len(items) - 0.4, -0.6)
        hollow = "; hollow is provisional" * any(row["provisional"] for row in items)
        intervals = ", with its 95% interval" * any("rating_low" in row for row in items)
        axes.set_xlabel("Rating" + intervals + hollow)
        axes.figure.suptitle(remarks(document)[0], fontsize=10, color=MUTED)
        axes.grid(axis="x", alpha=0.25)
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)


def save_history(rows: Sequence[Row], path: Path) -> None:
    """The rows of `Board.history`."""
    items, lines = list(dict.fromkeys(row["item"] for row in rows)), []
    with _chart(path, max(4.2, 0.22 * len(items))) as axes:
        for item in items:
            own = {name: [row[name] for row in rows if row["item"] == item] for name in rows[0]}
            lines += axes.plot(own["time"], own["rating"], marker="o", ms=4, markevery=[-1])
            if None not in own["rating_low"]:
                band = own["time"], own["rating_low"], own["rating_high"]
                axes.fill_between(*band, color=lines[-1].get_color(), alpha=0.15, lw=0)
        axes.legend(
            lines, map(_label, items), frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
        )
        axes.set_ylabel("Rating" + ", with its 95% interval" * bool(axes.collections))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)


@contextmanager
def _chart(path: Path, height: float) -> Iterator["Axes"]:
    check(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # Names are not formulas, and as text in an SVG they get the reader's fonts.
    with rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "svg.fonttype": "none",
            "date.converter": "concise",
        }
    ):
        figure = Figure(figsize=(7.5, height), layout="constrained")
        yield figure.subplots()
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing from")
                figure.savefig(path, dpi=150)
        except OSError as error:
            raise OptionError(f"cannot write {quote(str(path))}: {error.strerror}") from None


def _label(item: str) -> str:
    name = printable(item)
    return name if len(name) <= LABEL_LENGTH else name[: LABEL_LENGTH - 1] + "…"
