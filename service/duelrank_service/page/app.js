// Shows the screen that the address names. A screen is `({place, feed, signal}) => nodes`,
// and its signal aborts when the reader leaves it.

import { followLinks, here, remember } from "./address.js";
import { listBoards } from "./api.js";
import { h, redraw } from "./dom.js";
import { Feed } from "./feed.js";
import { boardHeader, masthead } from "./parts/frame.js";
import { notice } from "./parts/notice.js";
import { boardsScreen } from "./screens/boards.js";
import { embedScreen } from "./screens/embed.js";
import { itemScreen } from "./screens/item.js";
import { leaderboardScreen } from "./screens/leaderboard.js";
import { matchupsScreen } from "./screens/matchups.js";
import { setupScreen } from "./screens/setup.js";
import { voteScreen } from "./screens/vote.js";

const TABS = new Map([
  ["", { title: "Leaderboard", draw: leaderboardScreen }],
  ["matchups", { title: "Head to head", draw: matchupsScreen }],
  ["vote", { title: "Vote", draw: voteScreen }],
  ["setup", { title: "Set up", draw: setupScreen }],
]);

const root = document.body.appendChild(h("div.page"));
let leaving = null;
let feed = null;

async function show(event) {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  let place = here();
  let boards = [];
  if (!place.board) {
    try {
      boards = await listBoards(signal);
    } catch (error) {
      const retry = h("a.button", { href: location.href, target: "_self" }, "Try again");
      if (!signal.aborted)
        redraw(root, masthead(), h("main", {}, notice("No boards to show", error.message, retry)));
      return;
    }
    if (boards.length === 1 && !place.screen) remember({ board: boards[0].name });
    place = here();
  }

  if (feed?.board !== place.board || feed?.view !== place.view) {
    feed?.close();
    feed = place.board ? new Feed(place.board, place.view) : null;
  }
  const context = { place, feed, signal };
  // Other sites may frame this address, so it must never lead to anything that writes.
  document.body.classList.toggle("embedded", Boolean(place.embed));
  if (place.embed) return redraw(root, h("main", {}, embedScreen(context)));

  const tab = TABS.get(place.screen) ?? TABS.get("");
  const screen = place.item ? itemScreen : tab.draw;
  const main = h("main", { tabindex: -1 }, feed ? screen(context) : boardsScreen(boards));
  document.title = [feed && (place.item ?? tab.title), place.board, "duelrank"]
    .filter(Boolean)
    .join(" · ");
  const picker = document.activeElement.matches("select") && document.activeElement.id;
  redraw(root, masthead(feed, signal), feed && boardHeader(context, TABS, tab), main);
  // Someone who steps through a picker with the arrow keys must not lose it.
  if (event) ((picker && document.getElementById(picker)) || main).focus({ preventScroll: true });
}

followLinks();
addEventListener("popstate", show);
show();
