import time

import pytest
from playwright.sync_api import expect

from tests.servers.support import wait_until
from tests.service.page.steps import follow, pair

THINGS = [f"thing {number:02}" for number in range(1, 31)]


def records(server, board, events):
    rows = server.ranking(board, events)["items"]
    return {row["item"]: (row["wins"], row["losses"], row["ties"]) for row in rows}


def add_items(server, board, items):
    server.http.post(f"/v1/boards/{board}/items", json={"items": items}).raise_for_status()
    return f"{server.url}/?board={board}&screen=vote"


def test_a_newcomer_votes_by_keyboard_until_the_top_settles(server, visit):
    page = visit(f"{server.url}/?screen=boards", reduced_motion="reduce")
    page.get_by_label("Board name").fill("things")
    page.keyboard.press("Tab")
    page.keyboard.insert_text("\n".join(reversed(THINGS)) + "\n\n")
    page.keyboard.press("Tab")
    page.keyboard.type("5\n")
    next_key = """() => {
        const [a, b] = [...document.querySelectorAll(".choice bdi")].map((name) => name.innerText);
        if (document.querySelector(".verdict.settled")) return "settled";
        return a && (a < b ? "ArrowLeft" : "ArrowRight");
    }"""
    keys = iter(lambda: wait_until(lambda: page.evaluate(next_key)), "settled")
    for votes, key in enumerate(keys):
        assert votes < 2000
        if votes and votes % 10 == 0:  # Unlike a person, this voter could outrun a busy server.
            server.ranking("things", votes)
        page.keyboard.press(key)
    assert sorted(page.locator(".row.top .name").all_inner_texts()) == THINGS[:5]


@pytest.mark.parametrize("items", [("a", "b"), ("tie", "draw")], ids="-".join)
def test_items_named_like_labels_get_the_right_result(server, visit, items):
    board, (first, second) = "-".join(items), items
    page = visit(add_items(server, board, items))
    for winner in (first, first, second):
        page.keyboard.press("ArrowLeft" if pair(page)[0] == winner else "ArrowRight")
    pair(page)
    page.get_by_role("button", name="Tie", exact=True).click()
    assert records(server, board, 4) == {first: (2, 1, 1), second: (1, 2, 1)}


def test_undo_takes_a_vote_back_and_offers_its_pair_again(server, visit):
    page = visit(add_items(server, "undo", THINGS))
    a, b = pair(page)
    page.keyboard.press("ArrowLeft")
    assert records(server, "undo", 1)[a] == (1, 0, 0)
    page.keyboard.press("u")
    assert pair(page) == [a, b]
    for _ in range(3):  # A held key repeats.
        page.keyboard.down("ArrowRight")
    expect(page.get_by_text("1 vote from you")).to_be_visible()
    expect(page.locator(".row .name")).to_have_text([b, a])
    assert records(server, "undo", 1) == {b: (1, 0, 0), a: (0, 1, 0)}


def test_a_vote_whose_answer_is_lost_counts_once(server, visit):
    page = visit(add_items(server, "retry", ["oak", "elm"]), failed_requests=True)

    def lose_answer(route):
        route.fetch()
        route.abort()

    page.route("**/events", lose_answer, times=1)
    pair(page)
    page.keyboard.press("ArrowDown")
    with page.expect_response("**/events"):
        expect(page.get_by_text("1 vote waiting")).to_be_visible()
    server.post("retry", [{"winner": "oak", "loser": "elm"}])
    assert records(server, "retry", 2) == {"oak": (1, 0, 1), "elm": (0, 1, 1)}


def test_a_clock_that_is_two_days_fast_still_votes(server, visit):
    page = visit(add_items(server, "fast", ["oak", "elm"]))
    page.clock.set_system_time(time.time() + 2 * 86_400)
    page.get_by_role("button", name="elm").click()
    assert records(server, "fast", 1)["elm"] == (1, 0, 0)


def test_a_vote_in_an_open_tab_does_not_bring_a_deleted_board_back(server, visit):
    page = visit(add_items(server, "gone", ["oak", "elm"]), failed_requests=True)
    pair(page)
    server.http.delete("/v1/boards/gone").raise_for_status()
    with page.expect_response("**/events") as answer:
        page.keyboard.press("ArrowLeft")
    assert (answer.value.status, server.http.get("/v1/boards/gone").status_code) == (404, 404)


