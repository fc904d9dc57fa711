"""A board from its list to its deletion: private, on Redis, in separate roles, under a prefix."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.servers.proxy import proxy
from tests.servers.redis import RedisServer
from tests.servers.service import Service
from tests.servers.support import wait_until
from tests.service.page.steps import follow, give_token, ladder, names, pair, press

TOKENS = {"DUELRANK_TOKEN": "main-secret", "DUELRANK_VOTE_TOKEN": "vote-secret&+#"}
FIGHTS = "red,blue,won\n" + "Ito,Diaz,Red\nDiaz,Roy,Red\nRoy,Ito,Blue\n" * 3


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        RedisServer(tmp_path_factory.mktemp("redis")) as redis,
        Service("--store", redis.url, "--private", env=TOKENS, command="api") as api,
        Service("--store", redis.url, "--interval", "0.02", command="schedule"),
        proxy(api.url) as front,
    ):
        yield SimpleNamespace(api=api, url=front.url, log=front.folder / "access.log")


def organiser(site, visit, query):
    page = visit(f"{site.url}/?{query}", failed_requests=True, reduced_motion="reduce")
    give_token(page, "main-secret")
    return page


def test_a_list_is_voted_on_by_invitation_and_a_voter_is_left_out(site, visit):
    page, board = organiser(site, visit, "screen=boards"), "team-lunch-2027"
    page.get_by_label("Board name").fill("Team lunch 2027")
    page.get_by_label("Things to rank").fill("1. Pizza\n2. pizza\n3) Pho\n4. 1. FC Currywurst")
    expect(page.get_by_label("Find the top")).to_have_value("1")
    press(page, "Create and start voting")
    expect(page.get_by_role("dialog")).to_contain_text("Pizza and pizza")
    press(page, "They are the same")
    assert set(pair(page)) < {"Pizza", "Pho", "1. FC Currywurst"}
    expect(page.locator("h1")).to_have_text("Team lunch 2027")
    page.keyboard.press("ArrowDown")
    follow(page, "Set up")
    expect(page.locator(".entries li")).to_have_count(3)
    expect(page.get_by_text("no result")).to_have_count(1)
    press(page, "Edit Pho")
    page.get_by_role("dialog").get_by_label("Name").fill("Phở")
    press(page, "Apply")
    expect(page.get_by_role("button", name="Edit Phở")).to_be_visible()
    follow(page, "Voters")
    invitation = page.locator(".snippet pre").inner_text()

    guest = visit(invitation, failed_requests=True)
    guest.get_by_label("Your name").fill("Susan")
    guest.keyboard.press("Enter")
    for key in ("ArrowLeft", "ArrowLeft", "ArrowRight"):
        pair(guest)
        guest.keyboard.press(key)
    guest.reload()
    press(guest, "Undo")
    expect(guest.get_by_text("2 votes from you")).to_be_visible()
    expect(guest.locator(".toast")).to_have_count(0)
    assert guest.url == f"{site.url}/?board={board}&screen=vote"

    susan = page.get_by_role("listitem").filter(has_text="Susan")
    expect(susan).to_contain_text("2 votes")
    for label, events in (("Leave out", 1), ("Bring back", 3)):
        susan.get_by_role("button", name=label).click()
        site.api.ranking(board, events)
    susan.get_by_role("button", name="Erase").click()
    press(page, "Erase")
    expect(page.locator(".entries li")).to_have_text([re.compile("guest")])

    follow(page, "Board")
    page.get_by_label("Title").fill("<i>Lunch</i>")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("<i>Lunch</i>")
    press(page, "Delete…")
    page.get_by_label("To confirm").fill("team")
    press(page, "Delete for good")
    expect(page.get_by_role("dialog")).to_contain_text("not this board's name")
    page.get_by_label("To confirm").fill(board)
    press(page, "Delete for good")
    expect(page.get_by_text("Rank a list by voting")).to_be_visible()
    guest.keyboard.press("ArrowLeft")
    expect(guest.get_by_text("Your vote was not counted")).to_be_visible()
    assert site.api.http.get(f"/v1/boards/{board}").status_code == 404
    log = site.log.read_text()
    assert "/rank/v1/boards/" in log
    assert "secret" not in log + site.api.log


def test_items_and_views_are_managed_on_screen(site, visit):
    api = site.api
    api.post("trees", [*ladder(["oak", "elm", "Elm tree", "ash", "yew"]), {"winner": "<b>fir"}])
    api.post("trees", [{"winner": "box", "loser": "oak"}])
    page = organiser(site, visit, "board=trees&screen=setup&section=views")

    def ratings(view):
        answer = api.http.get("/v1/boards/trees/ranking", params={"view": view}).json()
        return {row["item"]: round(row["rating"]) for row in answer.get("items", [])}

    def edit(item, field, value):
        press(page, f"Edit {item}")
        page.get_by_role("dialog").get_by_label(field).fill(value)
        press(page, "Apply")

    page.get_by_label("Its name").fill("regulars")
    press(page, "Add view")
    expect(page.get_by_text("Rules of regulars")).to_be_visible()
    page.get_by_label("Fewest games").fill("5")
    page.get_by_label("Active within").fill("soon")
    press(page, "Save")
    expect(page.locator("form .error").first).to_contain_text("'soon'")
    page.get_by_label("Active within").fill("")
    press(page, "Save")
    expect(names(page)).to_have_count(6)
    expect(page.locator(".row.unranked")).to_contain_text(["box"])
    expect(page.locator(".covers")).to_have_text("A rank takes 5 games.")
    with page.expect_download() as download:
        press(page, "Download as CSV")
    assert len(download.value.path().read_text().splitlines()) == 1 + 6

    follow(page, "Set up")
    edit("Elm tree", "Name", "elm")
    edit("oak", "Anchor", "1500")
    expect(page.get_by_text("is anchored at 1500")).to_be_visible()
    edit("oak", "Name", "Oak")
    expect(page.get_by_text("is now Oak")).to_be_visible()
    press(page, "Hide ash")
    expect(page.get_by_text("is hidden")).to_be_visible()
    press(page, "Erase yew")
    press(page, "Erase")
    wait_until(lambda: set(ratings("default")) == {"Oak", "elm", "box"})
    wait_until(lambda: ratings("regulars").get("Oak") == 1500)
    assert ratings("default")["Oak"] != 1500
    press(page, "Restore oak")
    expect(page.get_by_text("First release the anchor of Oak")).to_be_visible()
    for label in ("Show ash", "Restore Elm tree"):
        press(page, label)
        expect(page.get_by_role("button", name=label)).to_have_count(0)
    wait_until(lambda: set(ratings("default")) == {"Oak", "elm", "Elm tree", "ash", "box"})

    follow(page, "Rejected")
    expect(page.locator(".letter code")).to_have_text('{"winner": "<b>fir"}')
    follow(page, "Views")
    press(page, "Delete this view")
    press(page, "Delete")
    expect(page.get_by_text("Rules of Overall")).to_be_visible()
    assert api.http.get("/v1/boards/trees/views/regulars").status_code == 404


def test_a_renamed_item_is_shown_cleared_and_restored_as_one_item(site, visit):
    site.api.post("woods", ladder(["oak", "elm", "ash", "yew"]))
    http, board = site.api.http, "/v1/boards/woods"
    http.post(f"{board}/items", json=[{"name": "yew", "description": "Old"}])
    aliases = {"oak": "Oak", "elm": "Elm", "yew": "Yew"}
    http.patch(f"{board}/views/default", json={"aliases": aliases, "hidden": ["oak", "Elm"]})

    def shown():
        rows = http.get(f"{board}/ranking").json().get("items", [])
        return {row["item"]: row.get("description") for row in rows}

    wait_until(lambda: shown() == {"ash": None, "Yew": "Old"})
    page = organiser(site, visit, "board=woods&screen=setup")
    for label in ("Show Oak", "Restore elm"):
        press(page, label)
        expect(page.get_by_role("button", name=label, exact=True)).to_have_count(0)
    press(page, "Edit Yew")
    page.get_by_role("dialog").get_by_label("Description").fill("")
    press(page, "Apply")
    wait_until(lambda: shown() == {"Oak": None, "ash": None, "Yew": None})


def test_the_api_reference_works_under_the_prefix(site, visit):
    page = visit(f"{site.url}/docs", failed_requests=True)
    page.get_by_text("/v1/boards", exact=True).first.click()
    press(page, "Try it out")
    with page.expect_response("**/v1/boards") as answer:
        press(page, "Execute")
    assert (answer.value.url, answer.value.status) == (f"{site.url}/v1/boards", 401)


def test_a_dropped_file_is_previewed_corrected_and_continued(site, visit):
    page = organiser(site, visit, "screen=boards")

    def drop(text):
        transfer = page.evaluate_handle(
            """(text) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], "fights.csv"));
                return transfer;
            }""",
            text,
        )
        page.locator(".drop").dispatch_event("drop", {"dataTransfer": transfer})
        expect(page.get_by_text("Correct the file, or how it is read.")).to_be_visible()
        for label, column in (("First side", "red"), ("Second side", "blue"), ("Winner", "won")):
            page.get_by_role("combobox", name=label, exact=True).select_option(column)
        for label, word in (("a first side's win", "Red"), ("a second side's win", "Blue")):
            page.get_by_label(label).fill(word)
            page.keyboard.press("Tab")

    drop(FIGHTS)
    expect(page.get_by_text("9 results among 3 items")).to_be_visible()
    expect(page.locator(".samples li").nth(2)).to_have_text("Ito beat Roy")
    assert site.api.http.get("/v1/boards/fights").status_code == 404
    press(page, "Rank these results")
    expect(names(page)).to_have_text(["Ito", "Diaz", "Roy"])

    follow(page, "Set up", "Board")
    drop(FIGHTS + "Roy,Kay,Red\n")
    press(page, "Add these results")
    expect(names(page)).to_have_count(4)
    site.api.ranking("fights", 10)
