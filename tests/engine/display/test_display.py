import csv
import io
from xml.etree import ElementTree

import polars as pl
import pytest
from rich.console import Console

import duelrank
from duelrank.display import cells, spreadsheet, terminal

HOSTILE = ["\x1b[2Joak\u202e", "[bold]elm[/]", "<script>$\\x$", "=1+1"]


@pytest.fixture(scope="module")
def ranking():
    return duelrank.rank(pl.DataFrame({"winner": HOSTILE[:-1], "loser": HOSTILE[1:]}))


def test_names_stay_text_in_a_terminal(ranking):
    text = repr(ranking)
    assert "\\x1b[2Joak\\u202e" in text
    assert "[bold]elm[/]" in text
    assert "provisional" in text


def test_a_narrow_terminal_folds_names_and_cuts_no_figure():
    ranking = duelrank.rank([{"winner": "x" * 200, "loser": "elm", "weight": 123_456}])
    Console(file=(page := io.StringIO()), width=70).print(terminal.table(ranking.document()))
    assert page.getvalue().count("123,456") == 3
    assert page.getvalue().count("x") == 200


def test_an_empty_ranking_and_one_without_intervals_display():
    assert repr(duelrank.Board().refit()) == "0 events, 0 items."
    plain = duelrank.rank([{"winner": "oak", "loser": "elm"}], intervals=False)
    assert repr(plain).split()[:6] == ["#", "item", "rating", "won", "lost", "tied"]


def test_names_stay_text_in_a_notebook(ranking):
    page = ElementTree.fromstring(ranking._repr_html_().replace("<br>", " "))
    assert [row[1].text for row in page.iter("tr")][2:] == HOSTILE[1:]


def test_no_cell_is_a_formula_and_numbers_stay_numbers():
    names = ["=1+1", "+x", "-x", "@x", "x;=1", "\x1bx", "a-b", "é"]
    text = spreadsheet.csv(pl.DataFrame({"item": names, "score": -1.5}))
    items, scores = zip(*list(csv.reader(io.StringIO(text)))[1:], strict=True)
    assert items == ("'=1+1", "'+x", "'-x", "'@x", "x;'=1", "\\x1bx", "a-b", "é")
    assert set(scores) == {"-1.5"}


def test_doubt_is_not_rounded_away():
    assert [cells.percent(p) for p in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]


def test_plots(ranking, tmp_path):
    ranking.plot(tmp_path / "top.svg")
    assert "3. <script>$\\x$" in ElementTree.parse(tmp_path / "top.svg").getroot().itertext()
    ranking.plot(tmp_path / "top.PNG")
    assert (tmp_path / "top.PNG").read_bytes().startswith(b"\x89PNG")
    for name in ("top.gif", "absent/top.svg"):
        with pytest.raises(duelrank.Error, match="top"):
            ranking.plot(tmp_path / name)


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [
        (0.214, 0.031, "+37.2 (se 5.4) in rating points, +0.214 (se 0.031) in score"),
        (-3.68e-17, 0.9, "+0 (se 156) in rating points, +0.00 (se 0.90) in score"),
        (-3.68e-17, None, "+0 in rating points, +0 in score"),
    ],
)
def test_an_effect_is_shown_in_rating_points_too(ranking, value, se, text):
    document = ranking.document() | {"fit": {"effects": {"home": {"value": value, "se": se}}}}
    assert f"Effect of home: {text}." in cells.remarks(document)
