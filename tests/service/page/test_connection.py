import pytest
from playwright.sync_api import expect

from tests.servers.service import Service
from tests.service.page.steps import give_token

TOKENS = {"DUELRANK_TOKEN": "main-secret", "DUELRANK_VOTE_TOKEN": "vote-secret"}


@pytest.fixture(scope="module")
def guarded():
    with Service(env=TOKENS) as service:
        service.post("trees", [{"winner": "oak", "loser": "elm"}])
        service.ranking("trees", 1)
        yield service


def test_the_vote_token_is_asked_for_and_can_undo(guarded, visit):
    guarded.http.post("/v1/boards/fish/items", json=["cod", "eel"]).raise_for_status()
    page = visit(f"{guarded.url}/?board=fish&screen=vote", failed_requests=True)
    page.get_by_role("button", name="cod").click()
    give_token(page, "guess")
    expect(page.get_by_role("dialog")).to_contain_text("does not know that token")
    give_token(page, "vote-secret")
    expect(page.locator(".row .name")).to_have_text(["cod", "eel"])
    page.keyboard.press("u")
    guarded.ranking("fish", 0)
    expect(page.get_by_text("0 votes from you")).to_be_visible()


def test_the_vote_token_votes_on_a_private_server_and_sees_no_ranking(visit):
    with Service("--private", env=TOKENS) as service:
        service.http.post("/v1/boards/fish/items", json=["cod", "eel"]).raise_for_status()
        page = visit(f"{service.url}/?board=fish&screen=vote", failed_requests=True)
        give_token(page, "vote-secret")
        expect(page.get_by_role("status")).to_have_text("Private")
        page.get_by_role("button", name="cod").click()
        assert service.ranking("fish", 1)["items"][0]["item"] == "cod"
        for absent in ("dialog", ".banner", ".progress"):
            expect(page.locator(absent)).to_be_hidden()
        page.get_by_role("link", name="Leaderboard").click()
        expect(page.get_by_role("dialog")).to_contain_text("needs the main token")


def test_a_private_board_without_a_scheduler_needs_the_token_and_is_stale(visit):
    with Service("--private", env=TOKENS, command="api") as service:
        service.post("trees", [{"winner": "oak", "loser": "elm"}])
        page = visit(service.url, failed_requests=True)
        addresses = []
        page.on("request", lambda request: addresses.append(request.url))
        give_token(page, "main-secret")
        expect(page.get_by_role("status")).to_have_text("Stale")
        expect(page.locator(".banner")).to_contain_text("No scheduler")
        assert any("/stream" in address for address in addresses)
        assert not any("secret" in address for address in [*addresses, page.url])


def test_the_page_and_a_waiting_vote_outlast_a_restart(guarded, visit):
    page = visit(f"{guarded.url}/?board=trees&screen=vote", failed_requests=True)
    status, elm = page.get_by_role("status"), page.get_by_role("button", name="elm")
    elm.click()
    give_token(page, "vote-secret")
    expect(page.locator(".row .rating strong")).to_have_text(["1000", "1000"])

    guarded.stop()
    expect(status).to_have_text("Reconnecting")
    expect(page.locator(".banner")).to_contain_text("This ranking is from")
    elm.click()
    expect(page.get_by_text("1 vote waiting")).to_be_visible()

    guarded.start()
    expect(status).to_have_text("Live")
    expect(page.locator(".row.provisional .rank")).to_have_text(["1", "2"])
    expect(page.locator(".row .name")).to_have_text(["elm", "oak"])
    expect(page.locator(".banner")).to_be_hidden()
    assert guarded.ranking("trees")["events"] == 3


def test_pause_holds_the_table(guarded, visit):
    guarded.post("held", [{"winner": "oak", "loser": "elm"}])
    page = visit(f"{guarded.url}/?board=held")
    expect(page.locator(".row .name")).to_have_text(["oak", "elm"])
    with page.expect_event("requestfailed", lambda request: "/stream" in request.url):
        page.get_by_role("button", name="Pause").click()
    guarded.post("held", [{"winner": "elm", "loser": "oak", "weight": 5}])
    guarded.ranking("held", 6)
    expect(page.get_by_role("status")).to_have_text("Paused")
    expect(page.locator(".row .name")).to_have_text(["oak", "elm"])
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".row .name")).to_have_text(["elm", "oak"])
