// What surrounds every screen: the masthead, the pickers and the tabs.

import { HOME, go, link } from "../address.js";
import { listBoards } from "../api.js";
import { h, named, redraw } from "../dom.js";
import { pauseButton, statusLight, warningBanner } from "./status.js";

let known = []; // The pickers are drawn from the last answer while the next is on its way.

export function masthead(feed, signal) {
  const icon = h("img", { src: "/static/icon.svg", alt: "", width: 26, height: 26 });
  return h(
    "header.masthead",
    {},
    h("a.brand", { href: HOME }, icon, "duelrank"),
    h("a.button.small.quiet", { href: HOME }, "Boards"),
    feed && [pauseButton(feed, signal), statusLight(feed, signal)],
  );
}

function picker(label, current, choices, choose) {
  const select = h("select", { id: `pick-${label}`, onchange: () => go(choose(select.value)) });
  const fill = () => {
    const names = [...new Set([...choices(), current])];
    if (names.join("\n") === [...select.options].map(({ value }) => value).join("\n")) return;
    redraw(
      select,
      names.map((name) => h("option", { value: name, selected: name === current }, name)),
    );
  };
  fill();
  return { element: h("label.picker", {}, h("span", {}, label), select), fill };
}

export function boardHeader({ place, feed, signal }, tabs, current) {
  const { board, view, screen, item } = place;
  const views = () => known.find(({ name }) => name === board)?.views ?? [];
  const pickers = [
    picker(
      "Board",
      board,
      () => known.map(({ name }) => name),
      (name) => link({ board: name, view: "default", screen }),
    ),
    picker("View", view, views, (name) => link({ view: name, screen, item })),
  ];
  const refresh = async () => {
    known = await listBoards(signal).catch(() => known);
    for (const { fill } of pickers) fill();
  };
  refresh();

  const tab = ([name, each]) =>
    h(
      "a",
      { href: link({ screen: name }), "aria-current": each === current && "page" },
      each.title,
    );
  return h(
    "div.board-header",
    {},
    h("h1", {}, named(board)),
    h(
      "div.pickers",
      { onpointerenter: refresh, onfocusin: refresh },
      pickers.map(({ element }) => element),
    ),
    h("nav.tabs", { "aria-label": "Screens" }, [...tabs].map(tab)),
    warningBanner(feed, signal),
  );
}
