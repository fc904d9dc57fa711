"""What a visitor asks of a ranking, on simulated results."""

import re

import pytest
from playwright.sync_api import expect

from tests.servers.proxy import proxy
from tests.service.page.fitting import misfits, on_a_phone
from tests.service.page.steps import follow, ladder, names, pair, press

TEAMS = ["Spain", "Curaçao", "Peru", "Fiji", "Mali", "Oman", "Laos", "Chad", "Guam"]


@pytest.fixture(scope="module")
def cup(server):
    events = [each for year in range(2018, 2024) for each in ladder(TEAMS, 2, time=f"{year}-06-01")]
    ties = [{**each, "winner": "tie"} for each in events if each["winner"] == "right"]
    server.post("cup", events + ties)
    server.http.patch("/v1/boards/cup/views/default", json={"top": 3}).raise_for_status()
    server.http.put("/v1/boards/cup/views/then", json={"as_of": "2019-12-31"}).raise_for_status()
    server.ranking("cup", view="then")
    return f"{server.url}/?board=cup"


def ask(server, route, **query):
    return server.http.get(f"/v1/boards/cup/{route}", params=query).raise_for_status().json()


def enter(page, label, text):
    page.get_by_role("combobox", name=label).fill(text)
    page.keyboard.press("Enter")


def test_a_table_says_what_it_covers_and_how_fragile_it_is(server, cup, visit):
    page = visit(cup)
    expect(page.locator(".covers")).to_contain_text("All results, from 1 Jun 2018 to 1 Jun 2023.")
    page.get_by_text("How fragile is the top?").click()
    found = ask(server, "fragility")
    expect(page.locator(".fragility p")).to_have_text(
        f"Without a well-chosen {found['events']} of the 540 results, "
        "Fiji would replace Peru in the top 3."
    )
    page.get_by_role("searchbox").fill("curacao")
    expect(names(page)).to_have_text(["Curaçao"])
    page.get_by_label("View").select_option("then")
    expect(page.get_by_role("status")).to_have_text("As of 31 Dec 2019")


def test_an_item_has_curves_and_neighbours_and_any_sides_compare(server, cup, visit):
    page = on_a_phone(
        visit, f"{cup}&item=Mali", "wide", failed_requests=True
    )  # Uneven teams are refused.
    expect(names(page)).to_have_text(TEAMS[1:8])
    enter(page, "Lay another over it", "Spain")
    expect(page.locator(".history polyline")).to_have_count(2)
    expect(page.locator(".ends")).to_have_text("1 Jun 20181 Jun 2023")
    last = ask(server, "history", item="Spain")["history"][-1]
    margin = (last["rating_high"] - last["rating_low"]) / 2
    expect(page.locator(".readout")).to_contain_text(f"Spain{last['rating']:.0f} ±{margin:.0f}")
    assert (misfits(page), page.url) == ([], f"{cup}&item=Mali&with=Spain")

    def shows(a, b):
        odds = ask(server, "compare", a=a, b=b)
        figures = [f"{odds[name]:.0%}" for name in ("p_win", "p_tie", "p_loss")]
        expect(page.locator(".odds dd")).to_have_text(figures)
        assert misfits(page) == []

    follow(page, "Compare")
    enter(page, "second side", "Peru")
    shows("Mali", "Peru")
    enter(page, "first side", "Guam")
    enter(page, "second side", "Spain")
    shows(["Mali", "Guam"], ["Peru", "Spain"])
    press(page, "Make the teams fair")
    expect(page.locator(".odds")).to_contain_text(re.compile(r"Spain \+ Guam|Guam \+ Spain"))
    page.mouse.move(0, 0)
    page.locator(".heat tbody td").nth(1).press("Enter")
    shows("Spain", "Curaçao")
    expect(page.locator(".readout")).to_contain_text("won 60%, tied 20% and lost 20% of 15 games")


def test_logos_are_pasted_voted_on_and_filtered_and_stay_text(server, visit):
    with proxy(server.url) as host:
        (host.folder / "logo.gif").write_bytes(
            bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002014c003b")
        )
        page = visit(f"{server.url}/?screen=boards", others=[host.origin], failed_requests=True)
        page.get_by_label("Board name").fill("Logos")
        page.get_by_label("Things to rank").fill(
            "Name\tImage\tdescription\tmaker\n"
            f'Sun\t{host.origin}/logo.gif\t"<b>Round</b>,\n""bright"""\tAcme\n'
            "Moon\t\t\tOrbit\n"
        )
        press(page, "Create and start voting")
        assert sorted(pair(page)) == ["Moon", "Sun"]
        expect(page.locator(".choice img")).to_have_js_property("naturalWidth", 1)
        expect(page.locator(".description")).to_have_text('<b>Round</b>, "bright"')
        follow(page, "Leaderboard")
        expect(page.locator(".unplayed")).to_have_text("No result yet: Moon, Sun")
        follow(page, "Vote")
        press(page, "Sun")

        follow(page, "Set up")
        press(page, "Edit Moon")
        link = page.get_by_role("dialog").get_by_label("Link")
        link.fill("javascript:alert(1)")
        press(page, "Apply")
        expect(page.get_by_role("dialog")).to_contain_text("must start with http")
        link.fill(f"{host.origin}/moon")
        press(page, "Apply")
        follow(page, "Leaderboard")
        expect(names(page)).to_have_text(["Sun", "Moon"])
        follow(page, "Orbit")
        expect(names(page)).to_have_text(["Moon"])
        follow(page, "Moon")
        expect(page.locator(".about a.out")).to_have_attribute("href", f"{host.origin}/moon")
        log = (host.folder / "access.log").read_text()
        assert "logo.gif" in log
        assert server.url not in log  # as a referrer
