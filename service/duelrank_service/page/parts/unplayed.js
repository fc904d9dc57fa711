// The items that have no result yet, and so no row.

import { h, named, redraw } from "../dom.js";

const SHOWN = 30;
const PERIOD = 5000; // ms
const SMALL = 1000; // items. On a larger board, only Set up lists them.

export function unplayed(feed, signal) {
  const element = h("p.hint.unplayed");
  let reading, rows;

  function draw({ items, total }) {
    const waiting = items.filter((each) => each.rating === undefined && !each.hidden);
    const names = waiting.flatMap(({ item }, n) => [n ? ", " : "No result yet: ", named(item)]);
    redraw(element, names, waiting.length > 0 && total > rows + items.length && ", and more");
  }

  feed.watch(({ ranking }) => {
    if (!ranking || rows === ranking.item_count) return;
    reading?.abort();
    [reading, rows] = [new AbortController(), ranking.item_count];
    if (rows > SMALL) return redraw(element);
    const until = AbortSignal.any([signal, reading.signal]);
    const options = { signal: until, draw, fail: () => redraw(element), period: PERIOD };
    feed.poll(["items"], { offset: rows, limit: SHOWN }, options); // They follow the table's.
  }, signal);
  return element;
}
