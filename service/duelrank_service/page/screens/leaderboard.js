// The live top and its contenders, and through search and paging, every other item.

import { go, here, link, listed, remember } from "../address.js";
import { h, redraw, setText } from "../dom.js";
import { count } from "../format.js";
import { coverage } from "../parts/coverage.js";
import { removable } from "../parts/details.js";
import { downloadButton } from "../parts/download.js";
import { fragility } from "../parts/fragility.js";
import { firstEvent, notice } from "../parts/notice.js";
import { pager } from "../parts/pager.js";
import { followPage } from "../parts/pages.js";
import { standings } from "../parts/standings.js";
import { unplayed } from "../parts/unplayed.js";
import { verdict } from "../parts/verdict.js";
import { throttle } from "../timing.js";

const PAGE = 30;
const METHODS = {
  mle: "maximum likelihood",
  spectral: "spectral",
  "rank-centrality": "Rank Centrality",
};

function summary(feed, signal) {
  const settled = verdict();
  const [events, items, covers] = [h("dd"), h("dd"), h("p.hint.covers")];
  const fact = (name, value) => h("div", {}, h("dt", {}, name), value);
  feed.watch(({ ranking }) => {
    if (!ranking) return;
    settled.update(ranking);
    setText(events, count(Math.round(ranking.events)));
    setText(items, count(ranking.item_count));
    setText(covers, coverage(ranking));
  }, signal);
  const facts = h("dl.facts", {}, fact("Comparisons", events), fact("Items", items));
  return h(
    "section.summary",
    {},
    settled.element,
    facts,
    h("div.remarks", {}, covers, fragility(feed, signal)),
  );
}

function footnotes(feed, signal) {
  const notes = h("p.hint.notes");
  feed.watch(({ ranking }) => {
    if (!ranking) return;
    const { method, link: curve, effects } = ranking.fit;
    const model = `${curve === "probit" ? "Thurstone" : "Bradley-Terry"} model, ${METHODS[method]} fit.`;
    const features = Object.keys(effects).join(", ");
    const bars = ranking.top.probability == null ? "" : " Bars and rank ranges are 95% intervals.";
    const about = model + (features && ` Controlled for ${features}.`) + bars;
    setText(notes, [...ranking.notes, about].join("\n"));
  }, signal);
  return h("div.card-head", {}, notes, downloadButton(feed));
}

function browser(feed, signal) {
  const place = here();
  const attribute = listed("attribute");
  const filter = (each) => link({ attribute: [...new Set([...attribute, each])] });
  const lift = (each) => go(link({ attribute: attribute.filter((other) => other !== each) }));
  const filters = attribute.map((each) => removable(each.replace(":", ": "), () => lift(each)));
  const [table, message, foot] = [standings({ filter }), h("p.nothing"), pager("item", turn)];
  const search = h("input", {
    type: "search",
    placeholder: "Search items",
    "aria-label": "Search items",
    maxlength: 256,
    value: place.search,
    oninput: throttle(() => signal.aborted || find(), 200),
  });
  let offset = Math.max(0, parseInt(place.offset, 10) || 0);
  let shown = 0;
  let reading = null;

  function turn(direction) {
    const text = search.value.trim();
    const firstPage = text || attribute.length ? PAGE : feed.ranking.items.length;
    const back = offset <= firstPage ? 0 : Math.max(firstPage, offset - PAGE);
    go(link({ search: text, attribute, offset: direction > 0 ? offset + shown : back }));
  }

  function draw({ items, total }) {
    if (!feed.ranking) return;
    shown = items.length;
    table.update(items, feed.ranking);
    setText(message, shown ? "" : "No item matches.");
    foot.update(offset, shown, total);
  }

  function fail(error) {
    draw({ items: [], total: 0 });
    setText(message, error.message);
  }

  function read() {
    reading?.abort();
    reading = new AbortController();
    const query = { search: search.value.trim(), attribute, offset, limit: PAGE };
    followPage(feed, query, { signal: AbortSignal.any([signal, reading.signal]), draw, fail });
  }

  function find() {
    offset = 0;
    remember({ search: search.value.trim(), offset });
    read();
  }

  const focusSearch = (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    search.focus();
  };
  addEventListener("keydown", focusSearch, { signal });
  read();
  return h(
    "section.card.flush",
    {},
    h("div.table-tools", {}, search, h("kbd", { "aria-hidden": "true" }, "/")),
    filters.length > 0 && h("div.actions.filters", {}, filters),
    table.element,
    message,
    foot.element,
  );
}

function emptyBoard(feed, signal) {
  const actions = h(
    "div.actions",
    {},
    h("a.button.primary", { href: link({ screen: "vote" }) }, "Start voting"),
    h("a.button", { href: link({ screen: "setup" }) }, "Add items"),
  );
  const text =
    "Send the first comparison and it appears here at once, or vote on a list of things.";
  return notice(
    "Nothing to rank yet",
    text,
    unplayed(feed, signal),
    firstEvent(feed.board),
    actions,
  );
}

const unfitted = () => notice("The first ranking is on its way");

const full = (feed, signal) =>
  [summary, browser, unplayed, footnotes].map((part) => part(feed, signal));

export function leaderboardScreen({ feed, signal }) {
  const screen = h("div.stack");
  let drawn = null;
  let showing = null;
  feed.watch(({ ranking }) => {
    const wanted = ranking && (ranking.item_count ? full : ranking.version ? emptyBoard : unfitted);
    if (wanted === showing) return;
    showing = wanted;
    drawn?.abort();
    drawn = new AbortController();
    redraw(screen, wanted?.(feed, AbortSignal.any([signal, drawn.signal])));
  }, signal);
  return screen;
}
