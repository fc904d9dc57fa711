// One item: where it stands, how it got there, and whom it has met.

import { link } from "../address.js";
import { h, named, redraw, setText } from "../dom.js";
import * as format from "../format.js";
import { games } from "../format.js";
import { curvesCard } from "../parts/curves.js";
import { attributeChips, description, outLink, picture, sameDetails } from "../parts/details.js";
import { notice } from "../parts/notice.js";
import { standing, standings } from "../parts/standings.js";

const NEIGHBOURS = 7; // rows, with its own
const OPPONENTS = 20; // shown until all are asked for

function facts(row, k) {
  const fact = (name, value, detail) =>
    h("div.card", {}, h("dt", {}, name), h("dd", {}, value), h("dd.hint", {}, detail));
  const ranked = row.rank != null;
  const range = row.best_rank == null ? "" : `95% range ${format.rankRange(row)}`;
  const share = Math.round((100 * (row.wins + row.ties / 2)) / games(row));
  return h(
    "dl.facts.tiles",
    {},
    fact("Rank", ranked ? format.count(row.rank) : "–", ranked ? range : standing(row)[1]),
    fact("Rating", format.rating(row.rating), row.se == null ? "" : `${format.margin(row)} at 95%`),
    row.p_top != null && fact(`In top ${k ?? "K"}`, format.percent(row.p_top), "probability"),
    fact("Points won", games(row) ? `${share}%` : "–", format.results(row)),
  );
}

function opponentRow(met) {
  const part = (name) => h(`i.${name}`, { vars: { share: met[name] / games(met) } });
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, h("a", { href: link({ item: met.opponent }) }, named(met.opponent))),
    h("td", {}, h("div.split", {}, part("wins"), part("ties"), part("losses"))),
    h("td", { title: format.results(met) }, format.record(met)),
  );
}

function opponentsCard() {
  const body = h("tbody");
  const more = h("button.small", { onclick: () => ((shown = Infinity), list()) });
  const swatch = (name) => h("span", {}, h(`i.${name}`), name);
  const key = h("p.key.hint", {}, ["wins", "ties", "losses"].map(swatch));
  const element = h(
    "section.card.stack",
    {},
    h("div.card-head", {}, h("h3", {}, "Most met opponents"), key),
    h("table.opponents", {}, body),
    h("div.actions", {}, more),
  );
  let opponents = [];
  let shown = OPPONENTS;

  function list() {
    element.hidden = !opponents.length;
    redraw(body, opponents.slice(0, shown).map(opponentRow));
    more.parentElement.hidden = opponents.length <= shown;
    more.textContent = `Show all ${format.count(opponents.length)}`;
  }

  function update(met) {
    opponents = met.toSorted((a, b) => games(b) - games(a));
    list();
  }
  return { element, update };
}

function neighboursCard(feed, item, signal) {
  const table = standings({ current: item });
  const head = h("div.card-head", {}, h("h3", {}, "Its neighbours"));
  const element = h("section.card.flush", { hidden: true }, head, table.element);
  let rows = null;

  function draw() {
    element.hidden = !rows || !feed.ranking;
    if (!element.hidden) table.update(rows, feed.ranking);
  }
  const keep = ({ items = null }) => ((rows = items), draw());
  feed.poll(["ranking"], { around: item, limit: NEIGHBOURS }, { signal, draw: keep, fail: keep });
  feed.watch(draw, signal);
  return element;
}

function about(row) {
  const chips = attributeChips(row, (attribute) => link({ attribute }));
  const words = [description(row), outLink(row), chips.length > 0 && h("div.actions", {}, chips)];
  const parts = [picture(row), words.some(Boolean) && h("div.stack", {}, words)];
  return parts.some(Boolean) && h("section.card.about", {}, parts);
}

export function itemScreen({ place: { item }, feed, signal }) {
  const [described, figures, missing, tag] = [h("div"), h("div"), h("div"), h("span.tag")];
  const [opponents, details] = [opponentsCard(), h("div.stack")];
  let row = null;

  function showFacts({ ranking }) {
    if (row) redraw(figures, facts(row, ranking?.top.k));
  }

  function draw(answer) {
    if (!row) {
      const cards = [curvesCard(feed, item, signal), neighboursCard(feed, item, signal)];
      redraw(details, described, figures, cards, opponents.element);
    }
    if (!row || !sameDetails(row, answer.item)) redraw(described, about(answer.item));
    row = answer.item;
    [details.hidden, described.hidden] = [false, !described.firstChild];
    redraw(missing);
    setText(tag, standing(row)[0]);
    showFacts(feed);
    opponents.update(answer.opponents);
  }

  function fail(error) {
    details.hidden = true;
    redraw(missing, notice("Nothing to show", error.message));
  }

  feed.watch(showFacts, signal);
  feed.poll(["items", item], {}, { signal, draw, fail });
  const back = h("a.hint", { href: link() }, "← All items");
  const compare = h("a.button.small", { href: link({ screen: "matchups", a: item }) }, "Compare");
  const title = h("div", {}, back, h("h2.item-name", {}, named(item), tag));
  return h("div.stack", {}, h("div.card-head", {}, title, compare), details, missing);
}
