// The dialogs for one item. Each resolves to null if it was dismissed.

import { route, send } from "../api.js";
import { h, named } from "../dom.js";
import { ask, dangerous, field, primary } from "../parts/form.js";
import { rename, setAnchor } from "./changes.js";

export function editItem({ board, view }, { item }, { anchor }) {
  const name = h("input", { value: item, required: true, maxlength: 256 });
  const fixed = Object.hasOwn(anchor, item) && anchor[item];
  const rating = h("input", { type: "number", step: "any", value: fixed });
  const edited = (input) => input.value !== input.defaultValue;

  async function save() {
    if (edited(rating)) await setAnchor(board, view, item, rating.value ? +rating.value : null);
    if (edited(name)) await rename(board, item, name.value.trim().normalize());
  }
  return ask(
    named(item),
    { actions: primary("Apply"), save },
    field("Name", name, "Another item's name merges the two. Either can be undone."),
    field("Anchor its rating at", rating, "Shifts this view's scale. No difference changes."),
  );
}

export function eraseItem(board, item, { aliases }) {
  const earlier = Object.keys(aliases).filter((old) => aliases[old] === item);
  async function save() {
    for (const name of [...earlier, item]) await send("DELETE", route([board, "items", name]));
  }
  const also = earlier.length ? ", with its earlier names" : "";
  const warning = `Its name is removed for good${also}. Its results stay, so no other rating moves.`;
  return ask(
    ["Erase ", named(item), "?"],
    { actions: dangerous("Erase"), save },
    h("p", {}, warning),
  );
}
