// The table of a ranking. Each item keeps its row, which glides to its new place.

import { link } from "../address.js";
import { animate, h, named, redraw, setText, setVars } from "../dom.js";
import * as format from "../format.js";
import { attributeChips, picture, sameDetails } from "./details.js";

const GLIDE = 550; // ms, and less than the time between two paints
const TICKS = 6;
const CHIPS = 2; // attributes beside a name

/** The mark beside a row's name, and what it means. */
export function standing({ rank, group, provisional }) {
  if (rank == null && group)
    return [`group ${group}`, "No chain of comparisons joins it to the ranked items"];
  if (rank == null) return ["not listed", "Too few or too old results for this view's rules"];
  return provisional ? ["provisional", "Too few results of its own to say much"] : ["", ""];
}

function makeRow(item, { linked = true, current, filter }) {
  const role = current && `${item}, in the table`; // An item's screen links to it as an opponent too.
  const label = linked
    ? h("a", { href: link({ item }), "aria-label": role }, named(item))
    : named(item);
  const [rank, tag, rating, margin, range, chance, record] = [
    h("td.rank"),
    h("span.tag"),
    h("strong"),
    h("small.certainty"),
    h("td.range.certainty"),
    h("span"),
    h("td.record"),
  ];
  const [thumb, chips] = [h("span.thumb"), h("span.chips")];
  const element = h(
    "tr.row",
    { "aria-current": item === current && "true" },
    rank,
    h("th.item", { scope: "row" }, thumb, h("div", {}, h("span.name", {}, label), tag, chips)),
    h("td.rating", {}, rating, margin),
    h("td.interval", {}, h("div.plot", {}, h("i.bar.certainty"), h("i.dot"))),
    range,
    h("td.chance.certainty", {}, h("div", {}, h("i.meter"), chance)),
    record,
  );

  let last = {};

  function update(row, top, scale) {
    if (!sameDetails(row, last)) {
      redraw(thumb, picture(row, { loading: "lazy" }));
      redraw(chips, attributeChips(row, filter).slice(0, CHIPS));
    }
    last = row;
    const ranked = row.rank != null;
    element.classList.toggle("top", ranked && top);
    element.classList.toggle("provisional", row.provisional);
    element.classList.toggle("unranked", !ranked);
    element.classList.toggle("apart", row.group > 0);
    setText(rank, ranked ? format.count(row.rank) : "–");
    const [mark, meaning] = standing(row);
    setText(tag, mark);
    tag.title = meaning;
    setText(rating, format.rating(row.rating));
    setText(margin, row.se == null ? "" : format.margin(row));
    setText(range, format.rankRange(row));
    setText(chance, format.percent(row.p_top));
    setText(record, format.record(row));
    const [low, high] = interval(row).map(scale.at);
    setVars(element, { low, high, at: scale.at(row.rating), chance: row.p_top ?? 0 });
  }
  return { element, update };
}

const interval = (row) => [row.rating_low ?? row.rating, row.rating_high ?? row.rating];

/** Keep the axis while it still fits, so that bars move only when ratings do. */
function steady(scale, rows) {
  // Other groups' ratings are on scales of their own, and are not drawn.
  const values = rows.filter((row) => !row.group).flatMap(interval);
  if (!values.length) return scale ?? format.axis([1000], TICKS);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const fits = scale && scale.low <= low && high <= scale.high;
  return fits && high - low > (scale.high - scale.low) * 0.75 ? scale : format.axis(values, TICKS);
}

/** Put `elements` in order inside `body`, and animate those that moved or are new. */
function arrange(body, elements) {
  const before = new Map([...body.children].map((element) => [element, element.offsetTop]));
  const [focused, kept] = [document.activeElement, new Set(elements)];
  for (const element of before.keys()) if (!kept.has(element)) element.remove();
  elements.forEach((element, place) => {
    if (body.children[place] !== element) body.insertBefore(element, body.children[place] ?? null);
  });
  if (body.contains(focused)) focused.focus({ preventScroll: true });
  if (!before.size) return;
  const shifts = elements.map((element) => before.get(element) - element.offsetTop);
  elements.forEach((element, place) => {
    const shift = shifts[place];
    const zIndex = shift > 0 ? [1, 1] : [0, 0]; // A row that rises passes over those that fall.
    if (!before.has(element)) animate(element, { opacity: [0, 1] }, GLIDE);
    else if (shift) animate(element, { translate: [`0 ${shift}px`, "0 0"], zIndex }, GLIDE);
  });
}

/** Names are `linked`, the row of `current` is marked, and `filter` makes attributes links. */
export function standings(options = {}) {
  const column = (name, text, title) => h(`th.${name}`, { scope: "col", title }, text);
  const ticks = h("div.ticks", { "aria-hidden": "true" });
  const chance = column("chance.certainty", "", "The probability of truly being in the top");
  const cutLabel = h("span");
  const cut = h("tr.cut", { "aria-hidden": "true" }, h("td", {}, cutLabel));
  const body = h("tbody");
  const head = h(
    "tr",
    {},
    column("rank", "#"),
    column("item", "Item"),
    column("rating", "Rating"),
    column(
      "interval",
      [h("span.unseen", {}, "95% interval"), ticks],
      "The rating and its 95% interval",
    ),
    column("range.certainty", "Rank range", "The true rank is in this range with 95% confidence"),
    chance,
    column("record", "Won–lost–tied", "Wins, losses and ties"),
  );
  const table = h("table", { "aria-label": "Ranking" }, h("thead", {}, head), body);
  const element = h("div.standings", {}, table);
  let rows = new Map();
  let scale = null;

  /** `head` is a ranking with its first rows, which tell who is in the top. */
  function update(items, head) {
    const { k } = head.top;
    // Equal ratings share a rank, but the top still has K places.
    const leaders = new Set(head.items.slice(0, k).map(({ item }) => item));
    const previous = scale;
    scale = steady(scale, items);
    if (scale !== previous) {
      const tick = (value) => h("span", { vars: { at: scale.at(value) } }, format.rating(value));
      redraw(ticks, scale.ticks.map(tick));
      const line = (value) => `var(--rule) ${scale.at(value) * 100}% / 1px 100% no-repeat`;
      setVars(element, { grid: scale.ticks.map(line).join() });
    }
    element.classList.toggle("bare", items.length > 0 && items[0].se === undefined);
    setText(chance, `In top ${k}`);
    setText(cutLabel, `top ${k}`);
    rows = new Map(items.map(({ item }) => [item, rows.get(item) ?? makeRow(item, options)]));
    for (const row of items) rows.get(row.item).update(row, leaders.has(row.item), scale);
    const elements = [...rows.values()].map((row) => row.element);
    const inside = elements.filter((row) => row.classList.contains("top")).length;
    if (inside && inside < elements.length) elements.splice(inside, 0, cut);
    arrange(body, elements);
  }
  return { element, update };
}
