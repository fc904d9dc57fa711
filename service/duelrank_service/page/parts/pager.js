// Which rows of a list are shown, and the way to the others.

import { h, setText } from "../dom.js";
import { count, counted } from "../format.js";

/** `turn(direction)` is called with -1 or 1. */
export function pager(noun, turn) {
  const step = (label, direction) => {
    const click = ({ target }) => target.ariaDisabled !== "true" && turn(direction);
    return h("button.small", { type: "button", onclick: click, "aria-disabled": "true" }, label);
  };
  const [position, previous, next] = [h("span.hint"), step("Previous", -1), step("Next", 1)];
  const element = h("footer.table-foot", {}, position, h("div.actions", {}, previous, next));

  function update(offset, shown, total) {
    const range = `${count(offset + 1)}–${count(offset + shown)} of ${counted(total, noun)}`;
    setText(position, shown ? range : "");
    previous.ariaDisabled = String(offset === 0);
    next.ariaDisabled = String(offset + shown >= total);
  }
  return { element, update };
}
