"""The main flows, once, in a second engine."""

from tests.servers.browser import firefox
from tests.servers.support import wait_until


def test_a_list_and_a_file_become_rankings_in_firefox(server, tmp_path):
    results = tmp_path / "grove.csv"
    results.write_text("winner,loser\n" + "oak,elm\nelm,ash\n" * 3)

    with firefox() as page:

        def find(text, tag="*"):
            return page.find_element("xpath", f"//{tag}[text()[contains(., '{text}')]]")

        def control(label):
            return find(label, "label").find_element("css selector", "input, textarea")

        def shown(selector):
            script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
            return page.execute_script(script, selector)

        def vote(key):
            offered = wait_until(lambda: shown(".choice bdi"))
            page.switch_to.active_element.send_keys(key)
            return offered

        page.get(f"{server.url}/?screen=boards")
        control("Board name").send_keys("In Firefox")
        control("Things to rank").send_keys("- cod\n- eel")
        find("Create and start voting").click()
        left, right = vote("\ue012"), vote("\ue014")  # the arrow keys
        assert sorted(left) == sorted(right) == ["cod", "eel"]
        server.ranking("in-firefox", 2)
        page.refresh()
        find("2 votes from you")
        vote("u")
        wait_until(lambda: shown(".row .name") == left)
        server.ranking("in-firefox", 1)

        find("Boards", "a").click()
        page.find_element("css selector", "[type=file]").send_keys(str(results))
        find("6 results among 3 items")
        find("Rank these results").click()
        wait_until(lambda: shown(".row .name") == ["oak", "elm", "ash"])
        find("Set up", "a").click()
        page.find_element("css selector", "[aria-label='Hide oak']").click()
        find("is hidden")
        find("Leaderboard", "a").click()
        wait_until(lambda: shown(".row .name") == ["elm", "ash"])
        find("elm", "bdi").click()
        wait_until(lambda: shown(".opponents th") == ["ash"])
