// The live top and its contenders, and through search and paging, every other item.

import { link, remember } from "../address.js";
import { h, redraw, setText } from "../dom.js";
import { count, counted } from "../format.js";
import { firstEvent, notice } from "../parts/notice.js";
import { standings } from "../parts/standings.js";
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
  const [events, items] = [h("dd"), h("dd")];
  const fact = (name, value) => h("div", {}, h("dt", {}, name), value);
  feed.watch(({ ranking }) => {
    if (!ranking) return;
    settled.update(ranking);
    setText(events, count(Math.round(ranking.events)));
    setText(items, count(ranking.item_count));
  }, signal);
  const facts = h("dl.facts", {}, fact("Comparisons", events), fact("Items", items));
  return h("section.summary", {}, settled.element, facts);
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
  return notes;
}

/** The first page comes from the stream. Other pages and searches are read from the full table. */
function browser({ place, feed, signal }) {
  const table = standings();
  const [position, message] = [h("span.hint"), h("p.nothing")];
  const step = (label, target) =>
    h(
      "button.small",
      { onclick: (event) => event.target.ariaDisabled !== "true" && turn(target()) },
      label,
    );
  const previous = step("Previous", () =>
    offset <= firstPage() ? 0 : Math.max(firstPage(), offset - PAGE),
  );
  const next = step("Next", () => offset + shown);
  const search = h("input", {
    type: "search",
    placeholder: "Search items",
    "aria-label": "Search items",
    maxlength: 256,
    value: place.search,
    oninput: throttle(() => signal.aborted || turn(0), 200),
  });
  let offset = Math.max(0, parseInt(place.offset, 10) || 0);
  let shown = 0;
  let reading = null;

  const firstPage = () => (search.value.trim() ? PAGE : (feed.ranking?.items.length ?? PAGE));

  function draw({ items, top, total, item_count: all }) {
    const rows = total ?? all;
    shown = items.length;
    table.update(items, top.k);
    setText(message, shown ? "" : "No item matches.");
    setText(
      position,
      shown ? `${count(offset + 1)}–${count(offset + shown)} of ${counted(rows, "item")}` : "",
    );
    previous.ariaDisabled = String(offset === 0);
    next.ariaDisabled = String(offset + shown >= rows);
  }

  function turn(to) {
    const text = search.value.trim();
    offset = to;
    remember({ search: text, offset });
    reading?.abort();
    reading = new AbortController();
    const until = AbortSignal.any([signal, reading.signal]);
    const fail = (error) => setText(message, error.message);
    if (text || offset)
      feed.poll(["ranking"], { search: text, offset, limit: PAGE }, until, draw, fail);
    else feed.watch(({ ranking }) => ranking && draw(ranking), until);
  }

  const focusSearch = (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    search.focus();
  };
  addEventListener("keydown", focusSearch, { signal });
  turn(offset);
  return h(
    "section.card.flush",
    {},
    h("div.table-tools", {}, search, h("kbd", { "aria-hidden": "true" }, "/")),
    table.element,
    message,
    h("footer.table-foot", {}, position, h("div.actions", {}, previous, next)),
  );
}

function emptyBoard(board) {
  const actions = h(
    "div.actions",
    {},
    h("a.button.primary", { href: link({ screen: "vote" }) }, "Start voting"),
    h("a.button", { href: link({ screen: "setup" }) }, "Add items"),
  );
  const text =
    "Send the first comparison and it appears here at once, or vote on a list of things.";
  return notice("Nothing to rank yet", text, firstEvent(board), actions);
}

export function leaderboardScreen(context) {
  const { place, feed, signal } = context;
  const ranked = [summary(feed, signal), browser(context), footnotes(feed, signal)];
  const empty = [emptyBoard(place.board)];
  const screen = h("div.stack");
  let showing = null;
  feed.watch(({ ranking }) => {
    const wanted = ranking && (ranking.item_count ? ranked : empty);
    if (wanted !== showing) redraw(screen, (showing = wanted));
  }, signal);
  return screen;
}
