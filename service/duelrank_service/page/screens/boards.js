// Every board, and the ways to start one.

import { go, link } from "../address.js";
import { fileRoute, route, send, titleOf } from "../api.js";
import { h, named } from "../dom.js";
import { counted } from "../format.js";
import { created } from "../organising/changes.js";
import { fileForm } from "../organising/file.js";
import { fittingTop, listFields } from "../organising/list.js";
import { check, field, form, primary } from "../parts/form.js";
import { card, firstEvent } from "../parts/notice.js";
import * as state from "../state.js";

const titleInput = (placeholder) =>
  h("input", { required: true, pattern: ".*\\S.*", maxlength: 200, placeholder });

function fromList() {
  const title = titleInput("Team lunch");
  // A default moves the value only until the reader has set one.
  const list = listFields((count) => (list.top.defaultValue = fittingTop(count)));

  async function save() {
    const items = await list.items();
    if (!items) return;
    const top = list.top.valueAsNumber;
    if (items.length <= top)
      throw new Error(`To find a top ${top}, list at least ${top + 1} things.`);
    const board = await created(
      send("POST", route([]), { title: title.value, view: { top }, items }),
    );
    go(link({ board, screen: "vote" }));
  }
  const actions = primary("Create and start voting");
  return form({ actions, save }, field("Board name", title), list.fields);
}

function fromFile() {
  const title = titleInput();
  const drift = h("input", { type: "checkbox" });
  const timed = check("Show who is best now, and not of all time", drift);

  function chosen(file, { first_day: first, last_day: last }) {
    title.defaultValue = file.name.replace(/(\.\w+){1,2}$/, "");
    timed.hidden = first === last;
  }

  async function save({ file, reading, preview }) {
    const top = fittingTop(preview.item_count);
    const options = JSON.stringify({ top, drift: drift.checked && !timed.hidden ? "auto" : null });
    const path = fileRoute([], { title: title.value, reading, options });
    go(link({ board: await created(send("POST", path, file)) }));
  }
  return fileForm({
    action: "Rank these results",
    fields: [field("Title", title), timed],
    chosen,
    save,
  });
}

export function boardsScreen() {
  const boards = state.boards.get();
  const entry = ({ name, views }) =>
    h(
      "li",
      {},
      h(
        "a.card",
        { href: link({ board: name }) },
        named(titleOf(name)),
        h("span.hint", {}, counted(views.length, "view")),
      ),
    );
  const pitch = "Say which of two is better. duelrank finds the top, and tells you how sure it is.";
  const events = "An event is one comparison. The first one creates its board.";
  return [
    h("div.welcome", {}, h("h1", {}, "Rank anything, two at a time"), h("p.muted", {}, pitch)),
    boards.length > 0 && h("ul.boards", { "aria-label": "Boards" }, boards.map(entry)),
    h(
      "div.columns",
      {},
      card("Rank a list by voting", fromList()),
      h(
        "div.stack",
        {},
        card("Or start from results", fromFile()),
        card("Or send events", h("p.muted", {}, events), firstEvent("trees")),
      ),
    ),
  ];
}
