// Add a file to the board, or delete it.

import { HOME, go, link } from "../../address.js";
import { h } from "../../dom.js";
import { deleteBoard, mustExist } from "../../organising/changes.js";
import { fileForm } from "../../organising/file.js";
import { action, ask, dangerous, field } from "../../parts/form.js";
import { card } from "../../parts/notice.js";

function results(board) {
  async function save(load) {
    await mustExist(board);
    const { added } = await load(board);
    if (!added) throw new Error("The board has all of these results already.");
    go(link());
  }
  const about = "A newer export of a file that the board has adds only its new rows.";
  return [h("p.muted", {}, about), fileForm({ board, action: "Add these results", save })];
}

function confirmDeletion(board) {
  const name = h("input", { required: true, autocomplete: "off", autocapitalize: "off" });
  async function save() {
    if (name.value.trim() !== board) throw new Error("That is not this board's name.");
    await deleteBoard(board);
    go(HOME);
  }
  const actions = dangerous("Delete for good");
  return ask("Delete this board?", { actions, save }, field(`To confirm, type ${board}`, name));
}

export function boardSection({ place: { board } }) {
  const loss = "Its items, results and views go with it. This cannot be undone.";
  return h(
    "div.columns",
    {},
    card("Add results from a file", results(board)),
    card(
      "Delete the board",
      h("p.muted", {}, loss),
      action("Delete…", () => confirmDeletion(board)),
    ),
  );
}
