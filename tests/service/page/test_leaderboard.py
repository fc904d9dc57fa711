import re
import subprocess
from random import Random

import pytest
from playwright.sync_api import expect

from tests.servers.support import program
from tests.service.page.fitting import FONTS, misfits, on_a_phone
from tests.service.page.steps import follow, ladder, names, press

NAMES = [f"tree {number:02}" for number in range(1, 71)]
ODD_NAMES = [
    "<img src=x onerror=alert(1)>",
    "a/../b?c=d#e",
    "..",
    ".",
    "100%2F & +",
    "שלום 木 🌳",
    "__proto__",
    "W" * 256,
]


@pytest.fixture(scope="module")
def forest(server):
    board = "/v1/boards/forest"
    server.post("forest", ladder(NAMES, tags={"soil": "clay"}))
    server.post("forest", ladder(NAMES[2::-1], 1, tags={"soil": "wet/dry"}))
    server.http.put(f"{board}/views/default", json={"split": "soil"}).raise_for_status()
    server.http.put(f"{board}/views/plain", json={"intervals": False}).raise_for_status()
    for part in ("clay", "wet/dry"):
        server.ranking("forest", view=f"default:{part}")
    return f"{server.url}/?board=forest"


def test_rows_show_what_the_api_says(server, forest, visit):
    page, ranking = visit(forest), server.ranking("forest")
    row = ranking["items"][9]
    expect(names(page)).to_have_text(NAMES[:30])
    expect(page.locator(".row.top")).to_have_count(10)
    tenth = page.locator(".row").nth(9)
    expect(tenth.locator(".rating strong")).to_have_text(f"{row['rating']:.0f}")
    expect(tenth.locator(".range")).to_have_text(f"{row['best_rank']}–{row['worst_rank']}")
    expect(tenth.locator(".chance")).to_have_text(f"{row['p_top']:.0%}")
    expect(page.locator(".gauge")).to_have_text(f"{ranking['top']['probability']:.0%}")
    expect(page.locator(".verdict h2")).to_have_text("The top 10 is still open")

    # The bar's ends are where the axis puts the ends of the interval.
    def middle(element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2

    first, second = page.locator(".ticks span").all()[:2]
    per_point = (middle(second) - middle(first)) / (
        int(second.inner_text()) - int(first.inner_text())
    )
    bar = tenth.locator(".bar").bounding_box()
    for pixel, end in ((bar["x"], "rating_low"), (bar["x"] + bar["width"], "rating_high")):
        expected = middle(first) + per_point * (row[end] - int(first.inner_text()))
        assert pixel == pytest.approx(expected, abs=1.5)


def test_paging_and_search_are_in_the_address(forest, visit):
    page = visit(forest)
    for shown in (NAMES[30:60], NAMES[60:]):
        page.get_by_role("button", name="Next").click()
        expect(names(page)).to_have_text(shown)
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    page.reload()
    page.get_by_role("button", name="Previous").click()
    expect(names(page)).to_have_text(NAMES[30:60])

    page.keyboard.type("/TREE 6")
    expect(names(page)).to_have_text(NAMES[59:69])
    page.get_by_role("link", name="tree 65").press("Enter")
    expect(page.locator(".item-name")).to_have_text("tree 65")
    page.go_back()
    expect(names(page)).to_have_text(NAMES[59:69])
    page.get_by_role("searchbox").fill("shrub")
    expect(page.get_by_text("No item matches.")).to_be_visible()


def test_a_view_can_be_a_part_or_lack_intervals(forest, visit):
    page = visit(forest)
    expect(page.locator("#pick-View option")).to_have_text(["Overall", "clay", "wet/dry", "plain"])
    page.get_by_label("View").select_option("default:wet/dry")
    expect(names(page)).to_have_text(NAMES[2::-1])
    expect(page.locator(".tag")).to_have_text(["provisional"] * 3)
    page.get_by_label("View").select_option("plain")
    expect(names(page)).to_have_text(NAMES[:30])
    expect(page.get_by_role("columnheader", name="Rank range")).to_be_hidden()
    names(page).first.get_by_role("link").click()
    expect(page.locator(".tiles dt")).to_have_text(["Rank", "Rating", "Points won"])
    assert not re.search("NaN|undefined|null", page.locator("main").inner_text())


def test_the_heat_map_is_read_by_keyboard(server, forest, visit):
    page = visit(f"{forest}&screen=matchups")
    cells = server.http.get("/v1/boards/forest/matchups").json()["cells"]
    [cell] = [cell for cell in cells if (cell["a"], cell["b"]) == ("tree 02", "tree 09")]
    page.get_by_role("link", name="tree 01").focus()
    for key in ["Tab", "ArrowDown", *["ArrowRight"] * 8]:
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text(f"{cell['probability'] * 100:.0f}")
    expect(page.locator(".readout")).to_have_text(
        f"tree 02 beats tree 09 with probability {cell['probability']:.0%}. "
        "So far: 7.5 won, 2.5 lost, 0 tied."
    )


def test_the_bare_table_has_the_top_and_no_controls(server, forest, visit):
    page = visit(f"{forest}&embed=1&screen=vote")
    expect(names(page)).to_have_text(NAMES[:10])
    expect(page.locator("a, button, input")).to_have_count(0)
    page.goto(f"{server.url}/?embed=1&screen=boards")
    expect(page.get_by_text("Name a board")).to_be_visible()
    expect(page.locator("a, button, input")).to_have_count(0)


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_a_row_moves_to_its_new_place_and_keeps_the_focus(server, visit, motion):
    server.post(motion, ladder(["oak", "elm", "ash"]))
    page = visit(f"{server.url}/?board={motion}", reduced_motion=motion)
    page.get_by_role("link", name="ash").focus()
    page.evaluate("""() => {
        window.moved = new Set();
        const animate = Element.prototype.animate;
        Element.prototype.animate = function (...given) {
            moved.add(this.querySelector(".name")?.textContent);
            return animate.apply(this, given);
        };
    }""")
    server.post(motion, ladder(["ash", "oak", "elm"], 1000))
    expect(names(page)).to_have_text(["ash", "oak", "elm"])
    expect(page.get_by_role("link", name="ash")).to_be_focused()
    assert page.evaluate("moved.has('ash')") == (motion != "reduce")


def test_an_empty_board_shows_a_command_that_fills_it(server, visit):
    server.http.put("/v1/boards/empty", json={}).raise_for_status()
    page = visit(f"{server.url}/?board=empty")
    program("curl", "install the package curl")
    command = page.locator(".notice pre").inner_text()
    subprocess.run(["sh", "-c", f"{command} --noproxy '*'"], check=True, capture_output=True)
    expect(names(page)).to_have_text(["oak", "elm"])

    server.post("empty", [{"winner": "oak", "loser": "ash"}, {"winner": "cod", "loser": "eel"}])
    expect(page.locator(".row.unranked .tag")).to_have_text(["group 1"] * 2)
    expect(page.locator(".notes")).to_contain_text("2 items have no rank")


@pytest.mark.parametrize("font", FONTS)
def test_names_stay_text_and_fit_a_phone(server, visit, font):
    server.post(f"odd-{font}", ladder(ODD_NAMES))
    page = on_a_phone(visit, f"{server.url}/?board=odd-{font}", font)

    def check():
        expect(page.locator("main img")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        assert misfits(page) == []

    expect(names(page)).to_have_text(ODD_NAMES)
    check()
    for name in ODD_NAMES:
        page.get_by_role("link", name=name, exact=True).press("Enter")
        expect(page.locator(".item-name")).to_have_text(name)
        page.locator(".opponents th").first.wait_for()
        assert set(page.locator(".opponents th").all_inner_texts()) == set(ODD_NAMES) - {name}
        check()
    for tab, content in (("Head to head", ".heat"), ("Vote", ".choice bdi"), ("Set up", "form")):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator(content).first).to_be_visible()
        check()


def test_the_long_figures_of_a_large_board_fit_a_phone(server, visit):
    random, items = Random(1), [f"entrant {number}" for number in range(20_000)]
    events = [{"winner": item, "loser": items[n // 9]} for n, item in enumerate(items) if n]
    events += [dict(zip(("winner", "loser"), random.sample(items, 2), strict=True)) for _ in items]
    server.post("large", [*events, *ladder(items[:3], 123_456_789)])
    server.ranking("large")
    board = f"{server.url}/?board=large"
    page = on_a_phone(visit, board, "wide")
    for address, content in (
        (board, ".row"),
        (f"{board}&offset=15000", ".row"),
        (f"{board}&item=entrant 1", ".opponents th"),
        (f"{board}&screen=matchups", ".heat"),
        (f"{board}&screen=vote", ".progress .row"),
        (f"{board}&embed=1", ".row"),
        (f"{server.url}/?screen=boards", ".boards"),
    ):
        page.goto(address)
        expect(page.locator(content).first).to_be_visible()
        assert misfits(page) == [], address


def test_a_view_that_cannot_be_fitted_says_why_until_it_can(server, visit):
    server.post("unfit", [{"winner": "oak", "loser": "elm"}])
    server.http.put("/v1/boards/unfit/views/default", json={"prior": 0}).raise_for_status()
    page = visit(f"{server.url}/?board=unfit")
    expect(page.locator(".banner")).to_contain_text("'oak' is unbeaten")
    server.post("unfit", [{"winner": "elm", "loser": "oak", "weight": 2}])
    expect(names(page)).to_have_text(["elm", "oak"])
    expect(page.locator(".banner")).to_be_hidden()


def test_next_starts_at_the_top_and_back_returns_to_the_place(forest, visit):
    page = visit(forest)
    page.get_by_role("button", name="Next").scroll_into_view_if_needed()
    first_place = page.evaluate("scrollY")
    press(page, "Next")
    expect(names(page)).to_have_text(NAMES[30:60])
    assert first_place > page.evaluate("scrollY") == 0
    page.get_by_role("link", name="tree 58").scroll_into_view_if_needed()
    second_place = page.evaluate("scrollY")
    follow(page, "tree 58")
    expect(page.locator(".item-name")).to_have_text("tree 58")
    for shown, place in ((NAMES[30:60], second_place), (NAMES[:30], first_place)):
        page.go_back()
        expect(names(page)).to_have_text(shown)
        page.wait_for_function("(place) => scrollY === place", arg=place)


def test_a_pause_holds_one_version_and_equal_items_make_one_top(server, visit):
    ring = [{"winner": a, "loser": b} for a, b in zip(NAMES, [*NAMES[1:], NAMES[0]], strict=True)]
    server.post("ring", ring)
    server.ranking("ring", 70)
    page = visit(f"{server.url}/?board=ring")
    expect(page.locator(".row.top")).to_have_count(10)
    with page.expect_event("requestfailed", lambda request: "/stream" in request.url):
        press(page, "Pause")
    server.post("ring", ladder(NAMES[::-1]))
    server.ranking("ring", 70 + 24_150)
    ratings = page.locator(".row .rating strong")
    press(page, "Next")
    expect(page.get_by_text("31–60 of 70 items")).to_be_visible()
    expect(ratings).to_have_text(["1000"] * 30)
    expect(page.locator(".row.top, .cut")).to_have_count(0)
    page.get_by_role("searchbox").fill("trée 70")
    expect(ratings).to_have_text(["1000"])
    page.get_by_role("searchbox").fill("tree 70")
    press(page, "Resume")
    expect(ratings).not_to_have_text(["1000"])
    expect(page.locator(".summary")).to_contain_text("24,220")


def test_a_mistyped_address_says_so_and_sets_nothing_up(server, visit):
    page = visit(f"{server.url}/?board=forrest&screen=setup", failed_requests=True)
    expect(page.get_by_role("status")).to_have_text("Not found")
    expect(page.locator(".banner")).to_contain_text("There is no board 'forrest'")
    expect(page.get_by_text("Nothing to set up")).to_be_visible()
    server.post("forrest", ladder(NAMES[:2]))
    expect(page.get_by_role("status")).to_have_text("Live")

    page.reload()
    page.get_by_label("Things to rank").fill("oak")
    server.http.delete("/v1/boards/forrest").raise_for_status()
    expect(page.get_by_role("status")).to_have_text("Not found")
    press(page, "Save")
    expect(page.locator("form .error").first).to_contain_text("no board")
    assert server.http.get("/v1/boards/forrest").status_code == 404
