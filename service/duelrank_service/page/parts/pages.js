// The first rows of a ranking come from the feed. Other pages and searches are asked for.

import { get, route } from "../api.js";
import { folded } from "../format.js";

const BEYOND = "These rows are no longer held as they were at the pause. Resume to see them.";

function matches({ item, attributes = {} }, { search, attribute: wanted }) {
  const own = Object.entries(attributes).map(([name, value]) => `${name}:${value}`);
  const byName = Map.groupBy(wanted, (text) => text.split(":")[0]);
  const fits = [...byName.values()].every((any) => any.some((text) => own.includes(text)));
  return fits && folded(item).includes(folded(search));
}

/** A page of the version that a pause holds, and never of another. */
async function heldPage(feed, query, signal) {
  const { search, attribute, offset, limit } = query;
  const held = await feed.held;
  if (!held) throw new Error(BEYOND);
  const whole = held.items.length >= held.item_count;
  if (whole || (!search && !attribute.length && offset + limit <= held.items.length)) {
    const rows = held.items.filter((row) => matches(row, query));
    const total = whole ? rows.length : held.item_count;
    return { ...held, items: rows.slice(offset, offset + limit), total };
  }
  const fixed = { ...query, view: feed.view, version: held.version };
  const page = await get(route([feed.board, "ranking"], fixed), signal);
  if (page.version !== held.version) throw new Error(BEYOND);
  return page;
}

/** Keep calling `draw` with the page that `query` names, whether live or paused. */
export function followPage(feed, query, { signal, draw, fail }) {
  if (!query.search && !query.attribute.length && !query.offset) {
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
