from playwright.sync_api import expect

from tests.servers.proxy import proxy
from tests.service.page.steps import follow, ladder, names, press

MODELS = [f"gemini-1.5-pro-{end}" for end in ("exp-0801", "api-0514", "api-0409-preview")]


def test_eight_embeds_of_eight_boards_are_live_and_fit_their_host(server, visit):
    boards = [f"embedded-{n}" for n in range(8)]
    for board in boards:
        server.post(board, ladder(MODELS[:2]))
    page = visit(f"{server.url}/?board={boards[0]}&screen=setup&section=share")
    page.get_by_label("Colours").select_option("dark")
    code = page.locator(".snippet pre").first.inner_text()

    with proxy(server.url) as host:
        frames = "".join(code.replace(boards[0], board) for board in boards)
        (host.folder / "index.html").write_text(f"<!doctype html>{frames}")
        page = visit(host.origin, others=[server.url], viewport={"width": 320, "height": 6000})
        for board in boards:
            frame = page.frame_locator(f"[title={board}]")
            expect(frame.get_by_role("heading")).to_have_text(board)
            expect(names(frame)).to_have_text(MODELS[:2])
        for board in boards:
            server.post(board, ladder(MODELS[::-1], 1000))
        for frame in page.frames[1:]:
            expect(names(frame)).to_have_text(MODELS[::-1])
            expect(frame.get_by_role("status")).to_have_text("Live")
            frame.wait_for_function(
                "() => innerHeight === Math.ceil(document.body.getBoundingClientRect().height)"
            )
            uncut = "(all) => all.every((name) => name.scrollWidth <= name.clientWidth)"
            assert names(frame).evaluate_all(uncut)
            expect(frame.locator("html")).to_have_css("color-scheme", "dark")


def test_a_server_without_a_token_takes_votes_through_a_proxy_on_its_machine(server, visit):
    server.http.post("/v1/boards/proxied/items", json=["oak", "elm"]).raise_for_status()
    with proxy(server.url) as front:
        page = visit(f"{front.url}?board=proxied")
        follow(page, "Vote")
        press(page, "elm")
        expect(names(page)).to_have_text(["elm", "oak"])
