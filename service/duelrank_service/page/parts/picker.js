// A field for an item's name, which suggests those that match what is typed.

import { get, route } from "../api.js";
import { h, redraw } from "../dom.js";
import { folded } from "../format.js";
import { throttle } from "../timing.js";

const SUGGESTIONS = 12;
let made = 0;

/** `pick(name)` hears of a name that was chosen or entered, and the field is then emptied. */
export function itemPicker({ board, view }, label, signal, pick) {
  const list = h("datalist", { id: `items-${made++}` });
  const suggest = throttle(async () => {
    const search = input.value.trim();
    const path = route([board, "ranking"], { view, search, limit: SUGGESTIONS });
    const { items = [] } = await get(path, signal).catch(() => ({}));
    if (search !== input.value.trim()) return;
    redraw(
      list,
      items.map(({ item }) => h("option", { value: item })),
    );
  }, 200);

  function choose() {
    const typed = input.value.trim();
    const offered = [...list.options].map(({ value }) => value);
    input.value = "";
    if (typed)
      pick(offered.length === 1 && folded(offered[0]).includes(folded(typed)) ? offered[0] : typed);
  }

  const input = h("input", {
    list: list.id,
    placeholder: label,
    "aria-label": label,
    maxlength: 256,
    autocomplete: "off",
    autocapitalize: "off",
    onfocus: suggest,
    // Choosing a suggestion is the one input that is not typing.
    oninput: ({ inputType }) =>
      !inputType || inputType === "insertReplacementText" ? choose() : suggest(),
  });
  const onsubmit = (event) => (event.preventDefault(), choose());
  return h("form.item-picker", { onsubmit }, input, list);
}