def test_an_undo_that_comes_too_late_says_so(server, visit):
    page = visit(add_items(server, "late", ["oak", "elm"]))
    page.get_by_role("button", name="elm").click()
    server.ranking("late", 1)
    for start in (0, 10_000):
        votes = [{"winner": "oak", "loser": "elm", "event_id": start + n} for n in range(10_000)]
        server.http.post("/v1/boards/late/events", json=votes, headers={"Duelrank-Vote": "true"})
    page.keyboard.press("u")
    expect(page.get_by_text("Your vote still stands: too many votes")).to_be_visible()
    assert records(server, "late", 20_001)["elm"] == (1, 20_000, 0)


def test_setup_keeps_an_item_that_is_hidden_while_it_saves(server, visit):
    def hide_first(route):
        if route.request.method != "GET":
            server.http.patch(view, json={"hidden": ["ash"]}).raise_for_status()
        route.continue_()

    view = "/v1/boards/raced/views/default"
    server.http.put(view, json={"top": 3}).raise_for_status()
    page = visit(f"{server.url}/?board=raced&screen=setup")
    page.route(f"**{view}", hide_first)
    expect(page.get_by_label("Find the top")).to_have_value("3")
    page.get_by_label("Find the top").fill("1")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Find the top")).to_have_count(0)
    options = server.http.get(view).json()
    assert (options["top"], options["hidden"]) == (1, ["ash"])


def test_setup_keeps_other_options_and_a_new_board_replaces_none(server, visit):
    view = "/v1/boards/kept/views/default"
    server.http.put(view, json={"top": 3, "hidden": ["ash"]}).raise_for_status()
    page = visit(f"{server.url}/?board=kept&screen=setup", failed_requests=True)
    expect(page.get_by_label("Find the top")).to_have_value("3")
    page.get_by_label("Things to rank").fill("oak\nelm")
    page.get_by_label("Find the top").fill("1")
    page.get_by_role("button", name="Save").click()
    assert sorted(pair(page)) == ["elm", "oak"]

    page.get_by_role("link", name="Boards").click()
    page.get_by_label("Board name").fill("kept")
    page.get_by_label("Things to rank").fill("\n".join(THINGS))
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_text("A board has this name already")).to_be_visible()
    options = server.http.get(view).json()
    assert (options["top"], options["hidden"]) == (1, ["ash"])


def test_a_double_click_a_double_tap_and_a_held_enter_are_one_vote_each(server, visit):
    page = visit(add_items(server, "twice", THINGS), has_touch=True)
    choice = page.locator(".choice").first
    choice.dblclick()
    expect(choice).to_be_enabled()
    choice.evaluate("(button) => { button.click(); button.click(); }")  # Some phones count no taps.
    for _ in range(3):
        expect(choice).to_be_enabled()
        page.keyboard.down("Enter")
    expect(page.get_by_text("3 votes from you")).to_be_visible()
    server.ranking("twice", 3)


def test_votes_for_a_hung_server_outlast_screens_and_tabs_and_count_once(server, visit):
    address = add_items(server, "hung", THINGS)
    page = visit(address, failed_requests=True)
    profile, hung = page.context, []
    profile.route("**/events", lambda route: hung.append(route))
    for key in ("ArrowLeft", "ArrowRight", "ArrowDown", "u"):
        pair(page)
        page.keyboard.press(key)
    expect(page.get_by_text("4 votes waiting")).to_be_visible()
    hung[0].fetch()  # The server has the first after all.
    follow(page, "Boards")
    expect(page.get_by_text("4 votes waiting")).to_be_visible()
    page.close()
    profile.unroute("**/events")

    tabs = [profile.new_page(), profile.new_page()]
    for tab in tabs:
        tab.goto(address)
    for tab in tabs:
        expect(tab.get_by_text("2 votes from you")).to_be_visible()
        expect(tab.locator(".toast")).to_have_count(0)
    assert sum(ties for _, _, ties in records(server, "hung", 2).values()) == 0
    follow(tabs[0], "Leaderboard", "Vote")
    tabs[0].keyboard.press("u")
    expect(tabs[1].get_by_text("1 vote from you")).to_be_visible()
    server.ranking("hung", 1)


def test_skipping_brings_another_pair_and_a_phone_shows_the_gauge(server, visit):
    page = visit(add_items(server, "four", THINGS[:4]), viewport={"width": 320, "height": 568})
    for _ in range(20):
        skipped = set(pair(page))
        page.keyboard.press("s")
        assert set(pair(page)) != skipped
    for part in (page.locator(".gauge"), page.locator(".choice").last):
        expect(part).to_be_in_viewport(ratio=1)
