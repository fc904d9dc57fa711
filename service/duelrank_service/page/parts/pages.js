// The first rows of a ranking come from the feed. Other pages and searches are asked for.

import { get, route } from "../api.js";
import { folded } from "../format.js";

const BEYOND = "The pause holds only the first rows of this board. Resume to see the others.";

/** A page of the version that a pause holds, and never of another. */
async function heldPage(feed, { search, offset, limit }, signal) {
  const held = await feed.held;
  if (!held) throw new Error(BEYOND);
  const whole = held.items.length >= held.item_count;
  if (whole || (!search && offset + limit <= held.items.length)) {
    const rows = held.items.filter(({ item }) => folded(item).includes(folded(search)));
    const total = whole ? rows.length : held.item_count;
    return { ...held, items: rows.slice(offset, offset + limit), total };
  }
  const query = { view: feed.view, search, offset, limit };
  const page = await get(route([feed.board, "ranking"], query), signal);
  if (page.version !== held.version) throw new Error(BEYOND);
  return page;
}

/** Keep calling `draw` with the page that `query` names, whether live or paused. */
export function followPage(feed, query, { signal, draw, fail }) {
  if (!query.search && !query.offset) {
    feed.watch(({ ranking }) => ranking && draw({ ...ranking, total: ranking.item_count }), signal);
    return;
  }
  let reading, held;
  feed.watch(() => {
    if (reading && held === feed.held) return;
    reading?.abort();
    [reading, held] = [new AbortController(), feed.held];
    const until = AbortSignal.any([signal, reading.signal]);
    const unlessLeft = (show) => (answer) => until.aborted || show(answer);
    if (held) heldPage(feed, query, until).then(unlessLeft(draw), unlessLeft(fail));
    else feed.poll(["ranking"], query, { signal: until, draw, fail });
  }, signal);
}
