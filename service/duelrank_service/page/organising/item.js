// The dialogs for one item. Each resolves to null if it was dismissed.

import { route, send } from "../api.js";
import { h, named } from "../dom.js";
import { ask, dangerous, field, primary } from "../parts/form.js";
import { addItems, namesOf, rename, setAnchor } from "./changes.js";

const edited = (input) => input.value !== input.defaultValue;

function attributesIn(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  const pair = (line) => {
    const [, name, value] = line.match(/^(.+?): (.*)$/) ?? line.match(/^(.+?):(.*)$/) ?? [];
    if (!name) throw new Error(`Write “${line}” as name: value.`);
    return [name, value.trim()];
  };
  return Object.fromEntries(lines.map(pair));
}

function detailFields(row) {
  const url = (value) => h("input", { type: "url", value, placeholder: "https://" });
  const lines = Object.entries(row.attributes ?? {}).map(([name, value]) => `${name}: ${value}`);
  const [link, image] = [url(row.link), url(row.image)];
  const description = h("textarea", { rows: 3, dir: "auto" }, row.description);
  const attributes = h(
    "textarea",
    { rows: 2, placeholder: "organisation: Acme" },
    lines.join("\n"),
  );
  const inputs = [description, link, image, attributes];
  return {
    fields: [
      field("Description", description),
      field("Link", link),
      field("Image", image),
      field("Attributes, one on each line", attributes),
    ],
    edited: () => inputs.some(edited),
    empty: () => inputs.every(({ value }) => !value.trim()),
    read: (name) => ({
      name,
      description: description.value,
      link: link.value,
      image: image.value,
      attributes: attributesIn(attributes.value),
    }),
  };
}

export function editItem({ board, view }, row, { anchor, aliases }) {
  const { item } = row;
  const name = h("input", { value: item, required: true, maxlength: 256 });
  const fixed = Object.hasOwn(anchor, item) && anchor[item];
  const rating = h("input", { type: "number", step: "any", value: fixed });
  const details = detailFields(row);

  async function save() {
    // An item without details shows those of an earlier name.
    const described = details.empty() ? namesOf(item, aliases) : [item];
    if (details.edited()) await addItems(board, described.map(details.read));
    if (edited(rating)) await setAnchor(board, view, item, rating.value ? +rating.value : null);
    if (edited(name)) await rename(board, item, name.value.trim().normalize());
  }
  return ask(
    named(item),
    { actions: primary("Apply"), save },
    field("Name", name, "Another item's name merges the two. Either can be undone."),
    details.fields,
    field("Anchor its rating at", rating, "Shifts this view's scale. No difference changes."),
  );
}

export function eraseItem(board, item, { aliases }) {
  const names = namesOf(item, aliases);
  async function save() {
    for (const name of names) await send("DELETE", route([board, "items", name]));
  }
  const also = names.length > 1 ? ", with its earlier names" : "";
  const warning = `Its name is removed for good${also}. Its results stay, so no other rating moves.`;
  return ask(
    ["Erase ", named(item), "?"],
    { actions: dangerous("Erase"), save },
    h("p", {}, warning),
  );
}
