// An item's rating over time, and the other items that the reader lays over it.

import { listed, remember } from "../address.js";
import { h, redraw, setText } from "../dom.js";
import { day, moment, sentence } from "../format.js";
import { removable } from "./details.js";
import { COLOURS, historyChart } from "./history.js";
import { itemPicker } from "./picker.js";

const PERIOD = 10_000; // ms. Curves by event time cost the service many fits.

// Each of these keeps calling `show(curves, when, caption)`, where curves are `[item, points]`.

function byEventTime(feed, items, show, options) {
  const when = /^[\d-]+$/.test(feed.ranking?.span?.last) ? day : moment; // as the board keeps them
  const draw = ({ history }) => {
    show([...Map.groupBy(history, ({ item }) => item)], when, "By the dates of its results");
  };
  feed.poll(["history"], { item: items }, { ...options, draw, period: PERIOD });
}

/** Results without times, or all on one day, still have the rankings that were published. */
function asPublished(feed, items, show, options) {
  const curves = new Map(items.map((item) => [item, []]));
  for (const item of items) {
    const draw = ({ history }) =>
      show([...curves.set(item, history)], moment, "As it was published");
    feed.poll(["items", item], {}, { ...options, draw });
  }
}

export function curvesCard(feed, item, signal) {
  const [chart, caption, chosen] = [h("div"), h("span.hint"), h("div.actions")];
  const error = h("p.error", { role: "alert" });
  let others = listed("with");
  let source, reading;

  function show(curves, when, about) {
    const drawn = curves.filter(([, points]) => points.length);
    const moves = drawn.some(([, points]) => points.length > 1);
    const lacking = h("p.muted", {}, "A chart appears once the rating has a history.");
    setText(caption, moves ? about : "");
    redraw(chart, moves ? historyChart(drawn, when) : lacking);
  }

  function choose(names) {
    others = [...new Set(names)].filter((name) => name !== item).slice(1 - COLOURS);
    remember({ with: others });
    const drop = (name) => removable(name, () => choose(others.filter((each) => each !== name)));
    redraw(chosen, others.map(drop));
    setText(caption, "Working it out…");
    setText(error, "");
    reading?.abort();
    reading = new AbortController();
    const fail = ({ message }) => (setText(caption, ""), setText(error, sentence(message)));
    source?.(feed, [item, ...others], show, {
      signal: AbortSignal.any([signal, reading.signal]),
      fail,
    });
  }

  feed.watch(({ ranking }) => {
    const dated = ranking?.span && ranking.span.first !== ranking.span.last;
    const wanted = dated ? byEventTime : asPublished;
    if (!ranking || wanted === source) return;
    source = wanted;
    choose(others);
  }, signal);
  const picker = itemPicker(feed, "Lay another over it", signal, (name) =>
    choose([...others, name]),
  );
  const head = h("div.card-head", {}, h("h3", {}, "Rating over time"), caption);
  return h("section.card.stack", {}, head, chart, error, h("div.actions", {}, picker, chosen));
}
