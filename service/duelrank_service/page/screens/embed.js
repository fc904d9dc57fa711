// The bare top K, for a frame in another page.

import { listBoards, titleOf } from "../api.js";
import { h, named, redraw, setText } from "../dom.js";
import { Feed } from "../feed.js";
import { counted, viewName } from "../format.js";
import { standings } from "../parts/standings.js";
import { statusLight, warningBanner } from "../parts/status.js";
import { polled } from "../sources.js";
import { boards } from "../state.js";

/** fit-embeds.js listens in the host. */
function tellHeight() {
  const tell = () => {
    const duelrankHeight = Math.ceil(document.body.getBoundingClientRect().height);
    parent.postMessage({ duelrankHeight }, "*");
  };
  new ResizeObserver(tell).observe(document.body);
  addEventListener("message", ({ data }) => data === "duelrankHeight" && tell());
}

function heading(board, view) {
  const element = h("h1");
  boards.watch(() => {
    document.title = titleOf(board) + (view === "default" ? "" : ` · ${viewName(view)}`);
    redraw(element, named(document.title));
  });
  listBoards(new AbortController().signal).catch(() => {}); // The name stands in for the title.
  return element;
}

export function embedScreen({ board, view, theme }) {
  document.body.classList.add("embedded");
  if (theme === "light" || theme === "dark") document.documentElement.style.colorScheme = theme;
  tellHeight();
  if (!board) return h("p.banner", {}, "Name a board in the address: ?embed=1&board=NAME");
  const feed = new Feed(board, view, polled);
  const [table, caption] = [standings({ linked: false }), h("span.hint")];
  feed.watch(({ ranking }) => {
    table.element.hidden = caption.hidden = !ranking;
    if (!ranking) return;
    table.update(ranking.items, ranking);
    const verdict = ranking.top.settled ? "settled" : "not settled";
    setText(caption, `${counted(ranking.events, "comparison")} · ${verdict}`);
  });
  return [
    heading(board, view),
    warningBanner(feed),
    table.element,
    h("footer.table-foot", {}, caption, statusLight(feed)),
  ];
}
