// The bare top K, for a frame in another page.

import { h, named, setText } from "../dom.js";
import { Feed } from "../feed.js";
import { counted, viewName } from "../format.js";
import { coverage } from "../parts/coverage.js";
import { standings } from "../parts/standings.js";
import { statusLight, warningBanner } from "../parts/status.js";
import { polled } from "../sources.js";

/** fit-embeds.js listens in the host. */
function tellHeight() {
  const tell = () => {
    const duelrankHeight = Math.ceil(document.body.getBoundingClientRect().height);
    parent.postMessage({ duelrankHeight }, "*");
  };
  new ResizeObserver(tell).observe(document.body);
  addEventListener("message", ({ data }) => data === "duelrankHeight" && tell());
}

function heading(feed) {
  const [title, covers] = [named(""), h("p.hint.covers")];
  feed.watch(({ board, view, ranking }) => {
    document.title = (ranking?.title ?? board) + (view === "default" ? "" : ` · ${viewName(view)}`);
    setText(title, document.title);
    setText(covers, ranking ? coverage(ranking) : "");
  });
  return h("header", {}, h("h1", {}, title), covers);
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
    heading(feed),
    warningBanner(feed),
    table.element,
    h("footer.table-foot", {}, caption, statusLight(feed)),
  ];
}
