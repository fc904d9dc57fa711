"""A ranking's top K in a notebook, and at a Python prompt."""

from html import escape
from io import StringIO

from duelrank.display.cells import Row, grid, remarks


def html(document: Row) -> str:
    columns = grid(document)

    def row(tag: str, cells: tuple[str, ...]) -> str:
        sides = ("left" if heading == "item" else "right" for heading in columns)
        return "".join(
            f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )

    body = "".join(f"<tr>{row('td', each)}</tr>" for each in zip(*columns.values(), strict=True))
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><thead><tr>{row('th', tuple(columns))}</tr></thead><tbody>{body}</tbody></table>"
        f"<p><small>{'<br>'.join(map(escape, remarks(document)))}</small></p></div>"
    )


def text(document: Row) -> str:
    from rich.console import Console

    from duelrank.display.terminal import table

    page = StringIO()
    console = Console(file=page, width=100, color_system=None, force_jupyter=False)
    console.print(table(document))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
