// The events that the board turned down, newest first.

import { get, route } from "../../api.js";
import { h, redraw, setText } from "../../dom.js";
import { count, counted, moment, sentence } from "../../format.js";
import { card } from "../../parts/notice.js";
import { pager } from "../../parts/pager.js";

const PAGE = 20;

const entry = ({ source, position, reason, payload, time }) =>
  h(
    "li.letter",
    {},
    h("strong", {}, sentence(reason)),
    h("span.hint", {}, `${moment(time * 1000)} · ${source}, ${position}`),
    h("code", {}, payload),
  );

export function rejectedSection({ place: { board }, signal }) {
  const [list, message] = [h("ul.entries"), h("p.muted")];
  const foot = pager("event", (direction) => turn(offset + direction * PAGE));
  let letters = [];
  let offset = 0;

  function turn(to) {
    offset = to;
    redraw(list, letters.slice(offset, offset + PAGE).map(entry));
    foot.update(offset, list.children.length, letters.length);
    foot.element.hidden = letters.length <= PAGE;
  }

  function draw({ dead_letters: oldestFirst, overflowed }) {
    letters = oldestFirst.toReversed();
    const older = overflowed ? ` ${count(overflowed)} older ones are no longer kept.` : "";
    const some = `${counted(letters.length, "event")} could not be counted.${older}`;
    setText(message, letters.length ? some : "No event has been rejected.");
    turn(0);
  }

  turn(0);
  get(route([board, "dead-letters"]), signal).then(draw, (error) =>
    setText(message, error.message),
  );
  return card("Rejected events", message, list, foot.element);
}
