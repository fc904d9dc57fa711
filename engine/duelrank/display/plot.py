"""The top K and its intervals, as SVG or PNG."""

import warnings
from importlib.util import find_spec
from pathlib import Path

from duelrank.display.cells import Row, remarks
from duelrank.errors import OptionError, printable, quote

ROWS = 100  # More would not be legible.
LABEL_LENGTH = 40
INK, MUTED = "#1f5fa8", "#666666"


def check(path: Path) -> None:
    """Raise OptionError now if saving would, so that no fit is wasted."""
    if path.suffix.lower() not in (".svg", ".png"):
        raise OptionError(f"a plot is SVG or PNG; end {quote(path.name)} in .svg or .png")
    if find_spec("matplotlib") is None:
        raise OptionError('plots need matplotlib; run pip install ".[plot]" in a clone of duelrank')


def save(document: Row, path: str | Path) -> None:
    check(path := Path(path))
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    items = [row for row in document["items"] if row["rank"] is not None]
    # Names are not formulas, and as text in an SVG they get the reader's fonts.
    with rc_context({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}):
        figure = Figure(figsize=(7.5, 1.3 + 0.3 * len(items)), layout="constrained")
        axes = figure.subplots()
        for place, row in enumerate(items):
            if row.get("rating_low") is not None:
                axes.hlines(place, row["rating_low"], row["rating_high"], INK, alpha=0.45, lw=3)
            fill = "white" if row["provisional"] else INK
            axes.plot(row["rating"], place, "o", color=INK, markerfacecolor=fill)
        axes.set_yticks(range(len(items)), [_label(row["rank"], row["item"]) for row in items])
        axes.set_ylim(len(items) - 0.4, -0.6)
        hollow = "; hollow is provisional" * any(row["provisional"] for row in items)
        intervals = ", with its 95% interval" * any("rating_low" in row for row in items)
        axes.set_xlabel("Rating" + intervals + hollow)
        figure.suptitle(remarks(document)[0], fontsize=10, color=MUTED)
        axes.grid(axis="x", alpha=0.25)
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing from")
                figure.savefig(path, dpi=150)
        except OSError as error:
            raise OptionError(f"cannot write {quote(str(path))}: {error.strerror}") from None


def _label(rank: int, item: str) -> str:
    name = printable(item)
    return f"{rank}. {name if len(name) <= LABEL_LENGTH else name[: LABEL_LENGTH - 1] + '…'}"
