// What an organiser does, in sections. Each is a screen that also gets the board's `settings`.

import { link } from "../address.js";
import { get, route } from "../api.js";
import { h, redraw } from "../dom.js";
import { sentence } from "../format.js";
import { viewPath } from "../organising/changes.js";
import { notice } from "../parts/notice.js";
import { boardSection } from "./setup/board.js";
import { itemsSection } from "./setup/items.js";
import { rejectedSection } from "./setup/rejected.js";
import { shareSection } from "./setup/share.js";
import { viewsSection } from "./setup/views.js";
import { votersSection } from "./setup/voters.js";

const SECTIONS = new Map([
  ["", { title: "Items", draw: itemsSection }],
  ["views", { title: "Views", draw: viewsSection }],
  ["voters", { title: "Voters", draw: votersSection }],
  ["share", { title: "Share", draw: shareSection }],
  ["rejected", { title: "Rejected", draw: rejectedSection }],
  ["board", { title: "Board", draw: boardSection }],
]);

export function setupScreen(context) {
  const { place, signal } = context;
  const section = SECTIONS.get(place.section) ?? SECTIONS.get("");
  const entry = ([name, each]) => {
    const href = link({ screen: "setup", section: name });
    return h("a", { href, "aria-current": each === section && "page" }, each.title);
  };
  const screen = h("div.stack");
  const paths = [route([place.board]), viewPath(place.board, place.view)];
  Promise.all(paths.map((path) => get(path, signal))).then(
    ([settings, options]) =>
      redraw(
        screen,
        h("nav.segments", { "aria-label": "Sections" }, [...SECTIONS].map(entry)),
        section.draw({ ...context, settings, options }),
      ),
    ({ message }) => redraw(screen, notice("Nothing to set up", sentence(message))),
  );
  return screen;
}
