// The bare top K, for a frame in another page.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { standings } from "../parts/standings.js";
import { statusLight, warningBanner } from "../parts/status.js";

export function embedScreen({ feed, signal }) {
  if (!feed) return h("p.banner", {}, "Name a board in the address: /?embed=1&board=NAME");
  const table = standings({ linked: false });
  const caption = h("span.hint");
  feed.watch(({ ranking }) => {
    table.element.hidden = caption.hidden = !ranking;
    if (!ranking) return;
    const { k, settled } = ranking.top;
    table.update(ranking.items.slice(0, k), k);
    caption.textContent = `${counted(ranking.events, "comparison")} · ${settled ? "settled" : "not settled"}`;
  }, signal);
  return [
    warningBanner(feed, signal),
    table.element,
    h("footer.table-foot", {}, caption, statusLight(feed, signal)),
  ];
}
