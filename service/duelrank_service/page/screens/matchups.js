// A heat map of how each leader fares against each other one, and any two side by side.

import { link } from "../address.js";
import { h, named, redraw, setText, setVars } from "../dom.js";
import { counted, games, percent, results } from "../format.js";
import { comparison } from "../parts/comparison.js";
import { notice } from "../parts/notice.js";

const LEADERS = 12;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const TITLES = {
  wins: "The chance that the row beats the column",
  points: "The row's expected share of the points against the column",
};
const HINT =
  "Point at a cell, or move through them with the arrow keys, to see the record. Click it for the odds.";

/** `grid[row][column]` is the row item's cell against the column item, if the two compare. */
function toGrid({ items, cells }) {
  const grid = items.map(() => items.map(() => null));
  for (const { a, b, probability, wins, losses, ties } of cells) {
    if (probability == null) continue;
    const [i, j] = [items.indexOf(a), items.indexOf(b)];
    grid[i][j] = { a, b, probability, wins, losses, ties };
    grid[j][i] = { a: b, b: a, probability: 1 - probability, wins: losses, losses: wins, ties };
  }
  return grid;
}

const met = (cell) => games(cell) > 0;

/** Where there are ties, the model's figure is a share of the points and not a chance to win. */
function describe(cell, tied) {
  if (!cell) return [HINT];
  const [a, b] = [cell.a, cell.b].map((item) => h("strong", {}, named(item)));
  const chance = percent(cell.probability);
  const history = met(cell) ? `So far: ${results(cell)}.` : "They have not met.";
  if (!tied) return [a, " beats ", b, ` with probability ${chance}. ${history}`];
  const share = (kind) => `${Math.round((100 * cell[kind]) / games(cell))}%`;
  const shares = `It has won ${share("wins")}, tied ${share("ties")} and lost ${share("losses")}`;
  const record = met(cell) ? `${shares} of ${counted(games(cell), "game")}.` : history;
  return [a, ` can expect ${chance} of the points against `, b, `, a tie being half. ${record}`];
}

export function matchupsScreen({ feed, signal }) {
  const [compared, title] = [comparison(feed, signal), h("h2")];
  const readout = h("p.readout", {}, HINT);
  const table = h("table.heat", {
    role: "grid",
    "aria-label": "Win probabilities",
    onkeydown: move,
  });
  const key = h(
    "p.key.hint",
    {},
    h("span", {}, "loses", h("i.ramp"), "wins"),
    h("span", {}, h("i.unmet"), "not met"),
  );
  const card = h(
    "section.card.stack",
    {},
    h("div.card-head", {}, title, key),
    h("div.scroller", {}, table),
    readout,
  );
  const screen = h("div");
  let [grid, boxes, rowNames, columnNames] = [[], [], [], []];
  let chosen = [0, 0];
  let tied = false;

  function choose(i, j) {
    boxes[chosen[0]]?.[chosen[1]]?.setAttribute("tabindex", -1);
    chosen = [i, j];
    boxes[i][j].tabIndex = 0;
    redraw(readout, describe(grid[i][j], tied));
  }

  function compare() {
    const cell = grid[chosen[0]][chosen[1]];
    if (!cell) return;
    compared.choose({ a: [cell.a], b: [cell.b] });
    compared.element.scrollIntoView({ block: "nearest" });
  }

  function move(event) {
    if (event.key === "Enter" && event.target.matches("td")) return compare();
    const [down, right] = ARROWS[event.key] ?? [];
    if (down === undefined || event.altKey) return;
    event.preventDefault();
    boxes[chosen[0] + down]?.[chosen[1] + right]?.focus();
  }

  // Cells are kept between answers, so that colours fade and the focus stays.
  function layOut(items) {
    const box = (i, j) =>
      h("td", {
        tabindex: -1,
        onfocus: () => choose(i, j),
        onpointerenter: () => choose(i, j),
        onclick: compare,
      });
    boxes = items.map((_, i) => items.map((_, j) => box(i, j)));
    rowNames = items.map(() => h("th", { scope: "row" }));
    columnNames = items.map(() => h("th", { scope: "col" }));
    const rows = boxes.map((row, i) => h("tr", {}, rowNames[i], row));
    redraw(table, h("thead", {}, h("tr", {}, h("td"), columnNames)), h("tbody", {}, rows));
    chosen = [0, 0];
  }

  function draw(answer) {
    const { items } = answer;
    if (items.length < 2) return fail({ message: "The map appears with the first comparison." });
    if (items.length !== boxes.length) layOut(items);
    grid = toGrid(answer);
    tied = answer.cells.some(({ ties }) => ties > 0) || Boolean(feed.ranking?.fit.ties);
    setText(title, TITLES[tied ? "points" : "wins"]);
    items.forEach((item, i) => {
      const name = h("a", { href: link({ item }) }, named(item));
      redraw(rowNames[i], h("div", {}, name, h("span.hint", {}, i + 1)));
      redraw(columnNames[i], h("span.hint", { title: item }, i + 1));
      columnNames[i].ariaLabel = item;
      grid[i].forEach((cell, j) => {
        const edge = cell ? 2 * cell.probability - 1 : 0;
        boxes[i][j].className = cell
          ? `${edge < 0 ? "behind" : "ahead"} ${met(cell) ? "" : "unmet"}`
          : "blank";
        setVars(boxes[i][j], { edge: Math.abs(edge) ** 0.7 });
        setText(boxes[i][j], cell ? percent(cell.probability).slice(0, -1) : "");
      });
    });
    choose(...chosen);
    if (!card.isConnected) redraw(screen, card);
  }

  const fail = ({ message }) => redraw(screen, notice("No matchups to show", message));
  feed.poll(["matchups"], { count: LEADERS }, { signal, draw, fail });
  return h("div.stack", {}, compared.element, screen);
}
