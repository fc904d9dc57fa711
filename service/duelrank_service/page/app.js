// Shows the screen that the address names. A screen is `({place, feed, signal}) => nodes`,
// and its signal aborts when the reader leaves it.

import { followLinks, here, remember, restoreScroll, takeToken } from "./address.js";
import { listBoards, titleOf } from "./api.js";
import { h, redraw } from "./dom.js";
import { Feed } from "./feed.js";
import { boardHeader, masthead } from "./parts/frame.js";
import { notice } from "./parts/notice.js";
import { waitingVotes } from "./parts/waiting.js";
import { boardsScreen } from "./screens/boards.js";
import { embedScreen } from "./screens/embed.js";
import { itemScreen } from "./screens/item.js";
import { leaderboardScreen } from "./screens/leaderboard.js";
import { matchupsScreen } from "./screens/matchups.js";
import { setupScreen } from "./screens/setup.js";
import { voteScreen } from "./screens/vote.js";
import { streamed } from "./sources.js";
import * as state from "./state.js";
import { sendBallots } from "./voting/ballots.js";

const TABS = new Map([
  ["", { title: "Leaderboard", draw: leaderboardScreen }],
  ["matchups", { title: "Head to head", draw: matchupsScreen }],
  ["vote", { title: "Vote", draw: voteScreen }],
  ["setup", { title: "Set up", draw: setupScreen }],
]);

const root = document.body.appendChild(h("div.page"));
let leaving = null;
let feed = null;
let shown = null;

function follow({ board, view, screen, item }) {
  if (feed?.board !== board || feed?.view !== view) {
    feed?.close();
    feed = board ? new Feed(board, view, streamed) : null;
  } else if (feed.held && (shown.screen !== screen || shown.item !== item)) {
    feed.resume(); // Another screen would mix new figures with those that are held.
  }
  shown = { screen, item };
}

async function show(event) {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const invitation = takeToken();
  if (invitation) state.invitation.set(invitation);
  if (!here().board) {
    try {
      const boards = await listBoards(signal);
      if (boards.length === 1 && !here().screen) remember({ board: boards[0].name });
    } catch (error) {
      const retry = h("a.button", { href: location.href, target: "_self" }, "Try again");
      if (!signal.aborted)
        redraw(root, masthead(), h("main", {}, notice("No boards to show", error.message, retry)));
      return;
    }
  }

  const place = here();
  follow(place);
  const context = { place, feed, signal };
  const tab = TABS.get(place.screen) ?? TABS.get("");
  const screen = !feed ? boardsScreen : place.item ? itemScreen : tab.draw;
  const main = h("main", { tabindex: -1 }, screen(context));
  state.boards.watch(() => {
    const names = feed ? [place.item ?? tab.title, titleOf(place.board)] : [];
    document.title = [...names, "duelrank"].join(" · ");
  }, signal);
  const picker = document.activeElement.matches("select") && document.activeElement.id;
  redraw(root, masthead(feed, signal), feed && boardHeader(context, TABS, tab), main);
  // Someone who steps through a picker with the arrow keys must not lose it.
  if (event) ((picker && document.getElementById(picker)) || main).focus({ preventScroll: true });
  restoreScroll(signal);
}

// Other sites may frame an embed, so it must never lead to anything that writes.
if (here().embed) {
  redraw(root, h("main", {}, embedScreen(here())));
} else {
  followLinks();
  addEventListener("popstate", show);
  show();
  sendBallots();
  document.body.append(waitingVotes());
}
