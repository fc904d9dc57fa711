// What surrounds every screen: the masthead, the pickers and the tabs.

import { HOME, ROOT, go, link } from "../address.js";
import { listBoards, titleOf } from "../api.js";
import { h, named, redraw } from "../dom.js";
import { viewName } from "../format.js";
import { boards } from "../state.js";
import { options } from "./form.js";
import { pauseButton, statusLight, warningBanner } from "./status.js";

export function masthead(feed, signal) {
  const icon = h("img", { src: `${ROOT}static/icon.svg`, alt: "", width: 26, height: 26 });
  return h(
    "header.masthead",
    {},
    h("a.brand", { href: HOME, "aria-label": "duelrank" }, icon, h("span", {}, "duelrank")),
    h("a.button.small.quiet", { href: HOME }, "Boards"),
    feed && [pauseButton(feed, signal), statusLight(feed, signal)],
  );
}

function picker(label, current, { choices, labelOf, address }, signal) {
  const select = h("select", { id: `pick-${label}`, onchange: () => go(address(select.value)) });
  const element = h("label.picker", {}, h("span", {}, label), select);
  let drawn = null;
  boards.watch((known) => {
    const named = [...new Set([...choices(known), current])].map((name) => [name, labelOf(name)]);
    element.hidden = named.length < 2;
    if (drawn === JSON.stringify(named)) return; // Redrawing would close an open list.
    drawn = JSON.stringify(named);
    redraw(select, options(named, current));
  }, signal);
  return element;
}

export function boardHeader({ place, feed, signal }, tabs, current) {
  const { board, view, screen, section, item } = place;
  const allBoards = {
    choices: (known) => known.map(({ name }) => name),
    labelOf: titleOf,
    address: (name) => link({ board: name, view: "default", screen, section }),
  };
  const itsViews = {
    choices: (known) => known.find(({ name }) => name === board)?.views ?? [],
    labelOf: viewName,
    address: (name) => link({ view: name, screen, section, item }),
  };
  const refresh = () => listBoards(signal).catch(() => {}); // The last answer stays up.
  refresh();

  const title = h("h1");
  boards.watch(() => redraw(title, named(titleOf(board))), signal);
  const tab = ([name, each]) =>
    h(
      "a",
      { href: link({ screen: name }), "aria-current": each === current && "page" },
      each.title,
    );
  return h(
    "div.board-header",
    {},
    title,
    h(
      "div.pickers",
      { onpointerenter: refresh, onfocusin: refresh },
      picker("Board", board, allBoards, signal),
      picker("View", view, itsViews, signal),
    ),
    h("nav.tabs", { "aria-label": "Screens" }, [...tabs].map(tab)),
    warningBanner(feed, signal),
  );
}
