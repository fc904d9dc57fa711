// Every board, and a way to start one.

import { go, link } from "../address.js";
import { listBoards } from "../api.js";
import { h, named } from "../dom.js";
import { counted } from "../format.js";
import { addItems, itemsForm, setTop } from "../parts/items-form.js";
import { firstEvent } from "../parts/notice.js";

function newBoard() {
  const name = h("input", {
    required: true,
    placeholder: "pizza",
    autocapitalize: "off",
    spellcheck: "false",
  });

  async function save({ items, top }) {
    const board = name.value.trim();
    if (items.length <= top)
      throw new Error(`To find a top ${top}, list at least ${top + 1} things.`);
    if ((await listBoards()).some((each) => each.name === board)) {
      throw new Error("A board has this name already. Choose another, or open it and use Set up.");
    }
    await addItems(board, items);
    await setTop(board, "default", top);
    go(link({ board, screen: "vote" }));
  }
  const fields = [h("label", {}, "Board name", name)];
  return itemsForm({ action: "Create and start voting", fields, save }).element;
}

export function boardsScreen(boards) {
  const entry = ({ name, views }) =>
    h(
      "li",
      {},
      h(
        "a.card",
        { href: link({ board: name }) },
        named(name),
        h("span.hint", {}, counted(views.length, "view")),
      ),
    );
  return [
    h(
      "div.welcome",
      {},
      h("h1", {}, "Rank anything, two at a time"),
      h(
        "p.muted",
        {},
        "Say which of two is better. duelrank finds the top, and tells you how sure it is.",
      ),
    ),
    boards.length > 0 && h("ul.boards", { "aria-label": "Boards" }, boards.map(entry)),
    h(
      "div.columns",
      {},
      h("section.card.stack", {}, h("h2", {}, "Rank a list by voting"), newBoard()),
      h(
        "section.card.stack",
        {},
        h("h2", {}, "Or send events"),
        h("p.muted", {}, "An event is one comparison. The first one creates its board."),
        firstEvent("trees"),
      ),
    ),
  ];
}
