// One item: where it stands, how it got there, and whom it has met.

import { link } from "../address.js";
import { h, named, redraw, setText } from "../dom.js";
import * as format from "../format.js";
import { historyChart } from "../parts/history.js";
import { notice } from "../parts/notice.js";

const OPPONENTS = 20; // shown until all are asked for

const games = ({ wins, losses, ties }) => wins + losses + ties;

function facts(row, k) {
  const fact = (name, value, detail) =>
    h("div.card", {}, h("dt", {}, name), h("dd", {}, value), h("dd.hint", {}, detail));
  const ranked = row.rank != null;
  const range = row.best_rank == null ? "" : `95% range ${format.rankRange(row)}`;
  const share = Math.round((100 * (row.wins + row.ties / 2)) / games(row));
  return h(
    "dl.facts.tiles",
    {},
    fact(
      "Rank",
      ranked ? format.count(row.rank) : "–",
      ranked ? range : "Not joined to the ranked items",
    ),
    fact("Rating", format.rating(row.rating), row.se == null ? "" : `${format.margin(row)} at 95%`),
    row.p_top != null && fact(`In top ${k ?? "K"}`, format.percent(row.p_top), "probability"),
    fact("Points won", `${share}%`, format.results(row)),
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

export function itemScreen({ place: { item }, feed, signal }) {
  const [standing, chart, body, tag] = [h("div"), h("div"), h("tbody"), h("span.tag")];
  const more = h("button.small", { onclick: () => ((shown = Infinity), listOpponents()) });
  const key = h(
    "p.key.hint",
    {},
    ["wins", "ties", "losses"].map((name) => h("span", {}, h(`i.${name}`), name)),
  );
  const details = h(
    "div.stack",
    { hidden: true },
    standing,
    h("section.card.stack", {}, h("h3", {}, "Rating over time"), chart),
    h(
      "section.card.stack",
      {},
      h("div.card-head", {}, h("h3", {}, "Most met opponents"), key),
      h("table.opponents", {}, body),
      h("div.actions", {}, more),
    ),
  );
  const missing = h("div");
  let opponents = [];
  let shown = OPPONENTS;
  let published = null;

  // The stream is fresher than the full table, where it carries this item.
  function showFacts({ ranking }) {
    const row = ranking?.items.find((each) => each.item === item) ?? published;
    if (!row) return;
    setText(tag, row.provisional ? "provisional" : "");
    redraw(standing, facts(row, ranking?.top.k));
  }

  function listOpponents() {
    redraw(body, opponents.slice(0, shown).map(opponentRow));
    more.parentElement.hidden = opponents.length <= shown;
    more.textContent = `Show all ${format.count(opponents.length)}`;
  }

  function draw(answer) {
    details.hidden = false;
    redraw(missing);
    published = answer.item;
    showFacts(feed);
    if (!chart.matches(":hover") || !chart.firstChild) redraw(chart, historyChart(answer.history));
    opponents = answer.opponents.toSorted((a, b) => games(b) - games(a));
    listOpponents();
  }

  function fail(error) {
    details.hidden = true;
    redraw(missing, notice("Nothing to show", error.message));
  }

  feed.watch(showFacts, signal);
  feed.poll(["items", item], {}, { signal, draw, fail });
  const back = h("a.hint", { href: link() }, "← All items");
  return h(
    "div.stack",
    {},
    h("div", {}, back, h("h2.item-name", {}, named(item), tag)),
    details,
    missing,
  );
}
