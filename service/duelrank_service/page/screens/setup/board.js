// Give the board a title, add a file to it, or delete it.

import { HOME, go, link, reload } from "../../address.js";
import { route, send } from "../../api.js";
import { h } from "../../dom.js";
import { deleteBoard } from "../../organising/changes.js";
import { fileForm } from "../../organising/file.js";
import { action, ask, dangerous, field, form, primary } from "../../parts/form.js";
import { card } from "../../parts/notice.js";

function titleForm(board, settings) {
  const title = h("input", { value: settings.title, placeholder: board, maxlength: 200 });
  async function save() {
    await send("PATCH", route([board]), { title: title.value });
    reload();
  }
  return form({ actions: primary("Save"), save }, field("Title", title, "Its address stays."));
}

function results(board) {
  async function save({ file, reading }) {
    const { added } = await send("POST", route([board, "files"], { reading }), file);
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

export function boardSection({ place: { board }, settings }) {
  const loss = "Its items, results and views go with it. This cannot be undone.";
  const button = action("Delete…", () => confirmDeletion(board));
  const deletion = card("Delete the board", h("p.muted", {}, loss), button);
  return h(
    "div.columns",
    {},
    h("div.stack", {}, card("This board", titleForm(board, settings)), deletion),
    card("Add results from a file", results(board)),
  );
}
