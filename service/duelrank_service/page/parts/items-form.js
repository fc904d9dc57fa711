// A list of things to rank and the size of the top, for a new board or one that exists.

import { request, route } from "../api.js";
import { h, setText } from "../dom.js";
import { counted } from "../format.js";

export const addItems = (board, items) =>
  request(route([board, "items"]), { method: "POST", body: { items } });

export const setTop = (board, view, top) =>
  request(route([board, "views", view]), { method: "PATCH", body: { top } });

/** `save({items, top})` may throw, and its message is then shown. `fields` come first. */
export function itemsForm({ action, fields = [], save }) {
  const lines = () => [
    ...new Set(
      list.value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
    ),
  ];
  const tally = h("span.hint");
  const list = h("textarea", {
    rows: 8,
    placeholder: "Margherita\nMarinara\nQuattro formaggi",
    spellcheck: "false",
    oninput: () => setText(tally, counted(lines().length, "item")),
  });
  const top = h("input", { type: "number", min: 1, max: 1000, value: 10, required: true });
  const [error, button] = [h("p.error", { role: "alert" }), h("button.primary", {}, action)];

  async function submit(event) {
    event.preventDefault();
    setText(error, "");
    button.disabled = true;
    try {
      await save({ items: lines(), top: top.valueAsNumber });
    } catch ({ message }) {
      setText(error, message);
    }
    button.disabled = false;
  }

  const element = h(
    "form.stack",
    { onsubmit: submit },
    fields,
    h("label", {}, "Things to rank, one on each line", list),
    h("div.actions", {}, h("label.inline", {}, "Find the top", top), tally),
    error,
    h("div.actions", {}, button),
  );
  return { element, top };
}
