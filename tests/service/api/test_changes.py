"""Changing a board: nothing irreversible happens by omission."""

import pytest

B = "/v1/boards/b"
VOTES = [
    {"winner": "oak", "loser": "elm", "time": 3_600 * hour, "voter": f"u{hour}", "event_id": hour}
    for hour in range(1, 11)
]


def test_patch_changes_only_what_it_is_given(serve):
    api = serve(schedule=False)
    assert api.patch(B, json={}).status_code == 404
    api.put(B, json={"time_grain": "1h", "detail_for": "9d"})
    settings = api.patch(B, json={"stamp_time": True, "detail_for": None}).json()
    assert settings == api.get(B).json()
    assert [settings[k] for k in ("time_grain", "stamp_time", "detail_for")] == ["1h", True, None]

    view = f"{B}/views/default"
    api.put(view, json={"hidden": ["elm"], "top": 3, "window": "2h"})
    options = api.patch(view, json={"top": None, "prior": 2}).json()
    assert options == api.get(view).json()
    assert (options["hidden"], options["top"], options["prior"]) == (["elm"], 10, 2)
    assert api.patch(f"{B}/views/other", json={}).status_code == 404
    assert "use top" in api.patch(view, json={"tpo": None}).text
    assert "break the view 'default'" in api.patch(B, json={"time_grain": None}).text


@pytest.mark.parametrize(
    ("method", "given", "cost"),
    [
        ("PUT", {"stamp_time": True}, "time_grain 1d would round the time of 10 events"),
        ("PATCH", {"keep": ["time"]}, "keep would drop the voter of 10 events"),
        ("PATCH", {"detail_for": "3h"}, "voter and context of 6 events"),
    ],
)
def test_a_change_that_discards_detail_must_say_so(serve, method, given, cost):
    api = serve(schedule=False)
    api.put(B, json={"time_grain": "1h"})
    api.request(method, B, json=given).raise_for_status()  # An empty board loses nothing.
    before = api.put(B, json={"time_grain": "1h"}).json()
    api.post(f"{B}/events", json=VOTES)
    refusal = api.request(method, B, json=given)
    assert (refusal.status_code, api.get(B).json()) == (422, before)
    assert cost in refusal.text
    api.patch(B, json={"keep": ["time", "voter"], "detail_for": "2d"}).raise_for_status()
    api.request(method, f"{B}?discard=true", json=given).raise_for_status()
    assert given.items() <= api.get(B).json().items()


def test_a_smaller_window_of_ids_discards_too(serve):
    api = serve(schedule=False)
    api.post(f"{B}/events", json=[VOTES[0] | {"event_id": k} for k in range(9_000)])
    assert "event ids" in api.patch(B, json={"dedupe_window": 10}).json()["error"]["message"]


def test_only_an_operator_erases_and_no_token_is_shown(serve, league):
    api = serve(token="main", vote_token="vote")
    api.put(B, json={"banned_voters": ["voter/3"]})
    api.put(f"{B}/views/default", json={"hidden": ["yew"]})
    api.feed([*league, {"winner": "ash", "loser": "oak", "voter": "voter/3"}], total=18)
    for path in (f"{B}/items/yew", f"{B}/items/elm", f"{B}/voters/voter/3"):
        assert api.delete(path, headers={"Authorization": "Bearer vote"}).status_code == 403
        assert api.delete(path).status_code == 204
    page = api.until(f"{B}/ranking", bool)
    assert ([row["item"] for row in page["items"]], page["events"]) == (["oak", "ash"], 18)
    assert (
        api.get(B).json()["banned_voters"] == api.get(f"{B}/views/default").json()["hidden"] == []
    )
    assert api.until(f"{B}/voters", bool)["total"] == 3
    assert api.delete("/v1/boards/c/items/oak").status_code == 404
