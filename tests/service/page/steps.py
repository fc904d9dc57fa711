"""What several tests do on the page."""

from itertools import combinations


def ladder(names, weight=10, **more):
    """Each item beats each later one three times in four."""
    return [
        {"a": a, "b": b, "winner": winner, "weight": weight * share, **more}
        for a, b in combinations(names, 2)
        for winner, share in (("left", 0.75), ("right", 0.25))
    ]


def names(page):
    return page.locator(".row .name")


def pair(page):
    """The two names on offer."""
    shown = page.locator(".choice bdi")
    shown.first.wait_for()
    return shown.all_inner_texts()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).click()


def give_token(page, token):
    page.get_by_role("dialog").get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
